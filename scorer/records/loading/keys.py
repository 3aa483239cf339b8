"""The columns that identify a row: ids and term codes, and rows that share them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorer.records.loading.sheet import Cells, Fault, Sheet, convert, encode, is_null, recode

MAX_CODE_CHARACTERS = 200
ROUNDED_BY_SPREADSHEET = r"^[0-9][.,][0-9]+[eE]\+[0-9]+$"
# What a spreadsheet or a data frame adds to a code: ="007", '007 and 7.0.
DRESSED = re.compile(r"""="(.*)"|'([0-9]+)|([0-9]+)\.0""")


def require(sheet: Sheet, name: str) -> Cells:
    """A column, with a fault for each empty cell."""
    cells = sheet.columns[name]
    sheet.reject(is_null(cells), name, "is empty.")
    return cells


def undress(code: str) -> str | None:
    found = DRESSED.fullmatch(code)
    return (found[found.lastindex or 0].strip() or None) if found else code


def read_code(sheet: Sheet, name: str, may_be_empty: bool = False) -> Cells:
    """A column of codes, without what a spreadsheet adds to them."""
    sheet.columns[name] = convert(sheet.columns[name], undress, r"^[=']|\.0$")
    cells = sheet.columns[name] if may_be_empty else require(sheet, name)
    problems = {
        "was rounded by a spreadsheet. Export the column again, as text.": ROUNDED_BY_SPREADSHEET,
        "holds a line break or another control character.": r"[\x00-\x1f\x7f]",
        f"is longer than {MAX_CODE_CHARACTERS} characters.": rf"^.{{{MAX_CODE_CHARACTERS}}}.",
    }
    for problem, pattern in problems.items():
        sheet.reject_values(cells, pc.match_substring_regex(cells.dictionary, pattern), name, problem)
    return cells


def read_joined(sheet: Sheet, names: Sequence[str], may_be_empty: bool = False) -> Cells:
    """A code that may be spread over several columns, such as a year and a season."""
    parts = [read_code(sheet, name, may_be_empty) for name in names]
    if len(parts) > 1:
        parts = [encode(pc.binary_join_element_wise(*(part.dictionary_decode() for part in parts), " "))]
    return convert(parts[0], lambda code: " ".join(code.split()))


def match_stored(sheet: Sheet, name: str, cells: Cells, stored: Iterable[str], problem: str | None) -> Cells:
    """A code takes the stored spelling if only its case differs. With a problem, it must be stored."""
    exact = set(stored)
    codes = cells.dictionary.to_pylist()
    if exact.issuperset(codes):
        return cells
    by_key: dict[str, list[str]] = {}
    for code in exact:
        by_key.setdefault(code.casefold(), []).append(code)
    alike = ([code] if code in exact else by_key.get(code.casefold(), []) for code in codes)
    codes = [found[0] if len(found) == 1 else code for code, found in zip(codes, alike, strict=True)]
    if problem:
        sheet.reject_values(cells, [code not in exact for code in codes], name, problem)
    return recode(cells, codes)


def one_case(sheet: Sheet, name: str, cells: Cells, stored: Collection[str]) -> Cells:
    """Codes that differ only in case are one, unless both are stored. A stored spelling wins."""
    cells = match_stored(sheet, name, cells, stored, None)
    chosen = {code.casefold(): code for code in sorted(cells.dictionary.to_pylist())}
    return convert(cells, lambda code: code if code in stored else chosen[code.casefold()])


def ranks(cells: Cells) -> np.ndarray:
    """Each row's place in the order of the distinct values, and 0 for a null."""
    return pc.rank(cells.dictionary).take(cells.indices).fill_null(0).to_numpy().astype(np.int32)


def group_rows(keys: Sequence[Cells], ties: Sequence[np.ndarray] = ()) -> tuple[np.ndarray, np.ndarray]:
    """The rows with whole keys, in key order, and beside each the first row that has the same key."""
    ranked = [ranks(key) for key in keys]
    order = np.lexsort([*reversed(ties), *reversed(ranked)])
    order = order[np.all([rank[order] > 0 for rank in ranked], axis=0)]
    starts = np.any([np.diff(rank[order], prepend=0) != 0 for rank in ranked], axis=0)
    return order, order[starts][np.cumsum(starts) - 1]


def reject_conflicts(
    sheet: Sheet,
    rows: np.ndarray,
    firsts: np.ndarray,
    values: Mapping[str, pa.Array],
    subject: str,
    mend: str,
) -> None:
    """Rejects each row that differs from the first with its key, naming both."""
    reported = np.zeros(len(rows), bool)
    for name, column in values.items():
        here, there = column.take(rows), column.take(firsts)
        equal = pc.equal(here, there).fill_null(False).to_numpy(zero_copy_only=False)
        differs = ~(equal | (is_null(here) & is_null(there)) | reported)
        reported |= differs
        faults = (
            Fault(line, name, f"differs from {sheet.unit} {first}, which is for the same {subject}. {mend}")
            for line, first in zip(sheet.lines[rows[differs]], sheet.lines[firsts[differs]], strict=True)
        )
        sheet.note(faults, int(differs.sum()))


def distinct_rows(
    sheet: Sheet,
    keys: Sequence[Cells],
    values: dict[str, pa.Array],
    subject: str,
    old_id: np.ndarray | None = None,
    preferences: Sequence[np.ndarray] = (),
    mend: str = "Keep one of them.",
) -> np.ndarray:
    """One row for each key, in key order. Identical rows are kept once, and different ones rejected.

    A row gives way to one with lower `preferences`. A row under an `old_id` gives way too, but first fills
    the other's blanks in `values`, as a merge does.
    """
    ties = [*preferences, *([old_id] if old_id is not None and old_id.any() else [])]
    rows, firsts = group_rows(keys, ties)
    repeats = rows != firsts
    for tie in preferences:
        repeats &= tie[rows] == tie[firsts]
    merged = repeats & (False if old_id is None else old_id[rows] != old_id[firsts])
    repeats &= ~merged
    reject_conflicts(sheet, rows[repeats], firsts[repeats], values, subject, mend)
    for name, column in values.items() if merged.any() else ():
        blank, sources = is_null(column), np.arange(len(column))
        fills = merged & blank[firsts] & ~blank[rows]
        sources[firsts[fills]] = rows[fills]
        values[name] = column.take(sources)
    return rows[rows == firsts]
