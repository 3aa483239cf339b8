"""Turns rows of text, or a typed table, into a sheet of the wanted columns."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorer.errors import ScorerError
from scorer.records.loading.headers import Header, NumberedRow, Wanted, filled, match_headers
from scorer.records.loading.numbers import NumberColumn, readings
from scorer.records.loading.sheet import (
    MAX_CELL_CHARACTERS,
    Cells,
    Sheet,
    encode,
    is_null,
    join_blocks,
)

FileOrFrame: TypeAlias = pd.DataFrame | str | os.PathLike[str]

TOTALS = (
    r"(?i)^\s*(?:(?:grand |sub-?)?totals?|total g[eé]n[eé]ral|totale|totaal|gesamt|summe|razem|celkem|average"
    r"|(?P<name>sum|suma|soma|summa))\s*:?\s*$"
)
# What a formula that failed leaves in a file saved as text. #N/A is read as an empty cell there.
FAILED_FORMULAS = ("#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
FAILED_FORMULA = "is a spreadsheet's error, not a value. Mend the formula, or clear the cell."
# Reading stops here, since the rest of such a file would tell its user no more.
ENOUGH_FAULTS = 10_000
BATCH_ROWS = 500_000
PIECE_ROWS = 256
PIECES_IN_BLOCK = 256


class Block(NamedTuple):
    """Some rows as lists of text, and the line of each."""

    lines: np.ndarray
    rows: pa.ListArray

    def column(self, place: int) -> pa.Array:
        return self.rows.values.take(self.rows.offsets.to_numpy()[:-1] + place)

    def only(self, kept: np.ndarray) -> "Block":
        return self if kept.all() else Block(self.lines[kept], self.rows.filter(kept))


def blocks_of(rows: Iterator[NumberedRow]) -> Iterator[Block]:
    """Few rows are Python objects at a time, which spares memory and the garbage collector."""

    def pieces() -> Iterator[Block]:
        while piece := list(islice(rows, PIECE_ROWS)):
            lines, cells = zip(*piece, strict=True)
            yield Block(np.array(lines), pa.array(cells, pa.list_(pa.string())))

    remaining = pieces()
    while block := list(islice(remaining, PIECES_IN_BLOCK)):
        yield Block(
            np.concatenate([piece.lines for piece in block]),
            pa.concat_arrays([piece.rows for piece in block]),
        )


class SheetBuilder:
    """Gathers the wanted columns part by part, within the limits. It refuses a header that does not fit."""

    def __init__(self, headers: Sequence[str], wanted: Wanted, origin: str, unit: str = "row") -> None:
        self.wanted = wanted
        self.positions, ignored = match_headers(headers, wanted, origin)
        self.sheet = Sheet(origin, {}, np.empty(0, np.int32), unit, ignored, decimal=".")
        self.parts: dict[str, list[Cells]] = defaultdict(list)
        self.lines = [self.sheet.lines]
        self.count = 0

    def add(self, lines: np.ndarray, columns: Mapping[str, Cells]) -> None:
        self.count += len(lines)
        self.wanted.limits.check(self.sheet.origin, rows=self.count)
        self.lines.append(lines.astype(np.int32))
        for name, cells in columns.items():
            self.parts[name].append(cells)

    def add_texts(self, lines: np.ndarray, columns: Mapping[str, pa.Array]) -> None:
        for name, texts in columns.items():
            self.check_cells(texts, name, lines)
        self.add(lines, {name: encode(texts) for name, texts in columns.items()})

    def add_typed(self, columns: Mapping[str, pa.Array], first_row: int) -> None:
        """Adds columns of any type, and leaves out the rows that are empty in all of them."""
        encoded = {name: self.as_cells(column, name) for name, column in columns.items()}
        kept = ~np.all([is_null(cells) for cells in encoded.values()], axis=0)
        self.add(
            np.flatnonzero(kept) + first_row, {name: cells.filter(kept) for name, cells in encoded.items()}
        )

    def as_cells(self, column: pa.Array, name: str) -> Cells:
        try:
            coded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
            if pa.types.is_floating(coded.type.value_type) or pa.types.is_decimal(coded.type.value_type):
                self.sheet.typed.add(name)
            texts = as_texts(coded.dictionary)
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            raise ScorerError(
                f'{self.sheet.origin}: column "{name}" holds {column.type}, not text, numbers or dates.'
            ) from None
        self.check_cells(texts, name)
        # A dictionary may hold values that no row has.
        used = coded.indices.dictionary_encode()
        cells = encode(texts.take(used.dictionary))
        return Cells.from_arrays(cells.indices.take(used.indices), cells.dictionary)

    def check_cells(self, texts: pa.Array, name: str, lines: np.ndarray | None = None) -> None:
        if (pc.max(pc.binary_length(texts)).as_py() or 0) > MAX_CELL_CHARACTERS:
            row = pc.index(pc.greater(pc.utf8_length(texts), MAX_CELL_CHARACTERS), True).as_py()
            if row >= 0:
                place = "" if lines is None else f", {self.sheet.unit} {lines[row]}"
                raise cell_too_long(f'{self.sheet.origin}{place}, column "{name}"')

    @property
    def has_batch(self) -> bool:
        return self.wanted.large and sum(map(len, self.lines)) >= BATCH_ROWS

    def take(self) -> Sheet:
        """The rows and faults that were gathered since the last call."""
        sheet, self.sheet = self.sheet, replace(self.sheet, faults=[], fault_count=0)
        sheet.lines, self.lines = np.concatenate(self.lines), [self.sheet.lines]
        sheet.columns = {name: join_blocks(self.parts.pop(name, [])) for name in self.positions}
        for name, cells in sheet.columns.items():
            sheet.reject_values(
                cells, pc.is_in(cells.dictionary, pa.array(FAILED_FORMULAS)), name, FAILED_FORMULA
            )
        return sheet


def cell_too_long(place: str) -> ScorerError:
    return ScorerError(
        f"{place}: a cell has over {MAX_CELL_CHARACTERS:,} characters, which is the limit. "
        "Shorten it, or leave the column out."
    )


def as_texts(values: pa.Array) -> pa.Array:
    """A whole number is written with no point or exponent, since it may be an id or a code."""
    if pa.types.is_floating(values.type):
        whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 2.0**53))
        integers = pc.if_else(whole, values, None).cast(pa.int64(), safe=False).cast(pa.string())
        return pc.coalesce(integers, pc.if_else(pc.is_nan(values), None, values).cast(pa.string()))
    if pa.types.is_decimal(values.type):
        return pc.replace_substring_regex(values.cast(pa.string()), r"\.0+$", "")
    return values.cast(pa.string())


def table_of_frame(frame: pd.DataFrame) -> pa.Table:
    """A DataFrame's columns and named index. A column that mixes numbers and words becomes text."""
    indexes = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(indexes) if indexes else frame

    def column(values: pd.Series) -> pa.Array:
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            return pa.array(values.astype("str"), from_pandas=True)

    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    return pa.table([column(values) for _, values in frame.items()], names)


