"""Guesses what each column is, from its header and values, and whether the model may read it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorer.records.drafting import hints, protected
from scorer.records.drafting.hints import is_measure
from scorer.records.drafting.request import Request
from scorer.records.loading import dates
from scorer.records.loading.attributes import NO_NUMBER, NO_VALUE, number_cells
from scorer.records.loading.categories import one_spelling, without_markers
from scorer.records.loading.numbers import NumberColumn, read_numbers
from scorer.records.loading.sheet import Cells, Sheet

SAMPLE = 200
MAX_MARKERS = 5
MAX_CATEGORIES = 500
FEW = 12
LONGEST_LABEL = 60
# Numbers may be codes for groups of people if they have no more values than this, or one value this often.
FEW_CODES, COMMON_CODE = 30, 0.2
LONG_NUMBER = 100_000
SENTINELS = (-9999, -999, -99, -9, -1, 999, 9999)
PERSONAL_VALUE = (
    r"^\d{3}[- ]\d\d[- ]\d{4}$|^\S+@\S+\.\S+$|^\+?\(?\d{1,3}\)?[-. ]\d{3}[-. ]\d{3,4}([-. ]\d{3,4})?$"
)
CONTACT_VALUES = {"email": r"\S+@\S+\.\S+", "phone": r"\+?[-\d ()./]{6,20}"}


@dataclass
class Guess:
    """What one column seems to be."""

    name: str
    record: str
    # Numbers or a categorical.
    values: pd.Series
    # What goes under the column in the config.
    settings: dict[str, Any] = field(default_factory=dict)
    # What an SPSS, Stata or SAS file says that it is.
    description: str = ""
    # The unit that is written after its numbers.
    unit: str | None = None
    # Whether the user named it as protected or as an input, which overrules what its header suggests.
    said: bool = False
    # Why it is not in the config, if it is not.
    left_out: str | None = None
    # Why it is stored but is no input until the user says so, if that is so.
    doubt: str | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def title(self) -> str:
        """The words to go by: its header, or its description where the header says less."""
        return self.description if self.description and not hints.is_recognised(self.name) else self.name

    @property
    def kind(self) -> str:
        return str(self.settings["kind"])

    @property
    def may_be_input(self) -> bool:
        """Whether it is an input, or would be once the user had confirmed it."""
        return not self.left_out and not self.settings.get("protected")

    @property
    def is_input(self) -> bool:
        return self.may_be_input and not self.doubt


def guess_columns(
    sheet: Sheet, record: str, keys: Collection[str], students: int, request: Request
) -> list[Guess]:
    """Guesses every column but the keys, and refuses the numbers that a load would refuse."""
    guesses = [
        guess_column(sheet, name, record, students, request) for name in sheet.columns if name not in keys
    ]
    numbers = {
        guess.name: number_cells(sheet, guess.name, tuple(guess.settings.get("unknown", ())))
        for guess in guesses
        if guess.kind == "number" and not guess.left_out
    }
    read_numbers(sheet, numbers, request.decimal)
    sheet.raise_faults()
    return guesses


def guess_column(sheet: Sheet, name: str, record: str, students: int, request: Request) -> Guess:
    """A column that the user named is kept whatever it looks like."""
    cells = without_markers(sheet.columns[name], NO_VALUE)
    settings = {"kind": "category"} if record == "students" else {"record": record, "kind": "category"}
    said = request.says("protected", name) or request.says("inputs", name)
    guess = Guess(name, record, cells.to_pandas(), settings, sheet.descriptions.get(name, ""), said=said)
    whole_title = f"{name} {guess.description}"
    guess.left_out = None if said else personal(whole_title, cells, students) or unusable(cells)
    if not guess.left_out:
        guess_kind(guess, sheet, cells)
        guess.left_out = None if said else too_distinct(guess, students)
    if guess.left_out:
        return guess

    branch = next((branch for branch, hint in hints.BRANCHES.items() if hint(guess.title)), "other")
    guess.settings["branch"] = branch
    label = guess.description if 0 < len(guess.description) <= LONGEST_LABEL else name
    label += f" ({guess.unit})" if guess.unit and guess.unit not in hints.words(label).split() else ""
    if label != name:
        guess.settings["label"] = label
    if request.says("protected", name) or (not said and looks_protected(guess)):
        protect(guess)
        return guess
    if branch in ("family", "personal") or (said and protected.by_header(whole_title)):
        guess.settings["reason"] = False
    guess.doubt = None if said else doubt(guess)
    return guess


def student_settings(guesses: list[Guess]) -> tuple[dict[str, Any], dict[str, str]]:
    """What the columns about who a student is add to `[records.students]` and to `[contact]`."""
    layout: dict[str, Any] = take_name(guesses)
    contact = take_contact(guesses)
    identifiers = [
        guess.name
        for guess in guesses
        if guess.left_out
        and (hints.BIRTH_DATE(guess.title) or hints.SECRET(guess.title))
        and "password" not in guess.name.lower()
    ]
    identifiers += [contact["email"]] if "email" in contact else []
    return layout | ({"identifiers": identifiers} if identifiers else {}), contact


def take_name(guesses: list[Guess]) -> dict[str, str]:
    """Moves the student's name out of the guesses, to the setting that shows it on lists."""
    for guess in guesses:
        if hints.WHOLE_NAME.fullmatch(hints.words(guess.name)):
            guesses.remove(guess)
            return {"name": guess.name}
    return {}


