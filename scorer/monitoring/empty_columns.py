"""Tells which of the model's columns have gone mostly empty."""

import numpy as np

from scorer.config.target import TERM_END
from scorer.monitoring.published import PublishedRun
from scorer.monitoring.seasons import reference_examples
from scorer.records.give_aways import GiveAwayCheck
from scorer.statistics import fisher_greater
from scorer.store.connection import Connection
from scorer.targets import Examples, Target

SAMPLE = 20_000
LEAST_STUDENTS = 20
SIGNIFICANCE = 1e-3


def find_empty_columns(
    connection: Connection, target: Target, previous: PublishedRun | None
) -> tuple[dict[str, str], list[str]]:
    """The fault of each column that has gone mostly empty, and the columns that are mostly filled."""
    faults: dict[str, str] = {}
    filled: dict[str, bool] = {}
    for checkpoint, everybody in target.current.items():
        if len(everybody) < LEAST_STUDENTS:
            continue
        current = everybody.sample(SAMPLE)
        counts = {name: int(current.values(name).count()) for name in target.config.inputs(checkpoint)}
        sparse = [name for name, count in counts.items() if 2 * count < len(current)]
        filled |= {name: filled.get(name, True) and name not in sparse for name in counts}
        if not sparse:
            continue
        past = reference_examples(target, checkpoint)
        if not len(past) and target.term is not None:
            past = target.examples(checkpoint)
            past = past.take(np.asarray(past.terms) != target.term)
        past = past.sample(SAMPLE)
        last_night = _filled_in_run(connection, target, checkpoint, previous) if previous else {}
        for name in sparse:
            references = [(int(past.values(name).count()), len(past)), last_night.get(name, (0, 0))]
            usual = [
                count / n for count, n in references if _has_emptied(counts[name], len(current), count, n)
            ]
            if usual and not _is_kept_out(target.examples(checkpoint), name):
                faults[name] = _describe(target, checkpoint, name, counts[name] / len(current), max(usual))
    return faults, [name for name, is_filled in filled.items() if is_filled]


def _has_emptied(count: int, n: int, usual_count: int, usual_n: int) -> bool:
    """Whether a column that was mostly filled has lost more than half of that."""
    if not usual_n or 2 * usual_count < usual_n or 2 * count / n >= usual_count / usual_n:
        return False
    return fisher_greater(usual_count, usual_n, count, n) < SIGNIFICANCE


def _filled_in_run(
    connection: Connection, target: Target, checkpoint: str, run: PublishedRun
) -> dict[str, tuple[int, int]]:
    """A reload can blank a column for past students too, and then only the last run shows what was lost."""
    rows = connection.execute(
        """
        SELECT subject, round((1 - value) * n)::int, n FROM scorer.drift
        WHERE run_id = %s AND target = 'main' AND checkpoint = %s
            AND metric = 'missing_share' AND value IS NOT NULL
        """,
        (run.run_id, checkpoint),
    )
    comparable = target.config.columns
    if run.term_code != target.term_code:
        comparable = target.config.columns_of("students")
    return {name: (count, n) for name, count, n in rows if name in comparable}


def _is_kept_out(examples: Examples, name: str) -> bool:
    """A column that gives the outcome away is naturally empty for current students, and no model needs it."""
    if examples.config.columns[name].insist:
        return False
    labelled = examples.labelled().sample(examples.config.model.max_examples)
    judge = GiveAwayCheck(labelled.labels, None if labelled.terms is None else labelled.students)
    return judge.gives_away(labelled.values(name)) is not None


def _describe(target: Target, checkpoint: str, name: str, filled: float, usual: float) -> str:
    fault = (
        f"Column {name!r} is empty for {1 - filled:.0%} of current students, against {1 - usual:.0%} before"
    )
    if target.term is not None and checkpoint == TERM_END == target.config.known_at(name):
        due = target.records.terms.at[target.term, "results_on"]
        return f"{fault} (the results of term {target.term_code} were due on {due:%Y-%m-%d})."
    if target.term is None:
        return f"{fault} (if it is only filled later, set its `known`)."
    return f"{fault}."
