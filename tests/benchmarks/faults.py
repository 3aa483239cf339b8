"""Faults to plant in a college's export, each of a random size, column and term.

A fault takes a `Planting`, and returns the faulty college with the names that a right message may quote.
"""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from tests.colleges import College


@dataclass
class Planting:
    college: College
    day: date
    rng: np.random.Generator

    def column(self, kind=None, record="enrolments"):
        config = self.college.config
        names = [name for name in config.inputs("term_end") if config.columns[name].record == record]
        return str(self.rng.choice([name for name in names if kind in (None, config.columns[name].kind)]))

    def terms(self, column=None):
        """The required terms in which a column is known, oldest first."""
        late = column and not self.college.config.is_known(column, "term_start")
        terms = self.college.terms
        known = terms["results_on" if late else "starts_on"] <= pd.Timestamp(self.day)
        return terms["term_code"][known & terms["required"]].tolist()

    def term(self, column=None):
        terms = self.terms(column)
        return terms[-min(len(terms), self.rng.choice([1, 1, 1, 2, 3]))]

    def rows(self, term):
        """A term's rows: all, some at random, or one programme's."""
        enrolments = self.college.enrolments
        rows, how = (enrolments["term_code"] == term).to_numpy(), self.rng.integers(4)
        if how == 2:
            return rows & (self.rng.random(len(rows)) < self.rng.uniform(0.1, 0.7))
        programmes = enrolments[self.college.config.list.programme]
        return rows & (programmes == self.rng.choice(programmes[rows])).to_numpy() if how == 3 else rows

    @cached_property
    def current(self):
        enrolments = self.college.enrolments
        return enrolments["student_id"][enrolments["term_code"] == self.terms()[-1]]

    @cached_property
    def leavers(self):
        students = self.college.students["student_id"]
        return students[~students.isin(self.current) & ~students.isin(self.college.outcomes["student_id"])]

    def change(self, name, rows, how, table="enrolments"):
        frame = getattr(self.college, table).copy(deep=False)
        column = frame[name].astype(float if self.college.config.columns[name].kind == "number" else object)
        column[rows] = np.asarray(how(column[rows])) if np.any(rows) else column[rows]
        frame[name] = column
        return replace(self.college, **{table: frame}), [name]

    def in_a_term(self, kind, how):
        name = self.column(kind)
        return self.change(name, self.rows(self.term(name)), how)

    def without(self, table, rows, names):
        return replace(self.college, **{table: getattr(self.college, table)[~np.asarray(rows)]}), names


def zeros(at):
    return at.in_a_term("number", lambda values: values * 0)


def blanks(at):
    return at.in_a_term(None, lambda values: values.where(np.zeros(len(values), bool)))


def scale(at):
    return at.in_a_term("number", lambda values: values * at.rng.choice([0.01, 0.1, 0.5, 2, 25, 100]))


def shift(at):
    return at.in_a_term(
        "number", lambda values: values + values.std() * at.rng.choice([-3, -1.5, -1, 1, 1.5, 3])
    )


def new_codes(at):
    return at.in_a_term("category", lambda values: "X" + values)


def swapped_columns(at):
    first, second = at.column("number"), at.column("number")
    rows, enrolments = (
        (at.college.enrolments["term_code"] == at.term(first)).to_numpy(),
        at.college.enrolments,
    )
    at.college, _ = at.change(first, rows, lambda _: enrolments[second][rows])
    return at.change(second, rows, lambda _: enrolments[first][rows])[0], [first, second]


def shuffled(at):
    return at.in_a_term(None, at.rng.permutation)


def lost_rows(at):
    term = at.term()
    rows = (at.college.enrolments["term_code"] == term) & (
        at.rng.random(len(at.college.enrolments)) < at.rng.uniform(0.1, 0.7)
    )
    return at.without("enrolments", rows, [term])


def truncated(at):
    term, enrolments = at.terms()[-1], at.college.enrolments
    lost = at.current.sort_values()[-round(len(at.current) * at.rng.uniform(0.1, 0.6)) :]
    return at.without(
        "enrolments", (enrolments["term_code"] == term) & enrolments["student_id"].isin(lost), [term]
    )


def lost_awards(at):
    terms, outcomes = at.college.terms["term_code"].tolist(), at.college.outcomes
    cut = terms.index(at.terms()[-min(len(at.terms()), at.rng.integers(3, 9))])
    lost = [terms, terms[:cut], terms[cut:]][at.rng.integers(3)]
    return at.without("outcomes", outcomes["term_code"].isin(lost), ["awards"])


def written_on_leaving(at):
    name, enrolments = at.column(), at.college.enrolments
    rows = enrolments["student_id"].isin(at.leavers.sample(frac=at.rng.uniform(0.5, 1), random_state=at.rng))
    value = at.rng.choice([np.nan, 0]) if at.college.config.columns[name].kind == "number" else "Inactive"
    return at.change(name, rows.to_numpy(), lambda values: [value] * len(values))


def current_students_column(at):
    name, rows = (
        at.column("number", "students"),
        at.college.students["student_id"].isin(at.current).to_numpy(),
    )
    return at.change(name, rows, lambda values: values * at.rng.choice([0, 0.1, 10, np.nan]), "students")


def sentinel(at):
    return at.in_a_term("number", lambda values: values * 0 + at.rng.choice([-1, 99, 999]))


def reversed_scale(at):
    return at.in_a_term("number", lambda values: values.max() + values.min() - values)


def one_category(at):
    return at.in_a_term("category", lambda values: [at.rng.choice(values.dropna().unique())] * len(values))


def slipped_by_a_row(at):
    rows, names = at.rows(at.term("gpa" if "gpa" in at.college.enrolments else "gpa_term")), []
    for name in at.college.config.columns_of("enrolments"):
        at.college, _ = at.change(name, rows, lambda values: np.roll(values, 1))
        names.append(name)
    return at.college, names


def last_terms_values(at):
    name, enrolments = at.column("number"), at.college.enrolments
    rows = (enrolments["term_code"] == at.terms(name)[-1]).to_numpy()
    earlier = enrolments.groupby("student_id")[name].shift().fillna(enrolments[name])
    return at.change(name, rows, lambda _: earlier[rows])


def lost_programme(at):
    term, enrolments = at.term(), at.college.enrolments
    programmes = enrolments[at.college.config.list.programme]
    rows = enrolments["term_code"] == term
    return at.without("enrolments", rows & programmes.isin(at.rng.choice(programmes[rows], 2)), [term])


def false_withdrawals(at):
    term, gone = at.terms()[-1], at.current.sample(frac=at.rng.uniform(0.1, 0.6), random_state=at.rng)
    added = pd.DataFrame({"student_id": gone, "term_code": term, "kind": "withdrawn"})
    return replace(at.college, outcomes=pd.concat([at.college.outcomes, added])), [term]


TUNED_ON = [
    zeros,
    blanks,
    scale,
    shift,
    new_codes,
    swapped_columns,
    shuffled,
    lost_rows,
    truncated,
    lost_awards,
    written_on_leaving,
    current_students_column,
]
# No threshold was set with these in view.
HELD_ASIDE = [
    sentinel,
    reversed_scale,
    one_category,
    slipped_by_a_row,
    last_terms_values,
    lost_programme,
    false_withdrawals,
]
