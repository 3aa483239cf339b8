"""Sums a log of activity into daily totals, and merges them with the stored days.

A log is read in batches, and its totals wait in a temporary file by block of students. So memory follows a
batch and a block, however many years the log covers.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config import Config
from scorer.config.spelling import value_key
from scorer.errors import ScorerError
from scorer.progress import Progress
from scorer.records.calendar import day_numbers
from scorer.records.loading.attributes import number_cells
from scorer.records.loading.days import read_days_in_batches
from scorer.records.loading.keys import read_joined
from scorer.records.loading.lms import Registry
from scorer.records.loading.numbers import read_numbers
from scorer.records.loading.report import LoadReport
from scorer.records.loading.sheet import Cells, Sheet, convert, is_null
from scorer.records.loading.writing import STAGED, create_stage, merge
from scorer.store.bulk import copy_in, copy_out
from scorer.store.connection import Connection
from scorer.store.queries import query

STUDENTS_IN_BLOCK = 1024
BYTES_IN_MEMORY = 128 << 20
MAX_KINDS = 2_000
NEVER = np.iinfo(np.int32).min
# Students, terms, courses and kinds are numbers, so the temporary file names nobody.
KEY = ["student_id", "term_code", "course", "kind"]
SERIES = ["student", "term", "course", "kind"]
TOTAL = np.dtype([*((name, "i4") for name in [*SERIES, "day"]), ("amount", "f8")])


class Numbering(dict[str, int]):
    """Gives each text a number when it is first seen."""

    def numbers(self, cells: Cells) -> np.ndarray:
        """Each row's number. A null is the empty text."""
        numbers = [self.setdefault(text, len(self)) for text in [*cells.dictionary.to_pylist(), ""]]
        return np.array(numbers, np.int32)[cells.indices.fill_null(len(numbers) - 1).to_numpy()]

    def texts(self, numbers: np.ndarray) -> pa.Array:
        return pa.array(list(self), pa.string()).take(numbers)


@dataclass
class Log:
    """The daily totals of one load, and what they cover."""

    registry: Registry
    file: IO[bytes]
    courses: Numbering = field(default_factory=Numbering)
    kinds: Numbering = field(default_factory=Numbering)
    # For each block of students, where its pieces are in the file, and their sizes.
    pieces: dict[int, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    # The first and last day of each kind, since one query may join logs that are kept for different times.
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)
    terms: set[int] = field(default_factory=set)
    timed: bool = False
    # Whether some row, skipped or not, is dated while a term was in progress.
    in_term: bool = False
    # Whether some row came with no term code.
    placed: bool = False

    @property
    def span(self) -> tuple[int, int]:
        """The first and last day of all."""
        firsts, lasts = zip(*self.spans.values(), strict=True)
        return min(firsts), max(lasts)

    def add(self, sheet: Sheet, days: pa.Array, config: Config) -> None:
        """Checks a batch, and keeps its totals."""
        layout = config.records.activity
        placed = self.registry.place(sheet, layout, days)
        kinds = convert(read_joined(sheet, layout.kind, may_be_empty=True), value_key)
        sheet.reject(placed.kept & is_null(kinds), layout.kind[-1], "is empty.")
        amounts = read_amounts(sheet, config)
        sheet.raise_faults()
        columns = (
            placed.students,
            placed.terms,
            self.courses.numbers(placed.courses),
            self.kinds.numbers(kinds),
        )
        if len(self.kinds) > MAX_KINDS:
            raise ScorerError(
                f'{sheet.origin} has over {MAX_KINDS:,} values of "{layout.kind[-1]}", which is the limit. '
                "A kind is a sort of activity, such as login, page or attendance."
            )
        rows = pa.table([*columns, day_numbers(days), amounts], names=TOTAL.names).filter(placed.kept)
        self._keep(rows.group_by([*SERIES, "day"], use_threads=False).aggregate([("amount", "sum")]))
        if not self.in_term:
            when = day_numbers(days)
            self.in_term = any(
                ((first <= when) & (when <= last)).any() for _, first, last in self.registry.terms
            )
        self.placed |= any(
            name not in sheet.columns or sheet.columns[name].null_count for name in layout.term_code
        )

    def _keep(self, summed: pa.Table) -> None:
        totals = as_totals(*(summed[name].to_numpy() for name in [*SERIES, "day", "amount_sum"]))
        self.terms.update(pc.unique(summed["term"]).to_pylist())
        for row in summed.group_by("kind").aggregate([("day", "min"), ("day", "max")]).to_pylist():
            days = (row["day_min"], row["day_max"], *self.spans.get(row["kind"], ()))
            self.spans[row["kind"]] = min(days), max(days)
        blocks = totals["student"] // STUDENTS_IN_BLOCK
        for block, rows in pd.Series(blocks).groupby(blocks).indices.items():
            self.pieces[int(block)].append((self.file.tell(), self.file.write(totals[rows].tobytes())))

    def totals(self, block: int) -> np.ndarray:
        """A block's totals. A day that two batches share is there twice."""
        pieces = []
        for start, size in self.pieces[block]:
            self.file.seek(start)
            pieces.append(self.file.read(size))
        return np.frombuffer(b"".join(pieces), TOTAL)


