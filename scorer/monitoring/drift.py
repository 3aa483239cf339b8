"""How tonight's students differ from those of the same season: each column, each branch and the score."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from scorer.findings import Finding, Status, status_of
from scorer.monitoring import shifts
from scorer.monitoring.published import reference_examples
from scorer.monitoring.shifts import Change
from scorer.monitoring.values import contrast, moves_risk
from scorer.records.cells import as_numbers
from scorer.scoring.scores import ScoredCohort
from scorer.targets import Examples, Target

# The chance of any false alert in a night, shared among all its tests.
SIGNIFICANCE = 0.01
# A change must be this many times what is seen from one year to the next.
TIMES_USUAL = 2
COLUMN_SAMPLE, MODEL_SAMPLE = 10_000, 2_000
SCORE = "risk"
# A mean risk this far from that of earlier years needs action, unless a column's finding explains it.
FAR_RISK = 0.1


@dataclass
class DriftRow:
    """One metric of one subject, as the view `drift` shows it."""

    checkpoint: str
    kind: str
    subject: str
    metric: str
    value: float | None
    n: int | None
    status: Status
    reference_value: float | None
    p_value: float | None
    note: str | None
    compared_with: str
    effect: float | None = None
    rank: int | None = None


@dataclass(frozen=True)
class Subject:
    """A column, a branch or the score: tonight's values, and those of the examples in `reference`."""

    kind: str
    name: str
    current: Any
    past: Any
    reference: Examples
    measure: Callable[..., dict[str, Change]]

    @cached_property
    def changes(self) -> dict[str, Change]:
        students = np.count_nonzero(np.diff(self.reference.students, prepend=-1))
        return self.measure(self.current, self.past, independent=students / max(1, len(self.reference)))

    def usual(self, metric: str) -> float:
        """The least change from one of the reference's years to the next. One odd year does not raise it."""
        terms = self.reference.terms
        years = [] if terms is None else [self.past[terms == term] for term in np.unique(terms)]
        steps = [self.measure(later, earlier)[metric].size for earlier, later in pairwise(years)]
        return min(steps) if len(steps) > 1 else 0.0


def find_drift(
    target: Target, scored: Sequence[ScoredCohort], named: Collection[str] = ()
) -> tuple[list[DriftRow], list[Finding]]:
    """Every figure, and a finding for each cause of drift, in order of effect on the score.

    `named` are the columns that already have a finding.
    """
    comparisons = {cohort.examples.checkpoint: Comparison(target, cohort) for cohort in scored}
    rows = [row for each in comparisons.values() for row in each.rows(SIGNIFICANCE / len(scored))]
    drifted = defaultdict(list)
    for row in rows:
        if row.status == "alert":
            drifted[row.kind, row.subject].append(row)
    # Columns come first: they are the causes, which the branches and the score only follow.
    ranked = sorted(drifted.values(), key=lambda its: (its[0].kind != "column", -abs(its[0].effect or 0)))
    for rank, its_rows in enumerate(ranked, 1):
        for row in its_rows:
            row.rank = rank
    findings = [comparisons[row.checkpoint].finding(row) for row, *_ in ranked if row.subject not in named]
    explained = named or any(each.kind == "drift" for each in findings)
    return rows, [
        each
        for each in findings
        if each.kind == "drift" or not explained or (each.level == "act" and not named)
    ]


