"""How often better grades raise a risk: python -m tests.benchmarks.direction [--data NAME...].

Each student's latest known grades are raised in the records, up to the highest that anybody has, and the
student is scored again. The figure is the share of students whose risk rises by more than a point.
"""

import argparse
from dataclasses import replace

import numpy as np

from scorer.reports.splits import split_on
from tests.benchmarks.quality_data import FORWARD, midfield, recorded, term_days
from training.model import fit_model
from training.recipe import Recipe

POINT = 0.01
# The cumulative average follows the term's, by the term's share of a typical record.
GPA_RISES = [
    {"gpa_term": 0.2},
    {"gpa_term": 0.5},
    {"gpa_term": 1.0},
    {"gpa_term": 0.5, "gpa_cumul": 0.15},
    {"gpa_term": 0.5, "gpa_cumul": 0.5},
]
MARK_RISES = {
    "portalegre": [{"Curricular units 2nd sem (grade)": rise} for rise in (1, 3)],
    "uci-mat": [{"G2": rise} for rise in (1, 3)],
    "uci-por": [{"G2": rise} for rise in (1, 3)],
}


def with_raised(examples, rises):
    """The examples, one per student, with the latest known value of these columns raised."""
    history = examples.history
    table = "student_values" if examples.enrolments is None else "enrolment_values"
    values = getattr(examples.records, table).copy()
    for name, rise in rises.items():
        per_term = history.is_per_term(name)
        rows = history.steps[history.first_step(name)].enrolments if per_term else examples.students
        values.loc[rows, name] = (values.loc[rows, name] + rise).clip(upper=values[name].max())
    return replace(examples, records=replace(examples.records, **{table: values}))


def report(name, model, examples, all_rises):
    before = model.predict(examples.inputs().frame)[:, 0]
    for rises in all_rises:
        change = model.predict(with_raised(examples, rises).inputs().frame)[:, 0] - before
        print(
            f"{name}, {rises}: up by over a point for {np.mean(change > POINT):.2%} of {len(change):,} "
            f"students; mean change {100 * change.mean():+.1f} points",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*MARK_RISES, *FORWARD]
    parser.add_argument("--data", nargs="+", choices=names, default=names)
    for name in parser.parse_args().data:
        if name in MARK_RISES:
            examples = recorded(name).labelled()
            unseen = np.arange(len(examples)) % 3 == 0
            model = fit_model(Recipe(), examples.take(~unseen).dataset())
            report(name, model, examples.take(unseen), MARK_RISES[name])
        else:
            config, records = midfield(FORWARD[name][0])
            past = split_on(records, config, max(term_days(name).values()))
            report(name, fit_model(Recipe(), past.dataset()), past.scored, GPA_RISES)


if __name__ == "__main__":
    main()