def sheet_of_table(table: pa.Table, wanted: Wanted, origin: str) -> Sheet:
    """The wanted columns of a table that is headed as its file would be."""
    builder = SheetBuilder(table.column_names, wanted, origin)
    first_row = 1
    for batch in table.select(list(builder.positions.values())).to_batches(1 << 20):
        builder.add_typed(dict(zip(builder.positions, batch.columns, strict=True)), first_row)
        first_row += len(batch)
    return builder.take()


def sheets_of_rows(blocks: Iterable[Block], header: Header, builder: SheetBuilder) -> Iterator[Sheet]:
    """Skips all down to the header, empty rows, and the header where it is repeated."""
    labelled: list[NumberedRow] = []
    for block in blocks:
        block = block.only((block.lines > header.line) & (block.rows.value_lengths().to_numpy() > 0))
        block = whole_rows(block, header, builder.sheet, labelled)
        builder.add_texts(
            block.lines, {name: block.column(place) for name, place in builder.positions.items()}
        )
        if builder.sheet.fault_count >= ENOUGH_FAULTS:
            builder.sheet.raise_faults(read_whole=False)
        if builder.has_batch:
            yield checked_for_totals(builder, labelled, header)
            labelled = []
    yield checked_for_totals(builder, labelled, header)


def whole_rows(block: Block, header: Header, sheet: Sheet, labelled: list[NumberedRow]) -> Block:
    """A row with too few or too many cells would put values under the wrong headers, so it is a fault.

    Rows that begin with a word such as "Total" are added to `labelled`.
    """
    width = max(place for place, name in enumerate(header.names, 1) if name.strip())
    lengths, first = block.rows.value_lengths().to_numpy(), block.column(0).dictionary_encode()
    words = first.dictionary
    totals = pc.match_substring_regex(words, TOTALS)
    repeats = pc.is_in(words, pa.array([row[0] for row in header.rows], pa.string()))
    marked = pc.or_(pc.or_(totals, repeats), pc.equal(pc.utf8_trim_whitespace(words), ""))
    odd = marked.take(first.indices).to_numpy(zero_copy_only=False)
    odd = np.flatnonzero(odd | (lengths < width) | (lengths > len(header.names)))
    total_words = set(words.filter(totals).to_pylist())
    kept = np.ones(len(lengths), bool)
    for place, row in zip(odd, block.rows.take(odd).to_pylist(), strict=True):
        line = int(block.lines[place])
        if not "".join(row).strip() or row in header.rows:
            kept[place] = False
        elif len(row) < width or "".join(row[len(header.names) :]).strip():
            kept[place] = False
            problem = (
                f"has {len(row)} of the header's {width} cells. Complete it, or remove it if it is a note."
                if len(row) < width
                else f"has {len(row)} cells where the header has {width}. Quote values with a separator."
            )
            sheet.reject_line(line, problem)
        elif row[0] in total_words and len(labelled) < ENOUGH_FAULTS:
            labelled.append((line, row))
    return block.only(kept)


