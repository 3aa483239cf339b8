"""Drafts what a college's grades and outcome codes mean.

A wrong meaning turns a label or a mark upside down, so whatever is not certain becomes a question.
"""

import re
from collections.abc import Collection, Mapping
from pathlib import PurePath
from typing import Any, get_args

import pandas as pd

from scorer.config.records import UNANSWERED, Grade, OutcomeKind
from scorer.config.spelling import suggestion, value_key
from scorer.errors import ScorerError
from scorer.records.drafting import hints
from scorer.records.drafting.columns import MAX_CATEGORIES, holds_dates
from scorer.records.drafting.hints import Hint
from scorer.records.drafting.request import Request
from scorer.records.loading.attributes import NO_VALUE
from scorer.records.loading.categories import without_markers
from scorer.records.loading.courses import NOT_YET_GRADED, PLAIN_GRADES
from scorer.records.loading.numbers import readings
from scorer.records.loading.sheet import Sheet

MAX_CODES = 60
OUTCOME_KINDS: tuple[str, ...] = get_args(OutcomeKind)
RESULTS: tuple[str, ...] = get_args(Grade.model_fields["result"].annotation)


def spellings(sheet: Sheet, name: str) -> list[str]:
    """A column's distinct values, whatever their letter case."""
    values = without_markers(sheet.columns[name], NO_VALUE).dictionary.to_pylist()
    return sorted({value_key(value): value for value in values}.values())


def said_meanings(request: Request, allowed: Collection[str]) -> dict[str, str]:
    pairs = ((value_key(str(code)), value_key(meaning)) for code, meaning in request.means.items())
    return {code: meaning for code, meaning in pairs if meaning in allowed}


def check_meanings(request: Request, outcomes: Mapping[str, str], grades: Mapping[str, Any]) -> None:
    """Refuses a `means` that was not used for a drafted outcome code or grade."""
    for code, meaning in request.means.items():
        fitting = [
            meanings
            for meanings, codes in ((OUTCOME_KINDS, outcomes), (RESULTS, grades))
            if value_key(str(code)) in map(value_key, codes)
        ]
        if not fitting:
            raise ScorerError(
                f'--means: no grade or outcome is "{code}". {suggestion(str(code), [*outcomes, *grades])}'
            )
        if not any(value_key(meaning) in meanings for meanings in fitting):
            raise ScorerError(f'--means: "{code}" can mean {", ".join(fitting[0])}, and not "{meaning}".')


# ---- Outcomes ----

AWARD = Hint(
    "awarded award graduated graduation graduate completed completion conferred degree bachelor* associate* "
    "master* doctor* certificate* diploma* b_a b_s b_sc b_eng a_a a_s a_a_s m_a m_sc ph_d"
)
OUTCOME_WORDS = {
    "excluded": Hint("deceased death died military_(service|duty|deployment|leave)"),
    "transfer": Hint("transfer transferred"),
    "withdrawn": Hint("withdr* drop_out dropped left dismiss* expel* quit"),
    "award": AWARD,
}
# "Did not complete", "Degree sought" and "Internal transfer" have an outcome's word, and are none.
QUALIFIED = Hint(
    "no not non never without fail* pending sought applied application candidate expected denied revoked "
    "cancel* internal change* transfer*_in (course|programme|program|major)_transfer* temporar* leave_of"
)
KIND_HEADERS = [Hint("kind outcome"), Hint("status event reason degs"), Hint("type")]
ABOUT_AWARDS = Hint("award* degree* degr graduat* grad confer* diploma* completions shrdgmr")
ABOUT_EXITS = OUTCOME_WORDS["withdrawn"] | Hint("leaver* leaving exit* drop* transfers departure* attrition")
# These say what a student studied, and not how it ended.
OF_STUDY = hints.KNOWN_AT_TERM_START | hints.LOAD | Hint("institution* hono* level levl gpa*")


def outcome_kind(code: str) -> str | None:
    """What a code means, if its English words leave no doubt."""
    if value_key(code) in OUTCOME_KINDS:
        return value_key(code)
    kinds = [kind for kind, hint in OUTCOME_WORDS.items() if hint(code)]
    return kinds[0] if len(kinds) == 1 and not QUALIFIED(code) else None