def take_contact(guesses: list[Guess]) -> dict[str, str]:
    """Moves the student's own email and phone out of the guesses, to the settings of `[contact]`."""
    contact = {}
    for setting, pattern in CONTACT_VALUES.items():
        for guess in guesses:
            own = guess.left_out and hints.OWN_CONTACT.covers(hints.BANNER_TABLE.sub("", guess.name))
            if own and (setting == "email" or hints.PHONE(guess.name)):
                values = guess.values.dropna().astype(str)
                if values.str.fullmatch(pattern).mean() > 0.5 and 2 * values.nunique() > len(values):
                    contact[setting] = guess.name
                    guesses.remove(guess)
                    break
    return contact


def leave_out_endings(guesses: Iterable[Guess]) -> None:
    """Leaves out the columns whose headers tell of how a student's studies ended."""
    for guess in guesses:
        ending = hints.ENDING(guess.title) and not hints.BEFORE_ENTRY(guess.title)
        if ending and guess.may_be_input and not guess.said:
            guess.left_out = "its name suggests that it is known only with the outcome"


# ---- May the model read it? ----


def looks_protected(guess: Guess) -> bool:
    """Also notes what gave it away."""
    if what := protected.by_header(guess.name) or protected.by_header(guess.description):
        guess.notes.append(f"its header suggests {what}")
    elif guess.kind == "category" and (what := protected.by_values(guess.title, categories(guess))):
        guess.notes.append(f"its values suggest {what}")
    return bool(what)


def protect(guess: Guess) -> None:
    guess.settings |= {"branch": "demographic", "protected": True}
    if guess.kind == "number" and (thirds := guess.values.quantile([1 / 3, 2 / 3]).dropna()).size:
        starts = sorted({int(np.floor(value)) + 1 for value in thirds})
        guess.settings["groups"] = starts if guess.values.max() > FEW else sorted(set(thirds.round(2)))


def categories(guess: Guess) -> list[str]:
    return list(guess.values.dropna().unique())


