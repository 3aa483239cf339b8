"""A backtest at the terminal, as JSON, or as a page. None of them holds a student's id."""

import json
from dataclasses import asdict
from pathlib import Path

from scorer.advising.wording import SIMULATED, checkpoint
from scorer.config import Config
from scorer.config.target import IN_TERM
from scorer.reports import evidence_plots as plots
from scorer.reports.backtest import Backtest, CheckpointBacktest
from scorer.reports.evidence_tables import (
    TERMS,
    bands_table,
    conclusion,
    models_table,
    rules_table,
    stages_table,
    with_interval,
)
from scorer.reports.figures import Evaluation, describe_capacity, past_capacity
from scorer.reports.page import write_page
from scorer.reports.table import Table
from scorer.targets.by_term import JUDGED_WEEK
from scorer.terminal import console, say
from scorer.wording import count, number, percent

# A terminal narrower than this gets the table of terms without these columns.
WIDE = 130
DETAILS = ("As of", "Trained on", "Judged")


def print_backtest(backtest: Backtest, config: Config) -> None:
    if config.demo == "simulated":
        say(f"{SIMULATED} These figures are no evidence of accuracy.")
    say(f"The outcome is {backtest.meaning}.")
    for result in backtest.checkpoints:
        say(f"\n{backtest.family} at {result.checkpoint}, trained anew on what was known on each date\n")
        if result.pooled:
            say(" ".join(findings(result, config)) + "\n")
            for table in (rules_table, models_table, bands_table):
                _print(table(result.pooled))
            _print(terms_table(result))
        if result.weeks:
            _print(weeks_table(result))
        for remark in remarks(result):
            say(remark)
    for note in notes(backtest, config):
        say(note)


def write_json(backtest: Backtest, config: Config, path: Path) -> None:
    about = {"simulated": config.demo == "simulated", "capacity": past_capacity(config)}
    text = json.dumps(about | asdict(backtest), indent=2, default=str, allow_nan=False)
    path.write_text(f"{text}\n", encoding="utf-8")


def write_html(backtest: Backtest, config: Config, path: Path) -> None:
    sections = [
        {
            "title": checkpoint(result.checkpoint).capitalize(),
            "findings": findings(result, config),
            "remarks": remarks(result),
            "figures": _figures(result),
        }
        for result in backtest.checkpoints
    ]
    write_page(
        path,
        "backtest.html",
        config,
        backtest=backtest,
        sections=sections,
        notes=notes(backtest, config),
        glossary=TERMS,
    )


def findings(result: CheckpointBacktest, config: Config) -> list[str]:
    """What one checkpoint's replays come to, in plain words."""
    if result.pooled is None:
        return []
    found = conclusion(result.pooled, describe_capacity(past_capacity(config)))
    if result.checkpoint == IN_TERM:
        found[0] += f" That is at the end of week {JUDGED_WEEK}, or halfway through a shorter term."
    if (early := result.forewarning) and (ever := early.listed_ahead[0]) and early.ever_listed:
        ahead = ", ".join(
            f"{weeks} week{'s' * (weeks > 1)} for {percent(share.value)}"
            for weeks, share in early.listed_ahead.items()
            if weeks and share
        )
        found.append(
            f"About {count(early.withdrew)} students withdrew during these terms. {percent(ever.value)} of "
            f"them had been on the list, against {percent(early.ever_listed.value)} of all students. "
            f"The list gave a warning of at least {ahead} of those who withdrew."
        )
    return found


def terms_table(result: CheckpointBacktest) -> Table:
    headers = [
        "Term",
        *DETAILS,
        "Average risk",
        "Had the outcome",
        "Log-loss",
        "Logistic",
        "AUC",
        "Precision",
    ]
    rows = [
        [term.term_code, str(term.as_of), count(term.training_examples), *_term_cells(term.evaluation)]
        for term in result.terms
        if term.evaluation
    ]
    return Table(headers, rows)


def weeks_table(result: CheckpointBacktest) -> Table:
    return stages_table({f"Week {each.week}": each.figures for each in result.weeks})


def remarks(result: CheckpointBacktest) -> list[str]:
    skipped = [f"Term {term.term_code} was skipped. {term.skipped}" for term in result.terms if term.skipped]
    kept_out = dict.fromkeys(name for term in result.terms for name in term.kept_out)
    return [
        *(skipped if result.terms else ["No term has known outcomes at this checkpoint."]),
        *(f"{name!r} gave the outcome away, and was kept out on the dates when it did." for name in kept_out),
    ]


def notes(backtest: Backtest, config: Config) -> list[str]:
    withheld = f"Labels that touch these incomplete terms are left out: {', '.join(backtest.withheld)}."
    return [
        *([withheld] if backtest.withheld else []),
        f"Precision and recall are for {describe_capacity(past_capacity(config))} in each term.",
        "Ranges are 95% intervals, by student. They do not cover the change from one term to the next.",
        "Logistic is the log-loss of logistic regression. A lower log-loss is better.",
    ]


def _print(table: Table) -> None:
    wide = console().width >= WIDE
    shown = [place for place, header in enumerate(table.headers) if wide or header not in DETAILS]
    headers, *rows = ([row[place] for place in shown] for row in (table.headers, *table.rows))
    Table(headers, rows).print()
    say()


def _term_cells(evaluation: Evaluation) -> list[str]:
    overall, model = evaluation.overall, next(iter(evaluation.models.values()))
    return [
        count(overall.examples),
        percent(overall.predicted),
        percent(overall.observed.value if overall.observed else None),
        number(model.log_loss.value),
        number(evaluation.models["logistic_regression"].log_loss.value),
        with_interval(model.auc, lambda auc: number(auc, 2)),
        with_interval(model.precision, percent),
    ]


def _figures(result: CheckpointBacktest) -> dict[str, Table | str]:
    if result.pooled is None:
        return {}
    terms = {replay.term_code: replay.evaluation for replay in result.terms if replay.evaluation}
    weeks: dict[str, Table | str] = (
        {"weeks": weeks_table(result), "weeks_plot": plots.week_by_week(result.weeks)} if result.weeks else {}
    )
    return weeks | {
        "rules": rules_table(result.pooled),
        "models": models_table(result.pooled),
        "terms": terms_table(result),
        "terms_plot": plots.term_by_term(terms),
        "bands": bands_table(result.pooled),
        "bands_plot": plots.calibration_and_bands(result.pooled),
    }
