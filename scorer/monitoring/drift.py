"""How tonight's students differ from those of the same season: each column, each branch and the score."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from scorer.findings import Finding, Status, status_of
from scorer.monitoring import shifts
from scorer.monitoring.seasons import reference_examples
from scorer.monitoring.shifts import Change
from scorer.scoring.scores import ScoredCohort
from scorer.targets import Examples, Target

# The chance of any false alert in a night, shared among all its tests.
SIGNIFICANCE = 0.01
# A change must be this many times what is seen from one year to the next.
TIMES_USUAL = 2
COLUMN_SAMPLE, MODEL_SAMPLE = 10_000, 2_000
SCORE = "risk"


@dataclass
class DriftRow:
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


def find_drift(target: Target, scored: Sequence[ScoredCohort]) -> tuple[list[DriftRow], list[Finding]]:
    """Every figure, and an alert for each subject that has drifted, in order of effect on the score."""
    rows = [row for cohort in scored for row in Comparison(target, cohort).rows(SIGNIFICANCE / len(scored))]
    drifted = defaultdict(list)
    for row in rows:
        if row.status == "alert":
            drifted[row.checkpoint, row.kind, row.subject].append(row)
    # Columns come first: they are the causes, which the branches and the score only follow.
    ranked = sorted(drifted.values(), key=lambda its: (its[0].kind != "column", -abs(its[0].effect or 0)))
    for rank, its_rows in enumerate(ranked, 1):
        for row in its_rows:
            row.rank = rank
    return rows, [_alert(its_rows) for its_rows in ranked]


class Comparison:
    """The current students of one checkpoint beside their reference."""

    def __init__(self, target: Target, cohort: ScoredCohort) -> None:
        self.config, self.cohort, self.champion = target.config, cohort, cohort.champion
        self.current = cohort.examples.sample(COLUMN_SAMPLE)
        self.reference = reference_examples(target, self.current.checkpoint).sample(2 * COLUMN_SAMPLE)
        self.compared_with = "the training rows"
        if self.reference.terms is not None:
            codes = target.records.terms["term_code"].take(np.unique(self.reference.terms))
            self.compared_with = ", ".join(codes) or "no earlier term of the season"

    def rows(self, significance: float) -> list[DriftRow]:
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


WORDINGS = {
    shifts.SHIFT: "its values have moved by {value:.2f} standard deviations on average",
    shifts.CATEGORY_SHIFT: "its mix of categories has changed, with an effect size of {value:.2f}",
    shifts.MEAN_SHIFT: "its mean contribution has moved by {value:+.2f} standard deviations",
    shifts.MISSING: "it is missing for {value:.0%} of students, against {reference_value:.0%}",
    shifts.UNSEEN: "{value:.0%} of its values are new categories",
}


def _alert(rows: list[DriftRow]) -> Finding:
    row = rows[0]
    name = "The score" if row.kind == "score" else f"{row.kind.capitalize()} {row.subject!r}"
    changes = " and ".join(WORDINGS[each.metric].format(**vars(each)) for each in rows)
    return Finding(
        "drift" if row.kind == "column" else f"{row.kind}_drift",
        row.subject,
        f"{name} at {row.checkpoint} has drifted from {row.compared_with}: {changes}. "
        f"That moves the mean log-odds of the risk by {row.effect:+.2f}.",
        "note",
    )