def checked_for_totals(builder: SheetBuilder, labelled: Sequence[NumberedRow], header: Header) -> Sheet:
    """The builder's sheet, in which each row of totals is a fault.

    A student may be called Sum and a grant may be Total, so the first word alone does not decide.
    """
    sheet = builder.take()
    if not labelled:
        return sheet
    rows = np.searchsorted(sheet.lines, [line for line, _ in labelled])
    adds_up = np.zeros(len(rows), bool)
    for cells in sheet.columns.values():
        adds_up |= sums_of_rows_above(cells, rows)
    key = builder.positions.get(next(iter(builder.wanted.required), ""), 0)
    names = pc.struct_field(pc.extract_regex(pa.array([row[0] for _, row in labelled]), TOTALS), "name")
    width = filled(header.names)
    totals = np.zeros(len(sheet), bool)
    for place, (_, row), name, is_sum in zip(rows, labelled, names.to_pylist(), adds_up, strict=True):
        has_words = any(character.isalpha() for cell in row[1:] for character in cell)
        has_id = key > 0 and bool(row[key].strip())
        if name or has_id:
            totals[place] = not has_words and (is_sum or (not has_id and 2 * filled(row) <= width))
        else:
            totals[place] = is_sum or filled(row) < width
    sheet.reject(totals, None, "is a row of totals. Remove it.")
    return sheet


def sums_of_rows_above(cells: Cells, rows: np.ndarray) -> np.ndarray:
    """Which rows hold the sum of the numbers above them, from the top or since the last such row."""
    if not any(readings(text) for text in cells.take(rows).drop_null().to_pylist()):
        return np.zeros(len(rows), bool)
    column = NumberColumn(cells)
    scratch = Sheet("", {}, np.arange(len(cells)))
    numbers = column.values(scratch, "", min(column.marks, default="."), "").fill_null(0).to_numpy().copy()
    own = numbers[rows]
    numbers[rows] = 0
    sums, counts = np.cumsum(numbers)[rows], np.cumsum(numbers != 0)[rows]
    whole = np.isclose(own, sums) & (counts > 1)
    part = np.isclose(own, np.diff(sums, prepend=0)) & (np.diff(counts, prepend=0) > 1)
    return whole | part
