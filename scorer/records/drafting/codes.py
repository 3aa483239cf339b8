"""Guesses what an institution's grades and outcome codes mean."""

import re
from typing import Any

from scorer.config.spelling import value_key
from scorer.errors import ScorerError
from scorer.records.drafting.hints import Hint
from scorer.records.loading.attributes import NO_VALUE
from scorer.records.loading.categories import without_markers
from scorer.records.loading.numbers import readings
from scorer.records.loading.sheet import Sheet

MAX_CODES = 60
OUTCOME_KINDS = {
    "excluded": Hint("exclu* deceased death died military service"),
    "transfer": Hint("transfer*"),
    "withdrawn": Hint("withdr* drop* left dismiss* expel* quit"),
    "award": Hint(
        "award* graduat* degree* complet* conferr* bachelor* associate* master* certificate* diploma* b_a "
        "b_s* a_a a_s"
    ),
}
DENIAL = Hint("no not non never without fail*")
LETTER_POINTS = {"a": 4, "b": 3, "c": 2, "d": 1}
OTHER_GRADES = {
    "failed": ("u", "np", "nc", "fail", "failed"),
    "passed": ("p", "s", "cr", "pass", "passed"),
    "withdrawn": ("w", "wd", "wp", "wf", "withdrawn"),
    "incomplete": ("i", "inc", "ip", "incomplete"),
    "audit": ("au", "aud", "audit"),
}
# The top of each usual scale of marks, and its usual pass mark.
PASS_MARKS = {4.5: 1, 10: 5, 20: 10, 100: 50}


def spellings(sheet: Sheet, name: str) -> list[str]:
    values = without_markers(sheet.columns[name], NO_VALUE).dictionary.to_pylist()
    return sorted({value_key(value): value for value in values}.values())


def outcome_kind(code: str) -> str | None:
    kind = next((kind for kind, hint in OUTCOME_KINDS.items() if hint(code)), None)
    # "Did not complete" has an award's word in it.
    return None if kind == "award" and DENIAL(code) else kind


def draft_outcome_kinds(sheet: Sheet, layout: dict[str, Any]) -> list[str]:
    """Completes the layout, and returns what to check. A wrong kind is a wrong label, so none is made up."""
    if "kind" not in layout:
        layout["default_kind"] = "award"
        return [f"{sheet.origin} has no column for the kind of outcome, so every row is taken as an award."]
    codes = [code for code in spellings(sheet, layout["kind"]) if value_key(code) not in OUTCOME_KINDS]
    if known := {code: kind for code in codes if (kind := outcome_kind(code))}:
        layout["kinds"] = known
    if unknown := [code for code in codes if code not in known]:
        listed = ", ".join(unknown[:MAX_CODES])
        return [f"Before loading outcomes, say in records.outcomes.kinds what these mean: {listed}."]
    return []


def meaning(grade: str) -> dict[str, Any] | None:
    key = value_key(grade)
    if letter := re.fullmatch(r"([a-d])([-+]?)", key):
        points = LETTER_POINTS[letter[1]] + {"+": 0.3, "-": -0.3, "": 0}[letter[2]]
        return {"result": "passed", "points": min(4.0, round(float(points), 1))}
    if key == "f":
        return {"result": "failed", "points": 0.0}
    return next(({"result": result} for result, keys in OTHER_GRADES.items() if key in keys), None)


def draft_grades(sheet: Sheet, layout: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The grade map, and what to check. For marks, it also sets the layout's pass mark."""
    grades = spellings(sheet, layout["grade"])
    marks = [min(found.values()) for found in map(readings, grades) if found]
    letters = [grade for grade in grades if not readings(grade)]
    if not grades or len(letters) > MAX_CODES:
        raise ScorerError(
            f'"{layout["grade"]}" in {sheet.origin} does not hold grades. Head their column "grade".'
        )
    notes = ["Check records.courses.grades against your own regulations."] if letters else []
    if marks:
        layout["pass_mark"] = next(
            (mark for top, mark in PASS_MARKS.items() if max(marks) <= top), max(marks) / 2
        )
        notes.append(
            f"A course is taken as passed with a mark of {layout['pass_mark']:g} or more: check pass_mark."
        )
    if unknown := [grade for grade in letters if not meaning(grade)]:
        notes.append(f"These grades were not recognised, and count as incomplete: {', '.join(unknown)}.")
    return {grade: meaning(grade) or {"result": "incomplete"} for grade in letters}, notes
