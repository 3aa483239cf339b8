"""Finds the columns that no model may learn from, as they can never be the same for current students."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from scorer.errors import ScorerError
from scorer.findings import Finding
from scorer.records.cells import Cells, as_numbers, far_above
from scorer.records.give_aways import GiveAwayCheck
from scorer.targets.examples import AT_RISK, OPEN, Examples
from scorer.targets.target import Target
from training.data import Dataset

SAMPLE = 5_000
RECENT_TERMS = 6
# Values are those of past students alone where they have this many times the odds among them...
PAST_ONLY = 4
# ...and a model that read them would move the mean risk this far. With no calendar the current students
# are what is left of their cohorts, so their risk may well be lower.
LEAST_MOVED, LEAST_MOVED_UNDATED = 0.02, 0.05
ADVICE = (
    "Set its `known` to a later checkpoint or `input = false`, or, if it really is known in time, "
    "`insist = true`."
)
WRITTEN_LATE = (
    "has values for past students that current ones do not have, and they go with the outcome. It seems to "
    "be written when a student leaves, or to grow until they finish"
)


def find_give_aways(dataset: Dataset, columns: Collection[str]) -> list[Finding]:
    """A note for each of these columns that alone gives the labels away."""
    judge = GiveAwayCheck(dataset.labels, None if dataset.periods is None else dataset.students)
    found: dict[str, Finding] = {}
    for feature in dataset.features:
        source = feature.source
        if (
            source in columns
            and source not in found
            and (how := judge.gives_away(dataset.frame[feature.name]))
        ):
            message = f"Column {source!r} gives the outcome away {how}, so it is kept out of the model."
            found[source] = Finding("give_away", source, message, "note", ADVICE)
    return list(found.values())


def unlike_current_students(target: Target, checkpoint: str) -> tuple[Examples, list[Finding]]:
    """The labelled examples to learn from, and a finding for each column to keep out."""
    everybody = target.examples(checkpoint)
    labelled, waiting = everybody.labelled(), _waiting(target, everybody)
    findings, config = [], target.config
    past, now = labelled, waiting.sample(SAMPLE)
    if labelled.terms is not None and len(labelled):
        past = labelled.take(labelled.terms >= np.unique(labelled.terms)[-RECENT_TERMS:][0])
    past = past.sample(SAMPLE)
    # A new student has no earlier term's value, and those blanks would hide the ones that matter.
    returning = _returning(past), _returning(now)
    for name in config.inputs(checkpoint) if len(past) and len(now) else ():
        if config.columns[name].insist or config.columns[name].kind == "text":
            continue
        from_earlier_term = past.history.is_per_term(name) and past.history.first_step(name) > 0
        before, tonight = returning if from_earlier_term else (past, now)
        column = _Column(name, before, tonight, waiting)
        if past.terms is None and (cohorts := column.open_cohorts()).any():
            labelled = labelled.take(~cohorts[column.cells.of(as_numbers(labelled.values(name)))])
            message = (
                f"Column {name!r} tells the current students' cohorts from the finished ones. It is kept out "
                "of the model, and so are those cohorts' early outcomes."
            )
            findings.append(Finding("kept_out", name, message, "note"))
        elif column.is_written_late():
            message = f"Column {name!r} {WRITTEN_LATE}, so it is kept out of the model."
            findings.append(Finding("kept_out", name, message, "act", ADVICE))
    return labelled, findings


def _returning(examples: Examples) -> Examples:
    """Those who have an earlier term, or all where none has."""
    steps = examples.history.steps
    return examples.take(steps[1].examples) if len(steps) > 1 else examples


def _waiting(target: Target, everybody: Examples) -> Examples:
    """The current students, or the latest term's where another checkpoint holds tonight."""
    if everybody.terms is None:
        return everybody.take(everybody.labels == OPEN)
    with suppress(ScorerError, KeyError):
        return target.current[everybody.checkpoint]
    return everybody.take((everybody.terms == everybody.terms.max(initial=0)) & (everybody.labels == OPEN))


class _Column:
    """One column's cells, among labelled examples and among current students."""

    def __init__(self, name: str, past: Examples, now: Examples, waiting: Examples) -> None:
        before, tonight = as_numbers(past.values(name)), as_numbers(now.values(name))
        self.ordered = past.config.columns[name].kind == "number"
        self.past, self.cells = past, Cells(before, tonight, self.ordered)
        self.stayed = np.isin(past.students, waiting.students)
        self.cell = self.cells.of(before)
        self.now, self.before = self.cells.counts(tonight), self._count(np.ones(len(past), bool))
        self.at_risk = self._count(past.labels == AT_RISK)

    def _count(self, among: np.ndarray) -> np.ndarray:
        return np.bincount(self.cell[among], minlength=self.cells.count)

    def open_cohorts(self) -> np.ndarray:
        """The cells that hold nearly all current students, and of the others only a few early leavers."""
        outcomes = np.bincount(self.cell * 2 + (self.past.labels > 0), minlength=2 * self.cells.count)[1::2]
        cohorts = (self.now > self.before) & (outcomes <= 0.05 * self.before)
        # A blank or a new number may be a fault, which the night's guards must judge.
        cohorts[self.cells.blank] = False
        early = self.at_risk[cohorts].sum()
        apart = self.now[cohorts].sum() >= 0.9 * self.now.sum() and 2 * early < self.at_risk.sum()
        return cohorts & bool(apart and (early >= 10 or not self.ordered))

    def is_written_late(self) -> bool:
        """Whether values that current students lack tell the outcome, while their own values are ordinary."""
        students = len(np.unique(self.past.students))
        before, now = self.before / self.before.sum(), self.now / self.now.sum()
        lacking = far_above(before, np.array(students), now, self.now.sum(), PAST_ONLY)
        base_rate = self.at_risk.sum() / self.before.sum()
        excess = (self.at_risk - base_rate * self.before) / (self.before + 10)
        moved = (now - before) * excess
        if self.past.terms is None:
            kinds = [self.past.labels == label for label in np.unique(self.past.labels)]
            matters = abs(moved.sum()) >= LEAST_MOVED_UNDATED
        else:
            kinds = [~self.stayed]
            # Had the current students had such values in earlier terms, tonight's would be the broken ones.
            own = self._count(self.stayed)
            matters = own[lacking].sum() <= before[lacking].sum() * own.sum() / PAST_ONLY
        usual = np.max([self._count(kind) / max(1, kind.sum()) for kind in kinds], axis=0)
        ordinary = now[now > 5 * usual].sum() < 0.5
        return bool(matters and ordinary and abs(moved[lacking].sum()) >= LEAST_MOVED)
