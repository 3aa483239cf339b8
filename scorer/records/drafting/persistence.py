"""Drafts the config of term-by-term files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from scorer.config.records import Layouts
from scorer.config.spelling import header_key
from scorer.config.target import TERM_END, TERM_START
from scorer.errors import ScorerError
from scorer.records.drafting import hints
from scorer.records.drafting.codes import draft_grades, draft_outcome_kinds
from scorer.records.drafting.draft import (
    Draft,
    check_protected,
    guess_columns,
    leave_out_endings,
    read_whole,
    take_name,
)
from scorer.records.drafting.hints import Hint
from scorer.records.drafting.kinds import Guess
from scorer.records.loading.sheet import Sheet

# For each setting of a layout, the hints that find its header, the surest first.
HEADERS = {
    "starts_on": [Hint("start* begin* opens")],
    "results_on": [Hint("result* grade* mark*"), Hint("end* finish* closes")],
    "required": [Hint("required regular main compulsory mandatory primary")],
    "kind": [Hint("kind outcome"), Hint("type status event reason")],
    "known_on": [Hint("known*"), Hint("date on")],
    "course": [Hint("course_(code|id) crn module_(code|id)"), Hint("course module unit class")],
    "credits": [Hint("attempt*"), Hint("credit* ects hours units")],
    "grade": [Hint("final_grade"), Hint("grade mark result")],
}
ROLLUPS = {
    "courses": "courses taken",
    "credits_attempted": "credits attempted",
    "credits_earned": "credits earned",
    "gpa": "term GPA",
    "failed": "courses failed",
    "withdrawn": "courses withdrawn from",
    "incomplete": "courses incomplete",
}
SUBJECT, NUMBER = Hint("subject* subj prefix"), Hint("(course|crse|catalog)_(number|numb|num|no|nbr)")


@dataclass(frozen=True)
class TermFiles:
    terms: Path | None = None
    students: Path | None = None
    enrolments: Path | None = None
    courses: Path | None = None
    outcomes: Path | None = None


def draft_persistence(
    files: TermFiles,
    student_id: str,
    term: str,
    protected: Sequence[str] = (),
    reading: Layouts | None = None,
) -> Draft:
    """`student_id` and `term` are headers of the enrolments, or else the courses. Others are found."""
    reading = reading or Layouts()
    main = "enrolments" if files.enrolments else "courses"
    paths = {kind: path for kind, path in vars(files).items() if path}
    sheets = {
        kind: read_whole(path, [student_id, term] if kind == main else [], reading.encoding)
        for kind, path in paths.items()
    }
    check_protected(protected, [sheets[kind] for kind in ("students", "enrolments") if kind in sheets])
    # With no file of their own, the students are those of the enrolments.
    layouts: dict[str, dict[str, Any]] = {"students": {"student_id": student_id}}
    for kind, sheet in sheets.items():
        wanted = {"terms": {"term_code": term}, "students": {"student_id": student_id}}
        keys = wanted.get(kind, {"student_id": student_id, "term_code": term})
        layouts[kind] = {setting: find_key(sheet, header, sheets[main]) for setting, header in keys.items()}

    draft = Draft({"target": {"kind": "persistence", "horizon": 2}}, [])
    draft.files = {kind: paths.get(kind, paths[main]) for kind in vars(files) if kind in (*paths, "students")}
    students = len(sheets[main].columns[student_id].dictionary)
    for kind in ("enrolments", "students"):
        if kind in sheets:
            keys_of_kind = list(layouts[kind].values())
            guesses = guess_columns(sheets[kind], kind, keys_of_kind, protected, students, reading.decimal)
            layouts[kind] |= take_name(guesses) if kind == "students" else {}
            draft.guesses += timed(guesses, {header_key(each.name) for each in draft.kept})
    draft.notes.append(
        "horizon = 2 asks whether a student is enrolled two required terms on. With three a year, set 3."
    )
    draft_other_layouts(draft, sheets, layouts)
    draft.sections["records"] = reading.model_dump(exclude_defaults=True)
    draft.sections |= {f"records.{kind}": layout for kind, layout in layouts.items()}
    return draft


def find_key(sheet: Sheet, header: str, main: Sheet) -> str:
    """The column with this header, else the one that holds most of the same values."""
    same = [name for name in sheet.columns if header_key(name) == header_key(header)]
    values = set(main.columns[header].dictionary.to_pylist())
    shared = {
        name: len(values.intersection(cells.dictionary.to_pylist())) for name, cells in sheet.columns.items()
    }
    if not same and not max(shared.values()):
        raise ScorerError(
            f'{sheet.origin} has no column "{header}", nor one with its values in {main.origin}.'
        )
    return same[0] if same else max(shared, key=shared.__getitem__)


def find_headers(sheet: Sheet, layout: dict[str, Any], settings: Sequence[str], needed: bool = True) -> None:
    for setting in settings:
        free = [name for name in sheet.columns if name not in layout.values()]
        found = [name for hint in HEADERS[setting] for name in sorted(filter(hint, free), key=len)]
        if found:
            layout[setting] = found[0]
        elif needed:
            raise ScorerError(f'No column of {sheet.origin} looks like "{setting}". Give it that header.')


def timed(guesses: list[Guess], taken: Collection[str]) -> list[Guess]:
    """Whatever is not plainly known when a term starts waits for its results."""
    leave_out_endings(guess for guess in guesses if guess.record == "students")
    for guess in guesses:
        if not guess.left_out and header_key(guess.name) in taken:
            guess.left_out = "the enrolments have it too, term by term"
        elif guess.record == "enrolments":
            early = guess.kind == "category" and hints.KNOWN_AT_TERM_START(guess.name)
            early = early and not (hints.MEASURE(guess.name) and "time" not in hints.words(guess.name))
            guess.settings["known"] = TERM_START if early or guess.settings.get("protected") else TERM_END
        elif guess.is_input and is_from_after_entry(guess.name):
            guess.left_out = "looks like a value from after entry, which belongs on the enrolments"
    return guesses


def is_from_after_entry(name: str) -> bool:
    return not hints.BEFORE_ENTRY(name) and bool(hints.RUNNING_TOTAL(name) or hints.period_of(name))


def draft_other_layouts(draft: Draft, sheets: dict[str, Sheet], layouts: dict[str, dict[str, Any]]) -> None:
    if "terms" in sheets:
        find_headers(sheets["terms"], layouts["terms"], ["starts_on", "results_on", "required"])
    else:
        draft.notes.append(
            "First load a calendar as terms, with the columns term_code, starts_on, results_on, required."
        )
    if "outcomes" in sheets:
        sheet, layout = sheets["outcomes"], layouts["outcomes"]
        find_headers(sheet, layout, ["known_on", "kind"], needed=False)
        draft.notes += draft_outcome_kinds(sheet, layout)
    else:
        draft.notes.append(
            "Load awards as outcomes (student_id, term_code, kind), or graduates will count as dropouts."
        )
    if "courses" in sheets:
        sheet, layout = sheets["courses"], layouts["courses"]
        find_headers(sheet, layout, ["credits", "grade"])
        parts = [next(filter(hint, sheet.columns), None) for hint in (SUBJECT, NUMBER)]
        if all(parts):
            layout["course"] = parts
        else:
            find_headers(sheet, layout, ["course"])
        layouts["courses.grades"], notes = draft_grades(sheet, layout)
        draft.notes += notes
        draft.guesses += rollups({header_key(guess.name) for guess in draft.kept})


def rollups(taken: Collection[str]) -> list[Guess]:
    """All wait for the term's end, since course rows are often dropped or added after its start."""
    return [
        Guess(
            f"{label} (rolled up)" if header_key(label) in taken else label,
            "enrolments",
            pd.Series(),
            {
                "record": "enrolments",
                "kind": "number",
                "branch": "academic",
                "known": TERM_END,
                "rollup": rollup,
            },
        )
        for rollup, label in ROLLUPS.items()
    ]