def as_totals(*columns: np.ndarray) -> np.ndarray:
    return np.rec.fromarrays(columns, dtype=TOTAL).view(np.ndarray)


def read_amounts(sheet: Sheet, config: Config) -> np.ndarray:
    name = config.records.activity.amount
    if name not in sheet.columns:
        return np.ones(len(sheet))
    cells = number_cells(sheet, name)
    numbers = read_numbers(
        sheet, {name: cells}, config.records.decimal, "the rows that the export leaves out"
    )
    amounts = numbers[name].fill_null(1).to_numpy()
    sheet.reject(amounts < 0, name, "is negative.", cells)
    return amounts


def load_activity(
    connection: Connection,
    config: Config,
    sheets: Iterable[Sheet],
    replace: bool,
    from_source: bool,
    progress: Progress,
) -> LoadReport:
    """Loads one log, given in batches. The report counts daily totals, and the rows that were skipped."""
    registry, origin = Registry(connection, config), ""
    with SpooledTemporaryFile(BYTES_IN_MEMORY) as file:
        log = Log(registry, file)
        for sheet, days, timed in read_days_in_batches(sheets, config.records.activity.occurred_on, config):
            log.add(sheet, days, config)
            log.timed, origin = log.timed or timed, sheet.origin
        # A source may well serve nothing but the holidays, when staff outnumber students.
        if not from_source or log.in_term:
            registry.refuse_if_mostly_skipped(origin, "activity", may_miss_terms=from_source)
        report = LoadReport("activity", erased=registry.erased, skipped=+registry.skipped)
        if log.spans:
            # A log's window seldom opens and closes at the college's midnight.
            partial_ends = from_source or (log.timed and not replace)
            write_totals(connection, log, report, replace, partial_ends, progress)
    return report


def write_totals(
    connection: Connection,
    log: Log,
    report: LoadReport,
    replace: bool,
    partial_ends: bool,
    progress: Progress,
) -> None:
    registry = log.registry
    terms = log.terms.union(registry.terms_near(*log.span) if log.placed else ())
    codes = registry.term_codes.take(sorted(terms)).to_pylist()
    starts = range(0, len(registry.roster.ids), STUDENTS_IN_BLOCK)
    create_stage(connection, query("loading.no_activity"))
    for block, start in enumerate(starts):
        loaded = log.totals(block)
        students = registry.roster.ids[start : start + STUDENTS_IN_BLOCK]
        if not replace:
            students = registry.roster.ids.take(np.unique(loaded["student"]))
        if len(students):
            stored = stored_totals(connection, log, students.to_pylist(), codes)
            if len(stored) or len(loaded):
                totals, changed = combine(stored, loaded, log, report, replace, partial_ends)
                copy_in(connection, STAGED, as_series(totals[changed], log))
        progress(block / len(starts))
    connection.execute(query("loading.remove_emptied_activity"))
    merge(connection, "activity", KEY, ["days", "amounts"], ())


