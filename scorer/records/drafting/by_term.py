"""Drafts the config of term-by-term files."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from scorer.config.spelling import header_key
from scorer.config.target import TERM_END, TERM_START
from scorer.errors import ScorerError
from scorer.records.drafting import hints
from scorer.records.drafting.calendar import USUAL_HORIZON, draft_calendar
from scorer.records.drafting.codes import check_meanings, draft_grades, draft_outcome_kinds
from scorer.records.drafting.columns import Guess, guess_columns, leave_out_endings, student_settings
from scorer.records.drafting.draft import Draft
from scorer.records.drafting.layouts import find_headers, said_layouts
from scorer.records.drafting.request import Request
from scorer.records.loading.keys import read_code
from scorer.records.loading.layouts import KINDS
from scorer.records.loading.sheet import Sheet

ROLLUPS = {
    "courses": "courses taken",
    "credits_attempted": "credits attempted",
    "credits_earned": "credits earned",
    "gpa": "term GPA",
    "failed": "courses failed",
    "withdrawn": "courses withdrawn from",
    "incomplete": "courses incomplete",
}
NO_CALENDAR = "First load a calendar as terms, with the columns term_code, starts_on, results_on, required."
NO_OUTCOMES = (
    "Load awards as outcomes (student_id, term_code, kind), or graduates cannot be told from dropouts. "
    "If your college gives no awards, say so with --no-awards."
)


def draft_by_term(request: Request, student_id: str, term: str) -> Draft:
    """`student_id` and `term` are headers of the enrolments, or else the courses. Others are found."""
    files = request.records
    main = "enrolments" if "enrolments" in files else "courses"
    sheets = {
        kind: request.read(records, kind, [student_id, term] if kind == main else [])
        for kind, records in files.items()
    }
    request.check_columns(sheets[kind] for kind in ("students", "enrolments") if kind in sheets)
    layouts = said_layouts(request.headers, sheets)
    for kind, sheet in sheets.items():
        find_headers(kind, sheet, layouts[kind], sheets[main], {"student_id": student_id, "term_code": term})
    for kind in {"terms", main} & sheets.keys():
        read_code(sheets[kind], layouts[kind]["term_code"])
        sheets[kind].raise_faults()

    # With no file of their own, the students are those of the enrolments.
    files.setdefault("students", files[main])
    layouts.setdefault("students", {"student_id": student_id})
    target: dict[str, Any] = {"kind": "persistence", "horizon": USUAL_HORIZON}
    draft = Draft({"target": target, "records": request.reading}, [])
    draft.files = {kind: files[kind] for kind in KINDS if kind in files}
    enrolled = pd.DataFrame({name: sheets[main].columns[name].to_pandas() for name in (student_id, term)})
    draft_columns(draft, sheets, layouts, enrolled[student_id].nunique(), request)

    notes = [NO_CALENDAR]
    if "terms" in sheets:
        students = enrolled.groupby(term, observed=True)[student_id].nunique()
        target["horizon"], notes = draft_calendar(sheets["terms"], layouts["terms"], students)
    draft.notes += [
        f"The model will learn who is not enrolled a year on, taken as {target['horizon']} required "
        f"term{'s' * (target['horizon'] > 1)} (target.horizon).",
        *notes,
    ]
    if request.no_awards:
        target["awards"] = False
    elif "outcomes" not in sheets:
        draft.notes.append(NO_OUTCOMES)
    draft_codes(draft, sheets, layouts, request)
    for kind in draft.files:
        draft.sections |= with_maps(f"records.{kind}", layouts[kind])
    return draft


def with_maps(name: str, layout: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """A layout's section, and one for each of its maps, so that each code has a line of its own."""
    maps = {f"{name}.{setting}": value for setting, value in layout.items() if isinstance(value, dict)}
    return {name: {setting: value for setting, value in layout.items() if not isinstance(value, dict)}} | maps


def draft_columns(
    draft: Draft,
    sheets: Mapping[str, Sheet],
    layouts: dict[str, dict[str, Any]],
    students: int,
    request: Request,
) -> None:
    for kind in ("enrolments", "students"):
        if kind in sheets:
            guesses = guess_columns(sheets[kind], kind, list(layouts[kind].values()), students, request)
            if kind == "students":
                about_students, draft.sections["contact"] = student_settings(guesses)
                layouts[kind] |= about_students
            draft.guesses += timed(guesses, {header_key(each.name) for each in draft.kept})
    if "courses" in sheets:
        draft.guesses += rollups({header_key(guess.name) for guess in draft.kept})


def draft_codes(
    draft: Draft, sheets: Mapping[str, Sheet], layouts: dict[str, dict[str, Any]], request: Request
) -> None:
    outcomes, courses = layouts.get("outcomes", {}), layouts.get("courses", {})
    if "outcomes" in sheets:
        draft.notes += draft_outcome_kinds(sheets["outcomes"], outcomes, request)
    elif request.outcome_kind:
        raise ScorerError("--outcome-kind is for the file of --outcomes, and none was given.")
    if "courses" in sheets:
        courses["grades"], notes = draft_grades(sheets["courses"], courses, request)
        draft.notes += notes
    if request.pass_mark is not None and "pass_mark" not in courses:
        raise ScorerError("--pass-mark is for marks in the file of --courses, and there are none.")
    check_meanings(request, outcomes.get("kinds", {}), courses.get("grades", {}))


def timed(guesses: list[Guess], taken: Collection[str]) -> list[Guess]:
    """Whatever is not plainly known when a term starts waits for its results."""
    leave_out_endings(guess for guess in guesses if guess.record == "students")
    for guess in guesses:
        if not guess.left_out and header_key(guess.name) in taken:
            guess.left_out = "the enrolments have it too, term by term"
        elif guess.record == "enrolments":
            early = guess.kind == "category" and hints.KNOWN_AT_TERM_START(guess.title)
            early = early and not (hints.MEASURE(guess.title) and "time" not in hints.words(guess.title))
            guess.settings["known"] = TERM_START if early or guess.settings.get("protected") else TERM_END
        elif guess.may_be_input and not guess.said and is_from_after_entry(guess.title):
            guess.left_out = "looks like a value from after entry, which belongs on the enrolments"
    return guesses


def is_from_after_entry(name: str) -> bool:
    return not hints.BEFORE_ENTRY(name) and bool(hints.RUNNING_TOTAL(name) or hints.period_of(name))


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
