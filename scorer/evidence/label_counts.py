"""Accounts for every record: which became training examples, and why the others did not."""

from dataclasses import dataclass

import numpy as np

from scorer.config.target import TERM_START
from scorer.examples import Cohorts, Examples
from scorer.examples.calendar import checkpoint_dates, horizon_terms
from scorer.examples.cohorts import AT_RISK, OPEN, WHY_UNLABELLED


@dataclass(frozen=True)
class LabelCounts:
    """Together these count each enrolment once, or with no calendar each student."""

    # The training examples, by outcome.
    trained_on: dict[str, int]
    # The rest, by the reason.
    left_out: dict[str, int]

    @property
    def total(self) -> int:
        return sum(self.trained_on.values()) + sum(self.left_out.values())


def count_labels(cohorts: Cohorts, training: Examples) -> LabelCounts:
    examples = cohorts.examples(training.checkpoint)
    reasons = WHY_UNLABELLED if examples.terms is not None else {OPEN: WHY_UNLABELLED[OPEN]}
    unlabelled = {why: int((examples.labels == label).sum()) for label, why in reasons.items()}
    unsampled = {
        "outside the sample that model.max_examples allows": len(examples.labelled()) - len(training)
    }
    names = cohorts.config.target.outcome_names
    return LabelCounts(
        {name: int((training.labels == label).sum()) for label, name in enumerate(names)},
        _never_examples(cohorts, examples) | unlabelled | unsampled,
    )


def came_back(training: Examples, today: Cohorts) -> np.ndarray:
    """For each dropout among the examples, whether the student has enrolled since its horizon."""
    assert today.config.target.kind == "persistence"
    records, dropouts = today.records, training.take(training.labels == AT_RISK)
    last_enrolled = np.full(len(records.students), -1)
    np.maximum.at(last_enrolled, records.enrolments["student"], records.enrolments["term"])
    horizons = horizon_terms(records.terms, today.config.target.horizon)
    return last_enrolled[dropouts.students] > horizons[dropouts.terms]


def _never_examples(cohorts: Cohorts, examples: Examples) -> dict[str, int]:
    records = cohorts.records
    if examples.terms is None:
        return {"has not reached this checkpoint": len(records.students) - len(examples)}
    enrolled, required = records.enrolments_per_term, records.terms["required"].to_numpy()
    reached = checkpoint_dates(records.terms, examples.checkpoint == TERM_START) <= np.datetime64(
        cohorts.as_of
    )
    return {
        "in an optional term, such as a summer": int(enrolled[~required].sum()),
        "the term has not reached this checkpoint": int(enrolled[required & ~reached].sum()),
        "had graduated or left by this checkpoint": int(enrolled[required & reached].sum()) - len(examples),
    }
