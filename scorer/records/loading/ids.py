"""Reads students' ids, and says which stored student each belongs to."""

from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config import Config
from scorer.records.loading.keys import ranks, read_code
from scorer.records.loading.sheet import Cells, Sheet, encode, recode, rows_with
from scorer.store.connection import Connection
from scorer.store.erasures import erased_among
from scorer.store.queries import query

# So many ids that are stored ones in another form are no coincidence.
MANY_REFORMATTED = 5
FILE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".gz", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet"}
FILE_SUFFIXES |= {".sav", ".zsav", ".dta", ".sas7bdat", ".xpt"}


@dataclass(frozen=True)
class Matched:
    """Whose each row is."""

    # As they are stored, or as they will be.
    ids: Cells
    erased: np.ndarray
    unknown: np.ndarray
    # 0 for a row under the student's present id, and a number of its own for each id merged into that.
    old_id: np.ndarray


class Roster:
    """The stored students and their old ids, read once for a load."""

    def __init__(self, connection: Connection, any_zeros: bool = False) -> None:
        self.connection, self.any_zeros = connection, any_zeros
        texts = connection.execute(query("identities.roster")).fetchall()[0]
        ids, self.old_ids, merged_into = (
            pc.split_pattern(pa.array([text], pa.string()), "\n").flatten() for text in texts
        )
        self.ids = ids.sort()
        self._known = pa.concat_arrays([self.ids, self.old_ids])
        self._students = pa.concat_arrays([self.ids, merged_into])
        self._erased: dict[str, bool] = {}

    def positions(self, ids: Cells) -> np.ndarray:
        """Each row's place among the stored ids, or -1."""
        return pc.index_in(ids.dictionary, self.ids).take(ids.indices).fill_null(-1).to_numpy()

    def match(self, ids: Cells, any_case: bool = True) -> Matched:
        """An id that is not stored may be an old one, or differ from one stored id in case or zeros alone."""
        codes = ids.dictionary
        found = pc.index_in(codes, self._known)
        if found.null_count and self.any_zeros:
            found = pc.coalesce(found, only_match(self._bare(codes), self._bare(self._known)))
        if found.null_count and any_case:
            found = pc.coalesce(found, only_match(self._folded(codes), self._folded(self._known)))
        strangers = codes.filter(found.is_null()).to_pylist()
        if unseen := [code for code in strangers if code not in self._erased]:
            gone = erased_among(self.connection, unseen, self.any_zeros)
            self._erased |= {code: code in gone for code in unseen}
        erased = pc.is_in(codes, pa.array([code for code in strangers if self._erased[code]], pa.string()))
        is_old = pc.greater_equal(found, len(self.ids))
        return Matched(
            recode(ids, pc.coalesce(self._students.take(found), self._bare(codes))),
            rows_with(ids, erased),
            rows_with(ids, pc.and_not(found.is_null(), erased)),
            ranks(ids) * rows_with(ids, is_old) if is_old.true_count else np.zeros(len(ids), np.int32),
        )

    def match_students(self, ids: Cells) -> Matched:
        """For the students' own file, where an id may be new.

        A stored id in another case is that student, unless the college tells ids apart by case. Many such
        are left as they are, for the check on reformatted ids.
        """
        exact = self.match(ids, any_case=False)
        if not exact.unknown.any() or not len(self.ids):
            return exact
        folded = [pc.utf8_lower(each) for each in (self.ids, exact.ids.dictionary)]
        if any(len(pc.unique(each)) < len(each) for each in folded):
            return exact
        loose = self.match(ids)
        return exact if is_many(int((exact.unknown & ~loose.unknown).sum()), len(ids)) else loose

    def _bare(self, codes: pa.Array) -> pa.Array:
        return pc.utf8_lpad(pc.utf8_ltrim(codes, "0"), 1, "0") if self.any_zeros else codes

    def _folded(self, codes: pa.Array) -> pa.Array:
        return pc.utf8_lower(self._bare(codes))


def is_many(reformatted: int, rows: int) -> bool:
    """Whether so many of a file's ids in another form show that the export has changed."""
    return reformatted >= min(MANY_REFORMATTED, max(2, rows / 2))


def unshared(keys: pa.Array) -> pa.Array:
    """The keys, with a null for each that is there more than once."""
    counts = pc.value_counts(keys)
    shared = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    return pc.if_else(pc.is_in(keys, shared), None, keys)


def only_match(keys: pa.Array, others: pa.Array) -> pa.Array:
    """Where each key is among the others, if it is there just once."""
    return pc.index_in(keys, unshared(others), skip_nulls=True)


def read_ids(sheet: Sheet, name: str, may_be_empty: bool = False) -> Cells:
    """A column of ids, with a fault for each that a spreadsheet has damaged."""
    ids = read_code(sheet, name, may_be_empty)
    grouped = pc.match_substring_regex(ids.dictionary, r"^[1-9][0-9]{0,2}(,[0-9]{3})+$")
    sheet.reject_values(ids, grouped, name, "has thousands marks. Export the column again, as text.")
    return ids


def student_ids(
    connection: Connection, sheet: Sheet, name: str, config: Config, may_be_new: bool = False
) -> Matched:
    """Whose each row is. Unless ids may be new, one that is nobody's is a fault."""
    ids = read_ids(sheet, name) if name in sheet.columns else numbered_ids(sheet)
    roster = Roster(connection, config.records.strip_leading_zeros)
    if may_be_new:
        return roster.match_students(ids)
    matched = roster.match(ids)
    problem = "is not among the students. Load the students first, and check for lost leading zeros."
    sheet.reject(matched.unknown, name, problem, ids)
    return matched


def numbered_ids(sheet: Sheet) -> Cells:
    """The same for every format of a file, and whatever titles and empty rows it has."""
    reject_notes(sheet)
    name = PurePath(PurePath(sheet.origin).name)
    while name.suffix.lower() in FILE_SUFFIXES:
        name = PurePath(name.stem)
    return encode(pa.array([f"{name}-{row}" for row in range(1, len(sheet) + 1)], pa.string()))


def reject_notes(sheet: Sheet) -> None:
    """With no id to miss, a row of notes or units would pass for a student, and shift the ids below it."""
    filled = np.zeros(len(sheet), int)
    for cells in sheet.columns.values():
        filled += rows_with(cells, pc.match_substring_regex(cells.dictionary, r"[\pL\pN]"))
    fewest = np.quantile(filled, 0.05, method="higher") if len(sheet) else 0
    sheet.reject(4 * filled < fewest, None, "has too few values to be a student. Remove it, or add ids.")
