"""Reads numbers with either decimal mark and any unit, and refuses those that could be read two ways."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from scorer.config.spelling import TYPOGRAPHY
from scorer.records.loading.sheet import Cells, Sheet

# Larger than any real measure, and small enough to square in single precision.
LARGEST = 1e15
PLAIN = r"^-?[0-9]{1,15}(\.[0-9]+)?$"
# 1.234 and 1,234: decimals, or thousands?
EITHER_WAY = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
ACCOUNTANTS_MINUS = re.compile(r"\((.+)\)|(.+)-")
SYMBOLS = re.compile(r"^([-+]?)[$€£]\s*|\s*[%$€£]$")
UNIT_AFTER = re.compile(r"(?P<number>.*\d)(?P<gap>\s*)(?P<unit>[^\W\d_]{1,20}(/[^\W\d_]{1,10})?|[%$€£])\.?")
UNIT_BEFORE = re.compile(
    r"(?P<sign>[-+(]?)(?P<unit>[A-Z]{3}(?=\s)|[A-Z]{0,2}\$|[€£¥₹])\s*(?P<number>.*\d\)?)"
)
# Each unit, and its other spellings.
UNITS = {
    spelling: spellings.split()[0]
    for spellings in (
        *("km kms kilometres kilometers", "m metres meters", "miles mile mi", "cm", "kg"),
        *("seconds second secs sec", "min mins minute minutes", "hours hour hrs hr h", "days day"),
        *(
            "weeks week wks",
            "months month",
            "years year yrs yr",
            "credits credit cr ects",
            "points point pts",
        ),
        *("% percent pct", "$ usd us$ dollars", "€ eur euro euros", "£ gbp", "r$ brl", "zł pln", "kč czk"),
        *("¥ jpy", "₹ inr", "chf", "cad c$", "aud a$", "nzd nz$", "mxn", "zar", "kr sek nok dkk", "huf"),
    )
    for spelling in spellings.split()
}
MULTIPLES = {"thousand", "million", "mil", "mio", "mln", "tsd", "tys", "lakh"}
# Any other word is a unit if it is the only one in its column, and follows this many different numbers.
NUMBERS_OF_A_UNIT = 3
# So few values with mixed units, such as "6 months" and "1 year", are categories.
FEW_VALUES = 12


def number_pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}([{grouping}'\s]\d{{3}})+"
    return re.compile(rf"[-+]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?", re.ASCII)


PATTERNS = {".": number_pattern(".", ","), ",": number_pattern(",", ".")}


def readings(text: str) -> dict[str, float]:
    """The number that the text is under each decimal mark that fits it."""
    text = unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY)
    if negative := ACCOUNTANTS_MINUS.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    text = SYMBOLS.sub(r"\1", text)
    found = {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
        for mark, pattern in PATTERNS.items()
        if pattern.fullmatch(text)
    }
    return {mark: number for mark, number in found.items() if abs(number) <= LARGEST}


def split_unit(text: str) -> tuple[str, str]:
    """The number and the unit's usual spelling, or the whole text if it has none."""
    if len(text) <= 60:
        if (found := UNIT_BEFORE.fullmatch(text)) and (unit := UNITS.get(found["unit"].lower())):
            return found["sign"] + found["number"], unit
        if (found := UNIT_AFTER.fullmatch(text)) and readings(found["number"]):
            word = found["unit"].lower()
            # 1.2m may be millions, and 3B is a code.
            if word in UNITS and (word != "m" or found["gap"]):
                return found["number"], UNITS[word]
            year = re.fullmatch(r"(19|20)\d\d", found["number"])
            if found["gap"] and len(word) > 1 and word not in MULTIPLES and not year:
                return found["number"], word
    return text, ""