def stored_totals(connection: Connection, log: Log, students: list[str], terms: list[str]) -> np.ndarray:
    types = dict.fromkeys([*KEY, "days", "amounts"], pa.string())
    table = copy_out(connection, query("loading.activity"), types, {"students": students, "terms": terms})
    ids, codes, courses, kinds, days, amounts = (column.combine_chunks() for column in table.columns)
    days, amounts = (pc.split_pattern(pc.utf8_trim(column, "{}"), ",") for column in (days, amounts))
    series = (
        pc.index_in(ids, log.registry.roster.ids).to_numpy(),
        pc.index_in(codes, log.registry.term_codes).to_numpy(),
        log.courses.numbers(courses.dictionary_encode()),
        log.kinds.numbers(kinds.dictionary_encode()),
    )
    lengths = pc.list_value_length(days).to_numpy()
    return as_totals(
        *(column.repeat(lengths) for column in series),
        day_numbers(days.flatten().cast(pa.date32())),
        amounts.flatten().cast(pa.float32()).to_numpy(),
    )


def combine(
    stored: np.ndarray, loaded: np.ndarray, log: Log, report: LoadReport, replace: bool, partial_ends: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The totals as they should stand, by series and day, and which are in a series that has changed.

    A total of NaN is one to remove. One of 0 is kept: it shows that the feed knows the student.
    The changes are counted in the report.
    """
    rows = np.concatenate([stored, loaded])
    sizes = (STUDENTS_IN_BLOCK, len(log.courses), len(log.kinds))
    stream = np.ravel_multi_index((rows["student"] % STUDENTS_IN_BLOCK, rows["course"], rows["kind"]), sizes)
    stream = pd.factorize(stream, sort=True)[0]
    day, terms = rows["day"] - rows["day"].min(), len(log.registry.terms)
    span = int(day.max()) + 1
    keys, first, places = np.unique(
        (stream * terms + rows["term"]) * span + day, return_index=True, return_inverse=True
    )
    totals, old, new = rows[first], places[: len(stored)], places[len(stored) :]

    before = np.full(len(keys), np.nan, np.float32)
    before[old] = stored["amount"]
    given = np.bincount(new, minlength=len(keys)) > 0
    dropped = np.zeros(len(keys), bool)
    if log.placed:
        # An enrolment loaded since may have moved a day to another term.
        moments = stream[first] * span + day[first]
        dropped |= pd.Series(moments).isin(moments[given]).to_numpy() if len(stored) else False
    ends = np.array([log.spans.get(kind, (NEVER, NEVER)) for kind in range(len(log.kinds))])[totals["kind"]]
    at_end = (ends == totals["day"][:, None]).any(axis=1) & partial_ends
    if replace:
        first_day, last_day = log.span
        dropped |= (
            (first_day <= totals["day"]) & (totals["day"] <= last_day) & (ends[:, 0] != NEVER) & ~at_end
        )
    summed = np.bincount(new, loaded["amount"], len(keys)).astype(np.float32)
    after = np.select([given & at_end, given, dropped], [np.fmax(summed, before), summed, np.nan], before)

    was, stays = ~np.isnan(before), ~np.isnan(after)
    differs = (after != before) & (was | stays)
    report.added += int((stays & ~was).sum())
    report.removed += int((was & ~stays).sum())
    report.changed += int((differs & was & stays).sum())
    report.unchanged += int((given & ~differs).sum())
    totals["amount"] = after
    series = np.cumsum(np.diff(keys // span, prepend=-1) != 0) - 1
    return totals, (np.bincount(series, differs) > 0)[series]


def as_series(totals: np.ndarray, log: Log) -> pa.Table:
    """One row for each student, term, course and kind, with its arrays as Postgres writes them."""
    starts = np.flatnonzero(np.any([np.diff(totals[name], prepend=-1) != 0 for name in SERIES], axis=0))
    active = ~np.isnan(totals["amount"])
    offsets = np.concatenate([[0], np.cumsum(active)])[np.append(starts, len(totals))].astype(np.int32)

    def array(values: np.ndarray) -> pa.Array:
        lists = pa.ListArray.from_arrays(offsets, pa.array(values[active]).cast(pa.string()))
        return pc.binary_join_element_wise("{", pc.binary_join(lists, ","), "}", "")

    return pa.table(
        {
            "student_id": log.registry.roster.ids.take(totals["student"][starts]),
            "term_code": log.registry.term_codes.take(totals["term"][starts]),
            "course": log.courses.texts(totals["course"][starts]),
            "kind": log.kinds.texts(totals["kind"][starts]),
            "days": array(totals["day"].astype("datetime64[D]")),
            "amounts": array(totals["amount"].astype(np.float32)),
        }
    )
