"""The evidence as tables of text, alike at the terminal and on a page."""

from collections.abc import Callable

from scorer.reports.figures import BEST_COLUMN, Evaluation, Figures, Rate
from scorer.reports.table import Table
from scorer.statistics import Estimate
from scorer.wording import ABSENT, count, number, percent

BASELINES = {
    "base_rate": "base rate",
    "best_column": "best single column",
    "logistic_regression": "logistic regression",
}

TERMS = {
    "Risk": "The chance, as the model estimates it, that a student has the outcome.",
    "The list": "The students with the highest risks, as many as staff have room for.",
    "Band": "A named range of risks, by place on the ranking.",
    "Range": "The small figures beside a number. The true figure lies in such a range 19 times in 20.",
    "Points": "The difference between two percentages. From 40% to 45% is 5 points.",
    "Precision": "Of the listed students, the share who had the outcome.",
    "Recall": "Of the students who had the outcome, the share who were listed.",
    "AUC": "Take one student who had the outcome and one who did not. It is the chance that the first got "
    "the higher risk. Guessing gives 0.5, and a perfect model 1.",
    "Log-loss": "A penalty for being wrong, which is heaviest for being sure and wrong. Lower is better.",
    "Baselines": "Simple models to beat. The base rate gives everybody the same risk. The best single column "
    "looks at one fact. Logistic regression weighs all the facts and adds them up.",
}


def conclusion(evaluation: Evaluation, top: str) -> list[str]:
    """What a reader who stops after one paragraph should know. `top` describes the list."""
    own, everybody = next(iter(evaluation.models.values())), evaluation.overall.observed
    if own.precision is None or everybody is None:
        return [f"Too few students were in {top} to say how well the list does."]
    opening = (
        f"Of every 100 students on the list, {100 * own.precision.value:.0f} went on to have the outcome "
        f"that it warns of, against {100 * everybody.value:.0f} of every 100 students."
    )
    if own.precision.low <= everybody.value:
        opening += " That is not clearly better than picking students at random."
    sentences = [opening, *filter(None, [rules_verdict(evaluation)])]
    if own.recall is not None:
        sentences.append(
            f"The list is {top} by risk. It found {percent(own.recall.value)} of the students who had the "
            f"outcome, so {'most' if own.recall.value < 0.5 else 'some'} of them were not on it."
        )
    return sentences


def rules_verdict(evaluation: Evaluation) -> str | None:
    """The list beside the best of the colleges' usual rules, or else beside the best single column."""
    rules = [rule for rule in evaluation.rules if rule.name != BEST_COLUMN] or evaluation.rules
    if not rules:
        return None
    best = max(rules, key=lambda rule: rule.precision.value)
    more, low, high = (round(100 * end) for end in vars(best.gain).values())
    verdict = f"So the model finds {more} more in every 100, very likely between {low} and {high}."
    if high < 0:
        verdict = f"So the rule is better than the model, by {-more} in every 100."
    elif low <= 0:
        verdict = "So the model is not clearly better than that rule."
    return (
        f"The best simple rule, “{best.name}”, would have found {100 * best.precision.value:.0f} in every "
        f"100 with a list of the same length. {verdict}"
    )


def rules_table(evaluation: Evaluation) -> Table:
    """The model's list, and those of the rules. It has no rows where none could be compared."""
    own = next(iter(evaluation.models.values()))
    lists = [("This model", own.precision, own.recall, None)] if evaluation.rules else []
    rows = [
        [
            name,
            with_interval(precision, percent),
            with_interval(recall, percent),
            with_interval(gain, lambda gap: f"{100 * gap:+z.0f}"),
        ]
        for name, precision, recall, gain in [*lists, *(vars(rule).values() for rule in evaluation.rules)]
    ]
    headers = [
        "List made by",
        "Listed, and had the outcome",
        "Of all who had it, listed",
        "Model's gain per 100 listed",
    ]
    return Table(headers, rows)


def stages_table(stages: dict[str, Figures]) -> Table:
    """The model in each part of the term."""
    rows = [
        [
            name,
            with_interval(each.precision, percent),
            with_interval(each.recall, percent),
            with_interval(each.auc),
        ]
        for name, each in stages.items()
    ]
    return Table(["Seen in", "Listed, and had the outcome", "Of all who had it, listed", "AUC"], rows)


def with_interval(estimate: Estimate | None, write: Callable[[float], str] = number) -> str:
    """Such as "48% (46% to 50%)"."""
    if estimate is None:
        return ABSENT
    return f"{write(estimate.value)} ({write(estimate.low)} to {write(estimate.high)})"


def models_table(evaluation: Evaluation) -> Table:
    """The model beside the baselines."""
    rows = [
        [
            BASELINES.get(name, name),
            with_interval(figures.log_loss),
            with_interval(figures.against_model, lambda gap: f"{gap:+z.3f}"),
            with_interval(figures.auc),
            with_interval(figures.precision, percent),
            with_interval(figures.recall, percent),
        ]
        for name, figures in evaluation.models.items()
    ]
    return Table(["Model", "Log-loss", "Worse by", "AUC", "Precision", "Recall"], rows)


def rates_table(heading: str, rates: list[Rate]) -> Table:
    """Each group's mean risk beside what happened."""
    rows = [
        [rate.name, count(rate.examples), percent(rate.predicted), with_interval(rate.observed, percent)]
        for rate in rates
    ]
    return Table([heading, "Records", "Average risk", "Had the outcome"], rows)


def bands_table(evaluation: Evaluation) -> Table:
    """Each band, and then everybody."""
    return rates_table("Band", [*evaluation.bands, evaluation.overall])