class NumberColumn:
    """Most values are plain, and are converted at once. The rest are read one by one."""

    def __init__(self, cells: Cells) -> None:
        texts = cells.dictionary
        self.cells = cells
        plain = pc.and_not(
            pc.match_substring_regex(texts, PLAIN), pc.match_substring_regex(texts, EITHER_WAY)
        )
        self.odd = pc.invert(plain)
        self.plain = pc.if_else(plain, texts, None).cast(pa.float64())
        self.odd_texts: list[str] = texts.filter(self.odd).to_pylist()
        parts = [split_unit(text) for text in self.odd_texts]
        words = Counter(unit for _, unit in parts if unit)
        alone = len(words) == 1 and words.total() >= NUMBERS_OF_A_UNIT
        # The commonest comes first.
        self.units = [word for word, _ in words.most_common() if word in UNITS or alone]
        self.odd_units = [unit if unit in self.units else "" for _, unit in parts]
        self.readings = [readings(number) if not unit or unit in self.units else {} for number, unit in parts]
        # The decimal marks that some value leaves no doubt about.
        self.marks = {mark for found in self.readings if len(found) == 1 for mark in found}
        if pc.any(pc.match_substring(texts.filter(plain), ".")).as_py():
            self.marks.add(".")

    def other_values(self) -> list[str]:
        """Those that are not numbers."""
        if len(self.units) > 1 and len(self.odd_texts) == len(self.plain) <= FEW_VALUES:
            return self.odd_texts
        return [text for text, found in zip(self.odd_texts, self.readings, strict=True) if not found]

    def values(self, sheet: Sheet, name: str, mark: str | None, markers: str) -> pa.Array:
        """The format decides only for decimals: "1,234" in a comma-separated file stays in doubt."""
        implied = sheet.decimal
        numbers = [
            next(iter(found.values()))
            if len(set(found.values())) == 1
            else found.get(mark or (implied if implied and implied in text else ""))
            for text, found in zip(self.odd_texts, self.readings, strict=True)
        ]
        problems = {
            f"is not a number. Correct it, or add it to {markers}.": [not found for found in self.readings],
            'could have decimals or thousands. Set records.decimal to "." or "," in the config.': [
                bool(found) and number is None for found, number in zip(self.readings, numbers, strict=True)
            ],
        }
        for other in self.units[1:]:
            problem = f"is in {other}, and others are in {self.units[0]}. Give the whole column in one unit."
            problems[problem] = [unit == other for unit in self.odd_units]
        for problem, faulty in problems.items():
            marked = pc.replace_with_mask(self.odd, self.odd, pa.array(faulty, pa.bool_()))
            sheet.reject_values(self.cells, marked, name, problem)
        if self.units == ["%"]:
            self.reject_shares(sheet, name)
        distinct = pc.replace_with_mask(self.plain, self.odd, pa.array(numbers, pa.float64()))
        return distinct.take(self.cells.indices)

    def reject_shares(self, sheet: Sheet, name: str) -> None:
        """A spreadsheet holds 95% as 0.95, but as "95%" where it was typed as text."""
        if (pc.max(self.plain).as_py() or 0) <= 1:
            shares = pc.greater(self.plain, 0).fill_null(False)
            problem = "may be a share, and others are percentages. Give the whole column in one way."
            sheet.reject_values(self.cells, shares, name, problem)


def read_numbers(
    sheet: Sheet,
    columns: Mapping[str, Cells],
    decimal: str | None,
    markers: str = "the column's `unknown` in the config",
) -> dict[str, pa.Array]:
    """Each column as floats, with its faults noted in the sheet.

    A doubt is settled by the column's other values, else the config, else the file's other columns.
    """
    parsed = {name: NumberColumn(cells) for name, cells in columns.items()}
    in_file = set().union(*(column.marks for column in parsed.values()))
    numbers = {}
    for name, column in parsed.items():
        marks = column.marks if len(column.marks) == 1 else {decimal} if decimal else in_file
        mark = "." if name in sheet.typed else next(iter(marks)) if len(marks) == 1 else None
        numbers[name] = column.values(sheet, name, mark, markers)
    return numbers