def kind_column(sheet: Sheet, taken: Collection[str]) -> str | None:
    """The column that tells outcomes apart. Any that is not understood could be it."""
    meanings = {
        name: list(map(outcome_kind, spellings(sheet, name)))
        for name, cells in sheet.columns.items()
        if name not in taken and 0 < len(cells.dictionary) <= MAX_CATEGORIES and not holds_dates(cells)
    }
    few = {name: kinds for name, kinds in meanings.items() if len(kinds) <= MAX_CODES}
    exits = [name for name, kinds in meanings.items() if set(kinds) - {None, "award"} and not OF_STUDY(name)]
    headed = [name for hint in KIND_HEADERS for name in few if hint(name)]
    unknown = [
        name for name, kinds in few.items() if None in kinds and not (OF_STUDY(name) or hints.NAME(name))
    ]
    unknown.sort(key=lambda name: (not hints.ENDING(name), len(few[name]) == 1, len(few[name])))
    return next(iter([*(name for name in headed if name in exits), *exits, *headed, *unknown]), None)


def holds_awards(sheet: Sheet) -> bool:
    """Whether a file's name or headers speak of awards alone. A row with no degree may be a leaver's."""
    titles = [PurePath(sheet.origin).name, *sheet.columns]
    gaps = (cells.null_count > len(sheet) / 10 for name, cells in sheet.columns.items() if ABOUT_AWARDS(name))
    return any(map(ABOUT_AWARDS, titles)) and not any(map(ABOUT_EXITS, titles)) and not any(gaps)


def draft_outcome_kinds(sheet: Sheet, layout: dict[str, Any], request: Request) -> list[str]:
    """Completes the layout of the outcomes, and returns what to check."""
    if request.outcome_kind:
        if value_key(request.outcome_kind) not in OUTCOME_KINDS:
            raise ScorerError(f"--outcome-kind should be one of {', '.join(OUTCOME_KINDS)}.")
        layout["default_kind"] = value_key(request.outcome_kind)
        return []
    if name := layout.get("kind") or kind_column(sheet, layout.values()):
        said = said_meanings(request, OUTCOME_KINDS)
        layout["kind"] = name
        layout["kinds"] = {
            code: said.get(value_key(code)) or outcome_kind(code) or UNANSWERED
            for code in spellings(sheet, name)
            if value_key(code) not in OUTCOME_KINDS or value_key(code) in said
        }
        return []
    if not holds_awards(sheet):
        layout["default_kind"] = UNANSWERED
        return []
    layout["default_kind"] = "award"
    return [f"{sheet.origin} is named or headed as a file of awards, so every row is one."]


# ---- Grades ----

LETTER = re.compile(r"([a-d])([-+]?)")
LETTER_POINTS = {"a": 4, "b": 3, "c": 2, "d": 1}
WITH_HONOURS = re.compile(r"30 ?(l|(e |con )?lode|cum laude)")
PLAIN_RESULTS: dict[str, str] = {value_key(code): grade.result for code, grade in PLAIN_GRADES.items()}
PLAIN_RESULTS |= dict.fromkeys(map(value_key, NOT_YET_GRADED), "incomplete")
PLAIN_RESULTS |= dict.fromkeys(
    ["aprovado", "aprobado", "notable", "sobresaliente", "bestanden", "idoneo", "voldoende", "godkänd"],
    "passed",
)
PLAIN_RESULTS |= dict.fromkeys(
    ["reprovado", "reprobado", "suspenso", "nicht bestanden", "non idoneo", "onvoldoende", "underkänd"],
    "failed",
)
# Scales whose letters mean something else elsewhere: D is a distinction in Australia, and SS a fail in Spain.
# Each has the grades that show it, and the result and points of each grade.
SCALES: list[tuple[set[str], dict[str, tuple[str, float | None]]]] = [
    (
        {"ms", "mm"},
        {"ss": ("passed", 5), "ms": ("passed", 4), "mm": ("passed", 3), "mi": ("failed", 2)}
        | {"ii": ("failed", 1), "sr": ("failed", 0), "tr": ("withdrawn", None), "tj": ("withdrawn", None)},
    ),
    (
        {"hd"},
        {"hd": ("passed", 7), "p": ("passed", 4), "f": ("failed", 0), "n": ("failed", 0)}
        | dict.fromkeys(["d", "di", "dn"], ("passed", 6))
        | dict.fromkeys(["c", "cr"], ("passed", 5)),
    ),
]
PASS_MARK = re.compile(r"(>=|<=)?\s*(-?\d+(?:[.,]\d+)?)")
# Scales on which lower is better stop at or below this mark.
TOP_OF_REVERSED_SCALES = 10
# By the top of a scale.
USUAL_PASS_MARKS = {
    4.5: "'>=1' for grade points",
    6: "'<=4' in Germany, '>=3' in Colombia and '>=4' in Switzerland",
    7: "'>=4' in Chile",
    10: "'>=5', '>=5.5' or '>=6'",
    20: "'>=10'",
    33: "'>=18' in Italy",
    100: "'>=40', '>=50' or '>=60'",
}


