"""Accounts for every record: which became training examples, and why the others did not."""

import numpy as np

from scorer.advising.wording import words
from scorer.disclosure import SMALLEST_BASE, SMALLEST_GROUP, about, rounded, rounded_parts, share
from scorer.reports.table import Table
from scorer.targets import Examples, Target
from scorer.targets.examples import AT_RISK, OPEN, WHY_UNLABELLED
from scorer.wording import count, percent

# By name, the student of each record in the group.
Groups = dict[str, np.ndarray]


def labels_table(target: Target, training: Examples) -> Table:
    """Counts each enrolment once, or with no calendar each student. The counts are rounded."""
    training = _once_each(training)
    groups = {f"Trained on: {words(name)}": students for name, students in _trained_on(training).items()}
    groups |= {f"Left out: {why}": students for why, students in _left_out(target, training).items()}
    sizes = rounded_parts(np.array([len(students) for students in groups.values()]))
    rows = [
        [name, f"under {SMALLEST_GROUP} students" if _are_few(students) else count(size)]
        for (name, students), size in zip(groups.items(), sizes.tolist(), strict=True)
        # A reason that applies to nobody must look like one that applies to a few.
        if not _are_few(students) or name.startswith("Trained")
    ]
    if len(rows) < len(groups):
        rest = np.concatenate([each for name, each in groups.items() if name not in dict(rows)])
        rows.append(["Left out: any other reason", about(len(rest))])
    total = count(rounded(sum(map(len, groups.values()))))
    return Table(["Use", "Students" if training.terms is None else "Enrolments"], [*rows, ["All", total]])


def _once_each(examples: Examples) -> Examples:
    """During the term, an enrolment is an example on several days."""
    if examples.enrolments is None:
        return examples
    return examples.take(np.unique(examples.enrolments, return_index=True)[1])


def describe_returns(training: Examples, today: Target) -> str:
    """How many of the examples' dropouts have enrolled since their horizon."""
    records, dropouts = today.records, _once_each(training.take(training.labels == AT_RISK))
    last_enrolled = np.full(len(records.students), -1)
    np.maximum.at(last_enrolled, records.enrolments["student"], records.enrolments["term"])
    horizons = today.label_terms
    back = last_enrolled[dropouts.students] > horizons[dropouts.terms]
    for side, what in ((back, "enrolled again"), (~back, "stayed away")):
        if _are_few(dropouts.students[side]):
            return f"Of the students counted as having left, fewer than {SMALLEST_GROUP} have {what} since."
    return (
        f"Of {about(len(back))} times that a student was counted as having left, they have enrolled again "
        f"since in {percent(share(back.sum(), len(back))) if len(back) >= SMALLEST_BASE else 'some'}."
    )


def _are_few(students: np.ndarray) -> bool:
    return len(np.unique(students)) < SMALLEST_GROUP


def _trained_on(training: Examples) -> Groups:
    """A rare outcome is counted with the others, since the number of examples would give it away."""
    at_risk, *others = names = training.config.target.outcome_names
    groups = {name: training.students[training.labels == label] for label, name in enumerate(names)}
    if any(len(groups[name]) and _are_few(groups[name]) for name in others):
        return {at_risk: groups[at_risk], " or ".join(others): training.students[training.labels != AT_RISK]}
    return groups


def _left_out(target: Target, training: Examples) -> Groups:
    examples = _once_each(target.examples(training.checkpoint))
    reasons = WHY_UNLABELLED if examples.terms is not None else {OPEN: WHY_UNLABELLED[OPEN]}
    labelled = examples.labelled().students
    return {
        **_never_examples(target, examples),
        **{why: examples.students[examples.labels == label] for label, why in reasons.items()},
        "outside the sample that training takes": labelled[~np.isin(labelled, training.students)],
    }


def _never_examples(target: Target, examples: Examples) -> Groups:
    records = target.records
    if examples.enrolments is None:
        return {"has not reached this stage": np.delete(np.arange(len(records.students)), examples.students)}
    students, terms = (
        np.delete(records.enrolments[name], examples.enrolments) for name in ("student", "term")
    )
    required = records.terms["required"].to_numpy()[terms]
    dates = target.days_of(examples.checkpoint)
    reached = dates[terms] <= np.datetime64(target.as_of)
    return {
        "in an optional term, such as a summer": students[~required],
        "the term has not reached this stage": students[required & ~reached],
        "had left, or could not be scored, at this stage": students[required & reached],
    }
