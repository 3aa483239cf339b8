"""Spares a load the terms that it gave last time, if nothing has touched their stored rows since.

Most of a nightly export is past terms. For each term, one digest stands for the checked rows that were
loaded, and another for the versions of the stored rows, which change with any write to them.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pandas as pd
import pyarrow as pa
from psycopg import sql

from scorer.records.loading.writing import Rows, table_of
from scorer.store.connection import Connection
from scorer.store.queries import query

# Fewer rows are compared as quickly one by one.
FEWEST_ROWS = 5_000
KINDS = ("students", "enrolments", "courses", "coursework")
MIXER = np.uint64(0x9E3779B97F4A7C15)


@contextmanager
def changed_terms(connection: Connection, rows: Rows, settings: object) -> Iterator[Rows]:
    """The rows that the block must write. `settings` is whatever else decides what they change."""
    if rows.table not in KINDS or len(rows.chosen) < FEWEST_ROWS:
        yield rows
        return
    digests = _Digests(connection, rows, settings)
    same = digests.stored_as_loaded()
    skipped = np.array([code in same for code in digests.codes])[digests.terms]
    yield replace(rows, chosen=rows.chosen[~skipped])
    digests.save([code for code in digests.loaded if code not in same])


class _Digests:
    """The digests of one load's terms. Students count as one term, whose code is empty."""

    def __init__(self, connection: Connection, rows: Rows, settings: object) -> None:
        self.connection, self.rows = connection, rows
        terms = rows.keys.get("term_code")
        self.codes = [""] if terms is None else terms.dictionary.to_pylist()
        self.terms = (
            np.zeros(len(rows.chosen), int) if terms is None else terms.indices.take(rows.chosen).to_numpy()
        )
        self.counts = dict(
            zip(self.codes, np.bincount(self.terms, minlength=len(self.codes)).tolist(), strict=True)
        )
        sums = np.zeros(len(self.codes), np.uint64)
        np.add.at(sums, self.terms, row_hashes(rows))
        shape = (
            version("student-risk-scorer"),
            rows.value_names,
            list(rows.attributes or ()),
            rows.kept,
            settings,
        )
        self.loaded = {
            code: hashlib.sha256(repr((shape, total)).encode()).hexdigest()
            for code, total in zip(self.codes, sums.tolist(), strict=True)
            if self.counts[code]
        }

    def stored_as_loaded(self) -> set[str]:
        """The terms whose stored rows are just those of this load."""
        last = self.connection.execute(query("loading.digests"), [self.rows.table])
        alike = {code: stored for code, loaded, stored in last if self.loaded.get(code) == loaded}
        return {code for code, stored in self._stored(list(alike)).items() if stored == alike[code]}

    def save(self, codes: list[str]) -> None:
        """Notes these terms' rows as they are now stored."""
        stored = self._stored(codes)
        digests = [(self.rows.table, code, self.loaded[code], stored[code]) for code in stored]
        self.connection.cursor().executemany(query("loading.save_digest"), digests)

    def _stored(self, codes: list[str]) -> dict[str, str]:
        """Leaves out a term with stored rows that the load lacks, since those must be counted or removed."""
        if not codes:
            return {}

        def versions(table: str) -> dict[str, tuple[int, str]]:
            term = sql.Identifier("term_code") if "term_code" in self.rows.keys else sql.SQL("''::text")
            statement = query("loading.row_versions").format(table=table_of(table), term=term)
            return {
                code: (count, total) for code, count, total in self.connection.execute(statement, [codes])
            }

        own = versions(self.rows.table)
        # Courses are rolled up into the enrolments.
        others = versions("enrolments") if self.rows.table == "courses" else {}
        return {
            code: repr((found, others.get(code)))
            for code, found in own.items()
            if found[0] == self.counts[code]
        }


def row_hashes(rows: Rows) -> np.ndarray:
    """64 bits for each chosen row, which depend on its values alone."""
    hashes = np.zeros(len(rows.keys["student_id"]), np.uint64)
    for column in (*rows.keys.values(), *rows.columns.values(), *(rows.attributes or {}).values()):
        if pa.types.is_string(column.type):
            column = column.dictionary_encode()
        if pa.types.is_dictionary(column.type):
            distinct = pd.util.hash_array(column.dictionary.to_numpy(zero_copy_only=False), categorize=False)
            values = np.append(distinct, np.uint64(0))[column.indices.fill_null(len(distinct)).to_numpy()]
        else:
            numbers = column.cast(pa.int32()) if pa.types.is_date32(column.type) else column
            values = numbers.cast(pa.float64()).fill_null(np.inf).to_numpy().view(np.uint64)
        hashes = pd.util.hash_array(hashes * MIXER + values)
    return hashes[rows.chosen]
