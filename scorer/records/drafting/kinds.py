"""Guesses one column's kind, branch and protection from its header and values."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorer.records.drafting import hints
from scorer.records.loading import dates
from scorer.records.loading.attributes import NO_NUMBER, NO_VALUE
from scorer.records.loading.categories import one_spelling, without_markers
from scorer.records.loading.numbers import NumberColumn, read_numbers
from scorer.records.loading.sheet import Cells, Sheet

SAMPLE = 200
MAX_MARKERS = 5
MAX_CATEGORIES = 500
FEW = 12
LONG_NUMBER = 100_000
SENTINELS = (-9999, -999, -99, -9, -1, 999, 9999)
PERSONAL_VALUE = (
    r"^\d{3}[- ]\d\d[- ]\d{4}$|^\S+@\S+\.\S+$|^\+?\(?\d{1,3}\)?[-. ]\d{3}[-. ]\d{3,4}([-. ]\d{3,4})?$"
)


@dataclass
class Guess:
    name: str
    record: str
    # Numbers or a categorical.
    values: pd.Series
    # What goes under the column in the config.
    settings: dict[str, Any] = field(default_factory=dict)
    # Why it is not in the config, if it is not.
    left_out: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return str(self.settings["kind"])

    @property
    def is_input(self) -> bool:
        return not self.left_out and not self.settings.get("protected")


def guess_column(sheet: Sheet, name: str, record: str, protected: bool, students: int) -> Guess:
    """`protected` is true where the user said so, and such a column is kept whatever it looks like."""
    cells = without_markers(sheet.columns[name], NO_VALUE)
    guess = Guess(name, record, cells.to_pandas(), {"kind": "category"})
    if record == "enrolments":
        guess.settings = {"record": record} | guess.settings
    guess.left_out = None if protected else personal(name, cells, students) or unusable(cells)
    if not guess.left_out:
        guess_kind(guess, sheet, cells)
        guess.left_out = None if protected else too_distinct(guess, students)
    guess.settings["branch"] = next(
        (branch for branch, hint in hints.BRANCHES.items() if hint(name)), "other"
    )
    if protected or (hints.PROTECTED(name) and not hints.FAMILY(name)):
        guess.settings |= {"branch": "demographic", "protected": True}
        if guess.kind == "number" and (thirds := guess.values.quantile([1 / 3, 2 / 3]).dropna()).size:
            starts = sorted({int(np.floor(value)) + 1 for value in thirds})
            guess.settings["groups"] = starts if guess.values.max() > FEW else sorted(set(thirds.round(2)))
    elif guess.settings["branch"] in ("family", "personal"):
        guess.settings["reason"] = False
    return guess


def share(marks: pa.Array) -> float:
    return marks.true_count / max(len(marks), 1)


def personal(name: str, cells: Cells, students: int) -> str | None:
    distinct = len(cells.dictionary)
    filled = len(cells) - cells.null_count
    varied = distinct > min(FEW, students // 2) and 5 * distinct > min(students, filled)
    if hints.SECRET(name) or share(pc.match_substring_regex(cells.dictionary, PERSONAL_VALUE)) > 0.3:
        return "identifies a person"
    if hints.BIRTH_DATE(name):
        return "a date of birth; give the age at entry instead"
    if varied and (
        hints.NAME(name) or hints.CONTACT(name) or (hints.IDENTIFIER(name) and not is_measure(name))
    ):
        return "a name, an id or a contact detail"
    if hints.PLACE(name) and not hints.MEASURE(name) and distinct > FEW:
        return "a place, which can stand in for protected columns"
    return None


def unusable(cells: Cells) -> str | None:
    sample = cells.dictionary[:SAMPLE].to_pylist()
    if not sample:
        return "empty"
    if len(sample) == 1 and not cells.null_count:
        return "the same in every row"
    dated = [
        bool(dates.readings(text)) and (len(text) == 8 or not text.replace(".", "", 1).isdigit())
        for text in sample
    ]
    return "a date; give a number of days instead" if np.mean(dated) > 0.8 else None


def is_measure(name: str) -> bool:
    """The last hint decides: "Course grade" is a measure, and "Grade code" is not."""
    return hints.MEASURE.position(name) > hints.CODE.position(name)


def guess_kind(guess: Guess, sheet: Sheet, cells: Cells) -> None:
    filled = without_markers(cells, NO_NUMBER)
    markers = NumberColumn(filled).other_values()
    numeric = without_markers(filled, markers) if len(markers) <= MAX_MARKERS else filled[:0]
    count = len(numeric) - numeric.null_count
    if count and 2 * count >= len(filled) - filled.null_count and len(numeric.dictionary) > 2 * len(markers):
        trial = Sheet(sheet.origin, {}, sheet.lines, decimal=sheet.decimal)
        numbers = read_numbers(trial, {guess.name: numeric}, ".")[guess.name].to_pandas()
        if not is_code(guess.name, numeric, numbers):
            known = numbers[~numbers.isin(SENTINELS)]
            markers += [str(each) for each in SENTINELS if is_sentinel(each, numbers, known)]
            guess.values = numbers.mask(numbers.isin([each for each in SENTINELS if str(each) in markers]))
            guess.settings["kind"] = "number"
            if markers:
                guess.settings["unknown"] = markers
            return
        if len(numeric.dictionary) > 2:
            guess.notes.append("numbers that look like codes")
    spaces = pc.count_substring(cells.dictionary, " ").to_numpy()
    if len(spaces) > FEW and spaces.mean() >= 4 and 5 * len(spaces) > len(cells) - cells.null_count:
        guess.settings["kind"] = "text"
    else:
        guess.values = one_spelling(cells, ()).to_pandas()


def is_sentinel(value: int, numbers: pd.Series, others: pd.Series) -> bool:
    """Such as -1 among marks that start far above it, or 999 among ages."""
    if not (numbers == value).any() or others.empty:
        return False
    if value > 0:
        return bool(others.max() < value / 5)
    return bool(others.min() >= 0 and (value <= -9 or others.max() > 2 * FEW))


def is_code(name: str, cells: Cells, numbers: pd.Series) -> bool:
    distinct = np.unique(numbers.dropna())
    if pc.any(pc.match_substring_regex(cells.dictionary, r"^0\d")).as_py() and not is_measure(name):
        return True
    if (distinct != distinct.round()).any():
        # Such as a programme's CIP code, 52.0201.
        return hints.CODE(name) and not is_measure(name) and 2 * len(distinct) < numbers.count()
    if is_measure(name):
        return False
    if hints.CODE(name) or hints.IDENTIFIER(name) or len(distinct) <= 2:
        return True
    # Codes are few, much repeated, and scattered over their range.
    steps = np.diff(distinct).astype(np.int64)
    scattered = steps.sum() / np.gcd.reduce(steps) > 10 * len(distinct)
    return bool(scattered and 20 * len(distinct) < numbers.count() and distinct.min() > 0)


def too_distinct(guess: Guess, students: int) -> str | None:
    values = guess.values.dropna()
    distinct = values.nunique()
    if guess.kind == "text":
        if not hints.WRITTEN_BY_STUDENT(guess.name):
            return "free text, which may be written after the outcome"
    elif guess.kind == "category":
        if distinct > MAX_CATEGORIES or (distinct > 2 * FEW and 2 * distinct > len(values)):
            return "too many different values, as an id or a name has"
    elif distinct > FEW and (values == values.round()).all() and not is_measure(guess.name):
        # Where few students have a value, small numbers can all differ by chance.
        holders = min(students, len(values)) if values.median() >= LONG_NUMBER else students
        if distinct >= 0.98 * holders:
            return "a different whole number for each student, as an id is"
    return None
