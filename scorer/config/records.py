"""How each kind of record is laid out in the institution's files."""

from typing import Literal

from pydantic import Field

from scorer.config.section import Section

OutcomeKind = Literal["award", "withdrawn", "transfer", "excluded"]


class TermsLayout(Section):
    term_code: str = "term_code"
    starts_on: str = "starts_on"
    results_on: str = "results_on"
    required: str = "required"


class StudentsLayout(Section):
    student_id: str = "student_id"
    name: str | None = None


class EnrolmentsLayout(Section):
    student_id: str = "student_id"
    term_code: str = "term_code"


class OutcomesLayout(Section):
    student_id: str = "student_id"
    term_code: str = "term_code"
    kind: str = "kind"
    known_on: str = "known_on"
    # The kind of every row of a file that has no such column.
    default_kind: OutcomeKind | None = None


class AdvisersLayout(Section):
    student_id: str = "student_id"
    adviser: str = "adviser"


class Layouts(Section):
    terms: TermsLayout = Field(default_factory=TermsLayout)
    students: StudentsLayout = Field(default_factory=StudentsLayout)
    enrolments: EnrolmentsLayout = Field(default_factory=EnrolmentsLayout)
    outcomes: OutcomesLayout = Field(default_factory=OutcomesLayout)
    advisers: AdvisersLayout = Field(default_factory=AdvisersLayout)
