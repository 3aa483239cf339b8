"""Finds the columns that each kind of record needs, such as a term's start or a course's grade."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from scorer.config.spelling import header_key, suggestion, value_key
from scorer.errors import ScorerError
from scorer.records.drafting import hints
from scorer.records.drafting.columns import SAMPLE, holds_dates
from scorer.records.drafting.hints import Hint
from scorer.records.drafting.request import header_named
from scorer.records.loading.categories import YES_NO
from scorer.records.loading.keys import undress
from scorer.records.loading.numbers import readings
from scorer.records.loading.sheet import Cells, Sheet


def dates(cells: Cells) -> bool:
    return holds_dates(cells, expected=True)


def no_dates(cells: Cells) -> bool:
    return not holds_dates(cells)


def numbers(cells: Cells) -> bool:
    sample = cells.dictionary[:SAMPLE].to_pylist()
    return 2 * sum(bool(readings(text)) for text in sample) >= len(sample)


def answers(cells: Cells) -> bool:
    return all(value_key(text) in YES_NO for text in cells.dictionary[:SAMPLE].to_pylist())


@dataclass(frozen=True)
class HeaderHint:
    """How to find one setting's column."""

    # The words of each hint, the surest first.
    words: tuple[str, ...]
    holds: Callable[[Cells], bool] = no_dates
    needed: bool = True
    # Words that make it another column, such as "earned" among credits.
    unless: str = ""

    def candidates(self, sheet: Sheet) -> Iterator[str]:
        names = [name for name in sheet.columns if not (self.unless and Hint(self.unless)(name))]
        for hint in map(Hint, self.words):
            yield from (
                name for name in sorted(filter(hint, names), key=len) if self.holds(sheet.columns[name])
            )


COURSE = (
    "(course|crse|module|class)_(code|id|nbr) code_module crn org_unit_id",
    "course crse module class disciplina asignatura materia modul* kurs* cours insegnamento vak przedmiot",
    "unit subject",
)
NOT_COURSE = "credit* grade* hours type name_of_teacher"
MARK = "mark result resultado nota note voto calificaci* cijfer ocena betyg conceito menção score"
# In the order in which they are looked for. No column serves two settings.
HEADERS: dict[str, dict[str, HeaderHint]] = {
    "terms": {
        "starts_on": HeaderHint(("start* begin* opens in[ií]cio inizio début *beginn anfang von",), dates),
        "results_on": HeaderHint(
            ("result* grade* mark*", "end* finish* closes fim fin fine término *ende eind* bis"), dates
        ),
        "required": HeaderHint(
            ("required regular main compulsory mandatory primary",), answers, needed=False, unless="not non"
        ),
    },
    "students": {},
    "enrolments": {
        "registered_on": HeaderHint(
            ("regist* reg rgtr", "enrol* enrl matr[ií]cula inscri*"),
            dates,
            False,
            "de_regist* un_regist* end",
        ),
    },
    "courses": {
        "dropped_on": HeaderHint(
            ("drop* withdr* un_regist* de_regist* un_enrol*",), dates, False, "deadline"
        ),
        "added_on": HeaderHint(("add added", "regist* enrol*"), dates, False, "deadline"),
        "credits": HeaderHint(
            (
                "attempt*_(credit*|hours|units) (credit*|hours|units)_attempt* unt_taken",
                "credit* ects cfu",
                "hours units attempted lp leistungspunkte studiepunten horas carga_horária",
            ),
            numbers,
            unless="earned passed awarded completed bill*",
        ),
        "grade": HeaderHint(
            ("final_(grade|mark|result) grade_off*", "grade grde", MARK),
            unless="mid* points basis mode scheme",
        ),
        "course": HeaderHint(COURSE, unless=NOT_COURSE),
    },
    "outcomes": {
        "known_on": HeaderHint(
            ("known*", "confer* grad* award* effective", "date dt on data datum fecha"), dates, needed=False
        ),
    },
    "advisers": {"adviser": HeaderHint(("advis[eo]r* advr tutor* counsel* mentor*",))},
    "activity": {
        "occurred_on": HeaderHint(
            ("occurr* time_stamp time_created *accessed", "date day time when data datum fecha"), bool
        ),
        "amount": HeaderHint(("amount *click* count views hits", "minutes duration total"), numbers, False),
        "kind": HeaderHint(("kind (activity|event)_type", "type action", "event* activity component source")),
        "course": HeaderHint(COURSE[:2], needed=False, unless=NOT_COURSE),
    },
    "coursework": {
        "due_on": HeaderHint(("due* deadline*",), dates),
        "submitted_on": HeaderHint(("submi* handed* hand_in turned_in",), dates),
        "graded_on": HeaderHint(("graded* marked* grading", "posted* released* returned*"), dates),
        "out_of": HeaderHint(("out_of *possible* max* *max denominator",), numbers, False),
        "weight": HeaderHint(("weight*",), numbers, False),
        "excused": HeaderHint(("excused exempt*",), answers, False),
        "score": HeaderHint(("score numerator", "points grade mark result"), unless="id"),
        "assignment": HeaderHint(
            ("(assignment|assessment|dropbox)_(id|code) id_assessment", "assign* assessment task item quiz"),
            unless="type group",
        ),
        "course": HeaderHint(COURSE, unless=NOT_COURSE),
    },
}
KEYS = {"terms": ["term_code"], "students": ["student_id"], "advisers": ["student_id"]}
SUBJECT, NUMBER = Hint("subject* subj prefix"), Hint("(course|crse|catalog)_(number|numb|num|no|nbr)")