def grade_meaning(key: str, scale: set[str], has_marks: bool) -> tuple[str | None, float | None]:
    """A grade's result if it is certain, and its points. `scale` has the grades that are used beside it."""
    special = next((meanings for signs, meanings in SCALES if signs <= scale), {})
    if key in special:
        return special[key]
    if WITH_HONOURS.fullmatch(key):
        return "passed", 30
    if letter := LETTER.fullmatch(key):
        # Among marks, A can mean absent or audit.
        if has_marks or special:
            return None, None
        # The lowest letter in use may be the fail.
        passes = letter[1] in "ab" or any(lower in scale for lower in "def" if lower > letter[1])
        points = LETTER_POINTS[letter[1]] + {"+": 0.3, "-": -0.3, "": 0}[letter[2]]
        return "passed" if passes else None, min(4.0, round(points, 1))
    if key == "f":
        return "failed", None if has_marks else 0
    if key == "s" and not scale & {"u", "f", "nc"}:
        # It is satisfactory in English, and suspenso in Spanish.
        return None, None
    return PLAIN_RESULTS.get(key), None


def draft_grades(sheet: Sheet, layout: dict[str, Any], request: Request) -> tuple[dict[str, Any], list[str]]:
    """The grade map, and what to check. For marks, it also sets the layout's pass mark and direction."""
    said = said_meanings(request, RESULTS)
    grades = spellings(sheet, layout["grade"])
    # A mark has no letters, which would otherwise be read as its unit.
    numbers = {grade: readings(grade) for grade in grades if not re.search(r"[^\W\d]", grade)}
    marks = {
        grade: min(each.values()) for grade, each in numbers.items() if each and value_key(grade) not in said
    }
    codes = [grade for grade in grades if grade not in marks]
    if not grades or len(codes) > MAX_CODES:
        raise ScorerError(
            f'"{layout["grade"]}" in {sheet.origin} does not hold grades. '
            "Name their column with --header courses.grade=COLUMN."
        )
    scale = {key.rstrip("+-") for key in map(value_key, codes)}
    meanings: dict[str, dict[str, Any]] = {}
    for code in codes:
        result, points = grade_meaning(value_key(code), scale, bool(marks))
        meanings[code] = {"result": said.get(value_key(code)) or result or UNANSWERED}
        meanings[code] |= {} if points is None else {"points": float(points)}
    given = sheet.columns[layout["grade"]].dictionary_decode().to_pandas().map(marks).dropna()
    return meanings, draft_pass_mark(given, layout, request.pass_mark) if marks else []


def draft_pass_mark(marks: pd.Series, layout: dict[str, Any], said: str | float | None) -> list[str]:
    """Marks alone never tell where a pass starts: 4 is the best in the US, and the worst pass in Germany."""
    low, high = marks.min(), marks.max()
    found = PASS_MARK.fullmatch(str(said).strip())
    if said is not None and not found:
        raise ScorerError("--pass-mark should be such as '>=18', or '<=4' where lower marks are better.")
    layout["pass_mark"] = float(found[2].replace(",", ".")) if found else UNANSWERED
    if found and found[1]:
        layout["lower_is_better"] = found[1] == "<="
    elif high <= TOP_OF_REVERSED_SCALES:
        layout["lower_is_better"] = UNANSWERED
    if UNANSWERED not in layout.values():
        passes = marks.le if layout.get("lower_is_better") else marks.ge
        return [f"By this pass mark, {passes(layout['pass_mark']).mean():.0%} of the marks are passes."]
    usual = next(
        (f" Usual pass marks are {each}." for top, each in USUAL_PASS_MARKS.items() if high <= top), ""
    )
    return [f'The marks in "{layout["grade"]}" run from {low:g} to {high:g}.{usual}']
