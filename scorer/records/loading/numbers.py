"""Reads numbers with either decimal mark, and refuses those that could be read in two ways."""

import re
import unicodedata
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
UNITS = re.compile(r"^([-+]?)[$€£]\s*|\s*[%$€£]$")


def number_pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}([{grouping}'\s]\d{{3}})+"
    return re.compile(rf"[-+]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?", re.ASCII)


PATTERNS = {".": number_pattern(".", ","), ",": number_pattern(",", ".")}


def readings(text: str) -> dict[str, float]:
    """The number that the text is under each decimal mark that fits it."""
    text = unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY)
    if negative := ACCOUNTANTS_MINUS.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    text = UNITS.sub(r"\1", text)
    found = {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
        for mark, pattern in PATTERNS.items()
        if pattern.fullmatch(text)
    }
    return {mark: number for mark, number in found.items() if abs(number) <= LARGEST}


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
        self.readings = [readings(text) for text in self.odd_texts]
        # The decimal marks that some value leaves no doubt about.
        self.marks = {mark for found in self.readings if len(found) == 1 for mark in found}
        if pc.any(pc.match_substring(texts.filter(plain), ".")).as_py():
            self.marks.add(".")

    def other_values(self) -> list[str]:
        """Those that are not numbers."""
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
        for problem, faulty in problems.items():
            marked = pc.replace_with_mask(self.odd, self.odd, pa.array(faulty, pa.bool_()))
            sheet.reject_values(self.cells, marked, name, problem)
        distinct = pc.replace_with_mask(self.plain, self.odd, pa.array(numbers, pa.float64()))
        return distinct.take(self.cells.indices)


def read_numbers(
    sheet: Sheet,
    columns: Mapping[str, Cells],
    decimal: str | None,
    markers: str = "the column's `unknown` in the config",
) -> dict[str, pa.Array]:
    """A doubt is settled by the column's other values, else the config, else the file's other columns."""
    parsed = {name: NumberColumn(cells) for name, cells in columns.items()}
    in_file = set().union(*(column.marks for column in parsed.values()))
    numbers = {}
    for name, column in parsed.items():
        marks = column.marks if len(column.marks) == 1 else {decimal} if decimal else in_file
        mark = next(iter(marks)) if len(marks) == 1 else None
        numbers[name] = column.values(sheet, name, mark, markers)
    return numbers