def doubt(guess: Guess) -> str | None:
    """Why a column could be protected all the same. No list of words covers every language and system."""
    name, values = guess.title, guess.values.dropna()
    if hints.HEALTH(name):
        return "about health"
    if guess.kind == "category":
        if hints.PROGRAMME(name) and values.nunique() > 2:
            return None
        if group := next(filter(protected.names_group, categories(guess)), None):
            return f'has the value "{group}"'
        if protected.could_be_ages(values) and not hints.STUDY_MEASURE(name):
            return "could be bands of age"
        return None if hints.is_recognised(name) else "not recognised"
    if guess.kind == "text" or hints.is_recognised(name) or (hints.STUDY_MEASURE(name) and is_measure(name)):
        return None
    if protected.could_be_ages(values):
        return "not recognised, and could be ages or years of birth"
    shares = values.value_counts(normalize=True)
    whole = (values == values.round()).all()
    # Postcodes, and codes of schools or countries, have one length.
    one_length = values.min() >= 1000 and len(str(int(values.min()))) == len(str(int(values.max())))
    if len(shares) <= FEW_CODES or (whole and (shares.iloc[0] >= COMMON_CODE or one_length)):
        return "not recognised"
    return None


# ---- Is it of any use? ----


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
    if not len(cells.dictionary):
        return "empty"
    if len(cells.dictionary) == 1 and not cells.null_count:
        return "the same in every row"
    return "a date; give a number of days instead" if holds_dates(cells) else None


def holds_dates(cells: Cells, expected: bool = False) -> bool:
    """A spreadsheet's number for a day counts only where dates are expected."""
    dated = [
        bool(dates.possible_days(text))
        and (expected or len(text) == 8 or not text.replace(".", "", 1).isdigit())
        for text in without_markers(cells, NO_NUMBER).dictionary[:SAMPLE].to_pylist()
    ]
    return bool(np.mean(dated) > 0.8) if dated else expected


def too_distinct(guess: Guess, students: int) -> str | None:
    values = guess.values.dropna()
    distinct = values.nunique()
    if guess.kind == "text":
        if not hints.WRITTEN_BY_STUDENT(guess.title):
            return "free text, which may be written after the outcome"
    elif guess.kind == "category":
        if distinct > MAX_CATEGORIES or (distinct > 2 * FEW and 2 * distinct > len(values)):
            return "too many different values, as an id or a name has"
    elif distinct > FEW and (values == values.round()).all() and not (guess.unit or is_measure(guess.title)):
        # Where few students have a value, small numbers can all differ by chance.
        holders = min(students, len(values)) if values.median() >= LONG_NUMBER else students
        if distinct >= 0.98 * holders:
            return "a different whole number for each student, as an id is"
    return None


# ---- Is it a number, a category or text? ----


def guess_kind(guess: Guess, sheet: Sheet, cells: Cells) -> None:
    filled = without_markers(cells, NO_NUMBER)
    parsed = NumberColumn(filled)
    markers = parsed.other_values()
    numeric = without_markers(filled, markers) if len(markers) <= MAX_MARKERS else filled[:0]
    count = len(numeric) - numeric.null_count
    if count and 2 * count >= len(filled) - filled.null_count and len(numeric.dictionary) > 2 * len(markers):
        trial = Sheet(sheet.origin, {}, sheet.lines, decimal=sheet.decimal, typed=sheet.typed)
        numbers = read_numbers(trial, {guess.name: numeric}, ".")[guess.name].to_pandas()
        if parsed.units or not is_code(guess.title, numeric, numbers):
            known = numbers[~numbers.isin(SENTINELS)]
            markers += [str(each) for each in SENTINELS if is_sentinel(each, numbers, known)]
            guess.values = numbers.mask(numbers.isin([each for each in SENTINELS if str(each) in markers]))
            guess.settings["kind"] = "number"
            guess.unit = next(iter(parsed.units), None)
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
    if protected.by_header(name) and not protected.could_be_ages(numbers):
        return True
    # Codes are few, much repeated, and scattered over their range.
    steps = np.diff(distinct).astype(np.int64)
    scattered = steps.sum() / np.gcd.reduce(steps) > 10 * len(distinct)
    return bool(scattered and 20 * len(distinct) < numbers.count() and distinct.min() > 0)
