"""Small random colleges, and the design's rules of time written out one student at a time."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import pyarrow as pa
from hypothesis import strategies as st

from scorer.config import parse_config
from scorer.records.snapshot import Records

FIRST_DAY = date(2001, 9, 1)


@dataclass(frozen=True)
class Term:
    code: str
    starts_on: date
    results_on: date
    required: bool = True


@dataclass(frozen=True)
class Enrolment:
    student: str
    term: Term
    programme: str | None = "A"
    load: float | None = 4
    passed: float | None = 3


@dataclass(frozen=True)
class Outcome:
    student: str
    term: Term
    kind: str
    dated: date | None = None

    @property
    def known_on(self):
        return self.dated or self.term.results_on


@dataclass(frozen=True)
class Story:
    terms: list
    enrolments: list
    outcomes: list
    horizon: int = 2
    further_study: bool = False

    @property
    def config(self):
        per_term = {"record": "enrolments", "branch": "academic"}
        return parse_config(
            {
                "target": {
                    "kind": "persistence",
                    "horizon": self.horizon,
                    "further_study": self.further_study,
                },
                "columns": {
                    "programme": {**per_term, "kind": "category", "known": "term_start"},
                    "load": {**per_term, "kind": "number", "known": "term_start"},
                    "passed": {**per_term, "kind": "number"},
                },
                "derived": {"pass rate": {"ratio": ["passed", "load"]}},
                "list": {"programme": "programme"},
            }
        )

    def records(self):
        def column(rows, read, kind=None):
            return pa.chunked_array([pa.array([read(row) for row in rows], kind or pa.string())])

        def keys(rows):
            return {
                "student_id": column(rows, lambda row: row.student),
                "term_code": column(rows, lambda row: row.term.code),
            }

        students = list(dict.fromkeys(row.student for row in [*self.enrolments, *self.outcomes]))
        terms = {
            "term_code": column(self.terms, lambda term: term.code),
            "starts_on": column(self.terms, lambda term: term.starts_on, pa.date32()),
            "results_on": column(self.terms, lambda term: term.results_on, pa.date32()),
            "required": column(self.terms, lambda term: term.required, pa.bool_()),
        }
        values = {
            "programme": column(self.enrolments, lambda row: row.programme).dictionary_encode(),
            "load": column(self.enrolments, lambda row: row.load, pa.float32()),
            "passed": column(self.enrolments, lambda row: row.passed, pa.float32()),
        }
        outcomes = {
            **keys(self.outcomes),
            "kind": column(self.outcomes, lambda row: row.kind),
            "known_on": column(self.outcomes, lambda row: row.dated, pa.date32()),
        }
        return Records.assemble(
            pa.table(terms),
            pa.table({"student_id": column(students, str), "outcome": column(students, lambda _: None)}),
            {},
            pa.table(keys(self.enrolments)),
            values,
            pa.table(outcomes),
        )

    def known_on(self, day):
        """The story as a registrar could have exported it that day."""
        return replace(
            self,
            enrolments=[
                row if row.term.results_on <= day else replace(row, passed=None)
                for row in self.enrolments
                if row.term.starts_on <= day
            ],
            outcomes=[row for row in self.outcomes if row.known_on <= day],
        )

    def moved(self, span):
        """The same story, so much later."""
        terms = {
            term: replace(term, starts_on=term.starts_on + span, results_on=term.results_on + span)
            for term in self.terms
        }
        return replace(
            self,
            terms=list(terms.values()),
            enrolments=[replace(row, term=terms[row.term]) for row in self.enrolments],
            outcomes=[
                replace(row, term=terms[row.term], dated=row.dated and row.dated + span)
                for row in self.outcomes
            ],
        )

    def required_terms(self):
        return sorted((term for term in self.terms if term.required), key=lambda term: term.starts_on)

    def students_in(self, term):
        return sorted(row.student for row in self.enrolments if row.term == term)

    def has_left(self, student, day):
        known = self.known_on(day)
        starts = [row.term.starts_on for row in known.enrolments if row.student == student]
        this_term = max(term.starts_on for term in self.required_terms() if term.starts_on <= day)

        def is_back(outcome):
            later = [start for start in starts if start > outcome.term.starts_on]
            if outcome.kind == "excluded":
                return any(start < this_term for start in later)
            return later and (outcome.kind != "award" or self.further_study)

        return not all(is_back(row) for row in known.outcomes if row.student == student)

    def label(self, student, term, day):
        later = [other for other in self.required_terms() if other.starts_on > term.starts_on]
        horizon = later[self.horizon - 1] if len(later) >= self.horizon else None
        if horizon is None or horizon.results_on > day or not self.students_in(horizon):
            return None
        kinds = {
            row.kind
            for row in self.known_on(day).outcomes
            if row.student == student and term.starts_on <= row.term.starts_on <= horizon.starts_on
        }
        if kinds & {"transfer", "excluded"}:
            return None
        if "award" in kinds:
            return "graduate"
        return "enrolled" if student in self.students_in(horizon) else "dropout"


@st.composite
def stories(draw):
    """Codes that say nothing of order, summers, results that come after the next term starts, and gaps."""
    count = draw(st.integers(4, 8))
    codes = draw(st.permutations([str(number) for number in range(count)]))
    terms = []
    for position, code in enumerate(codes):
        starts_on = FIRST_DAY + timedelta(100 * position)
        required = position == 0 or draw(st.sampled_from([True, True, False]))
        terms.append(
            Term(code, starts_on, starts_on + timedelta(draw(st.sampled_from([80, 80, 110]))), required)
        )
    number = st.none() | st.integers(0, 5)
    students = ["007", "7", "b", "B"]
    enrolments = [
        Enrolment(student, term, draw(st.sampled_from(["A", "B", None])), draw(number), draw(number))
        for student in students
        for term in terms
        if draw(st.sampled_from([True, True, False]))
    ]
    outcome = st.builds(
        lambda student, term, kind, delay: Outcome(
            student, term, kind, None if delay is None else term.starts_on + timedelta(delay)
        ),
        st.sampled_from(students),
        st.sampled_from(terms),
        st.sampled_from(["award", "award", "withdrawn", "transfer", "excluded"]),
        st.sampled_from([None, 0, 30, 130]),
    )
    outcomes = draw(st.lists(outcome, max_size=5, unique_by=lambda row: (row.student, row.term, row.kind)))
    return Story(terms, enrolments, outcomes, draw(st.integers(1, 2)), draw(st.booleans()))


# On, and a day short of, each date on which something becomes known.
days = st.builds(
    lambda term, day: FIRST_DAY + timedelta(100 * term + day),
    st.integers(0, 8),
    st.sampled_from([0, 9, 10, 29, 30, 79, 80, 99]),
)