def keys_of(kind: str) -> list[str]:
    return KEYS.get(kind, ["student_id", "term_code"])


def said_layouts(said: Mapping[str, str], sheets: Mapping[str, Sheet]) -> dict[str, dict[str, Any]]:
    """The headers that the user gave, as in {"courses.grade": "Ocena"}, by kind and setting."""
    layouts: dict[str, dict[str, Any]] = {kind: {} for kind in sheets}
    valid = [f"{kind}.{setting}" for kind in sheets for setting in (*keys_of(kind), *HEADERS[kind])]
    valid += ["outcomes.kind"] if "outcomes" in sheets else []
    for place, header in said.items():
        if place not in valid:
            raise ScorerError(
                f'--header: the files that were given have no "{place}". {suggestion(place, valid)}'
            )
        kind, setting = place.split(".")
        layouts[kind][setting] = header_named(header, sheets[kind].columns, "--header")
    return layouts


def find_headers(
    kind: str, sheet: Sheet, layout: dict[str, Any], main: Sheet, keys: Mapping[str, str]
) -> None:
    """Completes a layout. `keys` has the headers of the id and the term in `main`."""
    for setting in keys_of(kind):
        if name := layout.get(setting) or find_key(sheet, setting, keys[setting], main):
            layout[setting] = name
        elif (kind, setting) != ("activity", "term_code"):
            raise ScorerError(
                f'{sheet.origin} has no column "{keys[setting]}", nor one with its values in {main.origin}.'
            )
    parts = [next(filter(hint, sheet.columns), None) for hint in (SUBJECT, NUMBER)]
    if "course" in HEADERS[kind] and all(parts):
        layout.setdefault("course", parts)
    for setting, header in HEADERS[kind].items():
        # A load reads a column that has the setting's own name in any case.
        exact = [name for name in sheet.columns if header_key(name) == header_key(setting)]
        free = (name for name in (*exact, *header.candidates(sheet)) if name not in layout.values())
        if name := layout.get(setting) or next(free, None):
            layout[setting] = name
        elif header.needed:
            others = ", ".join(f'"{name}"' for name in sheet.columns if name not in layout.values())
            raise ScorerError(
                f'No column of {sheet.origin} looks like "{setting}". Name it with --header '
                f"{kind}.{setting}=COLUMN, or add it to the file. Its other columns are: {others or 'none'}."
            )


def find_key(sheet: Sheet, setting: str, header: str, main: Sheet) -> str | None:
    """The column with the same header as in `main`, else the one that holds most of the same values."""
    for wanted in (header, setting):
        if same := [name for name in sheet.columns if header_key(name) == header_key(wanted)]:
            return same[0]
    values = codes_in(main.columns[header])
    shared = {
        name: len(values & codes_in(cells))
        for name, cells in sheet.columns.items()
        if not hints.is_measure(name)
    }
    return max(shared, key=shared.__getitem__) if any(shared.values()) else None


def codes_in(cells: Cells) -> set[str | None]:
    return {undress(code.casefold()) for code in cells.dictionary.to_pylist()}
