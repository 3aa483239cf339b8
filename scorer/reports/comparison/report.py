"""The comparison as terminal tables and an HTML report."""

from pathlib import Path

from scorer.config import Config
from scorer.reports.comparison import charts
from scorer.reports.comparison.contest import Contest
from scorer.reports.page import write_page
from scorer.reports.table import Table, decimal
from scorer.terminal import say
from scorer.wording import ABSENT
from training.comparison.trials import TITLES, Result

HEADLINE = ("log_loss", "auc", "accuracy", "macro_f1")
AVERAGED = tuple(name for name in TITLES if name.startswith(("weighted", "macro")))


def print_contest(contest: Contest) -> None:
    say(f"{_design(contest)}\n")
    _headline_table(contest, with_spread=False).print()
    for table in (_averages_table(contest), _class_table(contest)):
        say()
        table.print()
    if len(contest.results) > 1:
        say(f"\nLog-loss against {contest.reference.contender.name}. Trust the corrected test.")
        _test_table(contest, "log_loss", with_interval=False).print()
    say("\n".join(["", *_notes(contest), _conclusion(contest)]))


def write_report(path: Path, config: Config, contest: Contest) -> None:
    results, reference = contest.results, contest.reference
    networks = [result for result in results if result.trials[-1].curves]
    # The majority would squeeze the others into a corner of each panel.
    charted = [result for result in results if result is reference or result.contender.name != "majority"]
    sizes = [
        [name, f"{trial.train_rows:,}", f"{trial.test_rows:,}"]
        for name, trial in zip(contest.splits, reference.trials, strict=True)
    ]
    write_page(
        path,
        "comparison.html",
        config,
        contest=contest,
        design=_design(contest),
        conclusion=_conclusion(contest),
        notes=_notes(contest),
        headline=_headline_table(contest, with_spread=True),
        averages=_averages_table(contest),
        by_class=_class_table(contest),
        tests={
            TITLES[name]: _test_table(contest, name, with_interval=True) for name in (*HEADLINE, *AVERAGED)
        },
        splits=Table(["Split", "Training examples", "Test examples"], sizes),
        spread_chart=charts.spread_chart(charted, reference, HEADLINE),
        confusion_chart=charts.confusion_chart(results),
        convergence_chart=charts.convergence_chart(networks) if networks else None,
    )


def _design(contest: Contest) -> str:
    count = len(contest.splits)
    kind = (
        "past term{}, each scored with only what was known then"
        if contest.forward
        else "stratified 80/20 split{}"
    )
    return f"Checkpoint {contest.checkpoint}. Means over {count} {kind.format('s' * (count > 1))}."


def _conclusion(contest: Contest) -> str:
    reference = contest.reference.contender.name
    if len(contest.results) == 1:
        return f"Nothing was compared with {reference}."
    if len(contest.splits) == 1:
        return "One split cannot tell a real difference from chance. The tests need two or more."

    def judged(verdict: str) -> str:
        others = (result for result in contest.results if result is not contest.reference)
        names = [
            each.contender.name for each in others if each.verdict(contest.reference, "log_loss") == verdict
        ]
        return ", ".join(names)

    better, close = judged("better"), judged("no clear difference")
    lead = f"Clearly better than {reference} on log-loss: {better or 'none'}."
    return f"{lead} No clear difference: {close}." if close else lead


def _notes(contest: Contest) -> list[str]:
    sampled = [
        f"{result.contender.name} trained on a sample of about {trial.rows_used:,} of the "
        f"{trial.train_rows:,} examples, as it is too slow on more."
        for result in contest.results
        if (trial := result.trials[-1]).rows_used < trial.train_rows
    ]
    return contest.notes + sampled


def _headline_table(contest: Contest, with_spread: bool) -> Table:
    def cell(result: Result, name: str) -> str:
        mean = decimal(result.mean(name))
        if with_spread and len(result.trials) > 1:
            return f"{mean} ± {decimal(result.deviation(name))}"
        return mean

    rows = [
        [result.contender.name, *(cell(result, name) for name in HEADLINE), f"{result.fit_seconds:.1f}"]
        for result in contest.results
    ]
    return Table(["Model", *(TITLES[name] for name in HEADLINE), "Fit (s)"], rows)


def _averages_table(contest: Contest) -> Table:
    rows = [
        [result.contender.name, *(decimal(result.mean(name)) for name in AVERAGED)]
        for result in contest.results
    ]
    return Table(["Model", *(TITLES[name] for name in AVERAGED)], rows)


def _class_table(contest: Contest) -> Table:
    rows = [[result.contender.name, *map(decimal, result.class_f1)] for result in contest.results]
    return Table(["Model", *(f"F1 {name}" for name in contest.reference.classes)], rows)


def _test_table(contest: Contest, figure: str, with_interval: bool) -> Table:
    rows = []
    for result in contest.results:
        if result is contest.reference:
            continue
        test = result.against(contest.reference, figure)
        interval = f"{decimal(test.low)} to {decimal(test.high)}" if test.low <= test.high else ABSENT
        rows.append(
            [
                *(result.contender.name, result.verdict(contest.reference, figure), decimal(test.difference)),
                *([interval] if with_interval else []),
                *("<0.001" if p < 0.001 else decimal(p) for p in (test.plain_p, test.corrected_p)),
            ]
        )
    headers = ["Model", "Verdict", "Difference", *["95% interval"] * with_interval, "Plain p", "Corrected p"]
    return Table(headers, rows, text=2)
