"""The evidence as tables of text, alike at the terminal and on a page."""

from collections.abc import Callable

from scorer.reports.figures import Evaluation, Rate
from scorer.reports.table import Table
from scorer.statistics import Estimate
from scorer.wording import ABSENT, count, number, percent

BASELINES = {
    "base_rate": "base rate",
    "best_column": "best single column",
    "logistic_regression": "logistic regression",
}


def with_interval(estimate: Estimate | None, write: Callable[[float], str] = number) -> str:
    if estimate is None:
        return ABSENT
    return f"{write(estimate.value)} ({write(estimate.low)} to {write(estimate.high)})"


def tenths(share: float | None) -> str:
    return percent(share, 1)


def models_table(evaluation: Evaluation) -> Table:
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
    rows = [
        [rate.name, count(rate.examples), tenths(rate.predicted), with_interval(rate.observed, tenths)]
        for rate in rates
    ]
    return Table([heading, "Examples", "Mean risk", "Had the outcome"], rows)


def bands_table(evaluation: Evaluation) -> Table:
    return rates_table("Band", [*evaluation.bands, evaluation.overall])