class Comparison:
    """The current students of one checkpoint beside their reference."""

    def __init__(self, target: Target, cohort: ScoredCohort) -> None:
        self.config, self.cohort, self.champion = target.config, cohort, cohort.champion
        self.current = cohort.examples.sample(COLUMN_SAMPLE)
        self.reference = reference_examples(target, self.current.checkpoint).sample(2 * COLUMN_SAMPLE)
        self.compared_with, self.subjects = "the training rows", dict[tuple[str, str], Subject]()
        if self.reference.terms is not None:
            codes = target.records.terms["term_code"].take(np.unique(self.reference.terms))
            self.compared_with = ", ".join(codes) or "no earlier term of the season"

    def rows(self, significance: float) -> list[DriftRow]:
        """Every figure. The chance of a false alert among them is `significance`."""
        model, columns = self.champion.model, list(self._columns())
        tested = sum(change.p_value is not None for column in columns for change in column.changes.values())
        level = significance / (tested + len(model.branches) + 1)
        rows = [row for column in columns for row in self._judge(column, level)]
        sources = list(dict.fromkeys(row.subject for row in rows if row.status == "alert"))
        outputs, effects = self._outputs(sources)
        rows += [row for output in outputs for row in self._judge(output, level)]
        for row in rows:
            if row.status == "alert":
                row.effect = effects[row.kind, row.subject]
        return rows

    def finding(self, row: DriftRow) -> Finding:
        """What has drifted, in its own units, and how many points of risk that is worth."""
        subject, risks = self.subjects[row.kind, row.subject], self.cohort.risk
        before = "past students" if self.reference.terms is None else f"terms {self.compared_with}"
        if row.kind == "score":
            now, then = subject.current.mean(), subject.past.mean()
            message = f"The risks have shifted. Their mean is {now:.0%}, against {then:.0%} for {before}."
            if abs(now - then) >= FAR_RISK and self.reference.terms is not None:
                return Finding(
                    "score_drift", SCORE, message, "act", "Check that the students have really changed."
                )
            return Finding("score_drift", SCORE, message, "note")
        effect = moves_risk((row.effect or 0) * np.mean(risks * (1 - risks))) or "hardly moves the mean risk"
        if row.kind == "branch":
            return Finding(
                "branch_drift",
                row.subject,
                f"Beside {before}, a change in the {row.subject} records {effect}.",
                "note",
            )
        column = self.config.columns[row.subject]
        words = contrast(as_numbers(subject.current), as_numbers(subject.past), subject.current, column)
        message = f"Beside {before}, {self.config.label(row.subject)!r} is {words}. That {effect}."
        return Finding("drift", row.subject, message, "note")

    def _columns(self) -> Iterator[Subject]:
        """Every column that is known by now, whether or not the model reads it."""
        for name, column in self.config.columns.items():
            known = column.record == "enrolments" or self.config.is_known(name, self.current.checkpoint)
            # A give-away is bound to differ between students with an outcome and those without.
            if known and name not in self.champion.kept_out:
                values = self.current.values(name), self.reference.values(name)
                measure = partial(shifts.column_changes, column=column)
                yield Subject("column", name, *values, self.reference, measure)

    def _outputs(self, sources: list[str]) -> tuple[list[Subject], dict[tuple[str, str], float]]:
        """The branches and the score, and how far they and these columns move the mean log-odds."""
        model, reference = self.champion.model, self.reference.sample(MODEL_SAMPLE)
        current = self.current.sample(MODEL_SAMPLE)
        rows = np.searchsorted(self.cohort.examples.students, current.students)
        now = self._score(current, self.cohort.frame.iloc[rows], sources)
        before = self._score(reference, self.champion.frame_of(reference), sources)
        subjects = [
            Subject(kind, name, now[kind, name].to_numpy(), before[kind, name].to_numpy(), reference, measure)
            for kind, names, measure in (
                ("branch", model.branches, shifts.contribution_changes),
                ("score", (SCORE,), shifts.score_changes),
            )
            for name in names
        ]
        effects = (now.mean() - before.mean()).to_dict()
        return subjects, effects | {("score", SCORE): sum(effects["branch", name] for name in model.branches)}

    def _score(self, examples: Examples, frame: pd.DataFrame, sources: list[str]) -> pd.DataFrame:
        model = self.champion.model
        names = [*(("column", name) for name in sources), *(("branch", name) for name in model.branches)]
        headers = pd.MultiIndex.from_tuples([*names, ("score", SCORE)])
        if len(examples) < shifts.LEAST_STUDENTS:
            return pd.DataFrame(columns=headers, dtype=float)
        explained = model.explain(frame, sources)
        # Out of fold on both sides, since the model has trained on much of the reference.
        risk = model.out_of_fold(frame, examples.student_ids.to_numpy(object))[:, 0]
        return pd.DataFrame(
            np.column_stack([explained.effects, explained.contributions, risk]), columns=headers
        )

    def _judge(self, subject: Subject, level: float) -> Iterator[DriftRow]:
        self.subjects[subject.kind, subject.name] = subject
        for metric, change in subject.changes.items():
            drifted = (
                change.p_value is not None
                and change.p_value < level
                and change.size >= self.config.monitoring.drift_shift
                and change.size >= TIMES_USUAL * subject.usual(metric)
            )
            yield DriftRow(
                checkpoint=self.current.checkpoint,
                kind=subject.kind,
                subject=subject.name,
                metric=metric,
                value=change.value,
                n=change.n,
                status=status_of(change.value, drifted),
                reference_value=change.reference_value,
                p_value=change.p_value,
                note=change.note,
                compared_with=self.compared_with,
            )
