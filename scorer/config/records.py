"""How each kind of record is laid out in the institution's files, and where the nightly run finds it."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from scorer.config.section import Section

RecordKind = Literal[
    "terms", "students", "enrolments", "courses", "outcomes", "advisers", "activity", "coursework"
]
OutcomeKind = Literal["award", "withdrawn", "transfer", "excluded"]
# What a draft writes for a setting that it cannot know.
UNANSWERED = "?"

# One header, or several whose cells are joined by spaces, such as a year and a season.
Headers = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: (value,) if isinstance(value, str) else value),
    Field(min_length=1),
]


def as_texts(value: object) -> object:
    values = value if isinstance(value, list | tuple) else [value]
    return [str(each) if isinstance(each, int) else each for each in values]


# Which of a student's rows counts, where there are several: a column, and its values from the most preferred.
MainRow = dict[str, Annotated[tuple[str, ...], BeforeValidator(as_texts), Field(min_length=1)]]


class TermsLayout(Section):
    term_code: Headers = ("term_code",)
    starts_on: str = "starts_on"
    results_on: str = "results_on"
    required: str = "required"
    # For a file with no such column: whether each term is required, by its code. * stands for any text.
    required_codes: dict[str, bool] = Field(default_factory=dict)


class StudentsLayout(Section):
    student_id: str = "student_id"
    name: str | None = None
    # A file with no id column gets ids made of its name and the row number.
    number_rows: bool = False
    # Columns that tell one person from another, such as a date of birth. They are compared, and never stored.
    identifiers: tuple[str, ...] = ()
    main_row: MainRow = Field(default_factory=dict)


class EnrolmentsLayout(Section):
    student_id: str = "student_id"
    term_code: Headers = ("term_code",)
    registered_on: str = "registered_on"
    main_row: MainRow = Field(default_factory=dict)


class Grade(Section):
    result: Literal["passed", "failed", "withdrawn", "incomplete", "audit"]
    # Unset, the grade is no part of the GPA.
    points: float | None = None


class CoursesLayout(Section):
    student_id: str = "student_id"
    term_code: Headers = ("term_code",)
    course: Headers = ("course",)
    credits: str = "credits"
    grade: str = "grade"
    added_on: str = "added_on"
    dropped_on: str = "dropped_on"
    # With neither this nor `pass_mark`, plain grades such as B+, Pass and Withdrawn are understood.
    grades: dict[str, Grade] = Field(default_factory=dict)
    # For grades that are marks: the worst that passes. A mark is its own points.
    pass_mark: float | None = None
    lower_is_better: bool = False
    # A yes-or-no column. Yes in a row with no course is a term at another college, and is skipped.
    elsewhere: str | None = None


class OutcomesLayout(Section):
    student_id: str = "student_id"
    term_code: Headers = ("term_code",)
    kind: str = "kind"
    known_on: str = "known_on"
    # The kind of every row of a file that has no such column.
    default_kind: OutcomeKind | None = None
    # The institution's own code for each kind.
    kinds: dict[str, OutcomeKind] = Field(default_factory=dict)
    # Columns of the students' file that give an award's year of study. `term_code` is then the first term.
    years_to_award: tuple[str, ...] = ()


class AdvisersLayout(Section):
    student_id: str = "student_id"
    adviser: str = "adviser"


class ActivityLayout(Section):
    student_id: str = "student_id"
    occurred_on: str = "occurred_on"
    kind: Headers = ("kind",)
    term_code: Headers = ("term_code",)
    course: Headers = ("course",)
    amount: str = "amount"


class CourseworkLayout(Section):
    student_id: str = "student_id"
    term_code: Headers = ("term_code",)
    course: Headers = ("course",)
    assignment: Headers = ("assignment",)
    due_on: str = "due_on"
    submitted_on: str = "submitted_on"
    graded_on: str = "graded_on"
    score: str = "score"
    out_of: str = "out_of"
    weight: str = "weight"
    excused: str = "excused"
    # Values that mean "no mark", besides an empty cell.
    unknown: tuple[str, ...] = ()


MonthAndDay = Annotated[str, Field(pattern=r"^\d\d-\d\d$")]


class Season(Section):
    """A term of every year in a nominal calendar. The first season opens the academic year."""

    starts: MonthAndDay
    results: MonthAndDay
    required: bool = True


class Layouts(Section):
    terms: TermsLayout = Field(default_factory=TermsLayout)
    students: StudentsLayout = Field(default_factory=StudentsLayout)
    enrolments: EnrolmentsLayout = Field(default_factory=EnrolmentsLayout)
    courses: CoursesLayout = Field(default_factory=CoursesLayout)
    outcomes: OutcomesLayout = Field(default_factory=OutcomesLayout)
    advisers: AdvisersLayout = Field(default_factory=AdvisersLayout)
    activity: ActivityLayout = Field(default_factory=ActivityLayout)
    coursework: CourseworkLayout = Field(default_factory=CourseworkLayout)
    # For files with no calendar, whose term codes read like "2017-18 FALL".
    seasons: dict[str, Season] = Field(default_factory=dict)
    # Other headers that will do for the student's id, in any kind of file.
    id_headers: tuple[str, ...] = ()
    strip_leading_zeros: bool = False
    # These three are needed only where a file does not settle them.
    decimal: Literal[".", ","] | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    encoding: str | None = None

    _unanswered: tuple[tuple[str, ...], ...] = PrivateAttr(())

    @property
    def unanswered(self) -> tuple[tuple[str, ...], ...]:
        """The places of the settings that are "?". Their kinds of record cannot be loaded."""
        return self._unanswered

    @model_validator(mode="wrap")
    @classmethod
    def _set_questions_aside(cls, settings: Any, validate: ModelWrapValidatorHandler["Layouts"]) -> "Layouts":
        if not isinstance(settings, dict):
            return validate(settings)
        places: list[tuple[str, ...]] = []
        layouts = validate(_answered(settings, (), places))
        layouts._unanswered = tuple(places)
        return layouts


def _answered(table: dict[str, Any], place: tuple[str, ...], places: list[tuple[str, ...]]) -> dict[str, Any]:
    """A copy without the settings that are "?", whose places it adds to `places`."""
    kept = {}
    for name, value in table.items():
        if place and (value.get("result") if isinstance(value, dict) else value) == UNANSWERED:
            places.append((*place, name))
        else:
            kept[name] = _answered(value, (*place, name), places) if isinstance(value, dict) else value
    return kept


class Source(Section):
    """Where the nightly run reads one kind of record: a file, or a query."""

    path: str | None = None
    query: str | None = None
    # The environment variable with another database's URL. The config is stored, so it holds no password.
    url_variable: str | None = None
    # Remove the rows that the source no longer has. Unset, it is true for all but
    # terms, students and activity.
    replace: bool | None = None
    timeout_seconds: int = Field(1800, ge=1, le=86_400)
