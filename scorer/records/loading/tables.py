"""Turns rows of text, or a typed table, into a sheet of the wanted columns."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorer.errors import ScorerError
from scorer.records.loading.headers import Wanted, match_headers
from scorer.records.loading.sheet import (
    MAX_ROWS,
    SHOWN_OF_A_KIND,
    Cells,
    Fault,
    Sheet,
    encode,
    is_null,
    join_blocks,
)

# How far down the header is looked for.
HEAD_ROWS = 50
TOTALS = frozenset(["total", "totals", "total:", "grand total", "subtotal", "sum"])
PIECE_ROWS = 256
PIECES_IN_BLOCK = 256

NumberedRow = tuple[int, Sequence[str]]


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def find_header(head: Sequence[NumberedRow], wanted: Wanted) -> tuple[tuple[int, int], int]:
    """How well the likeliest header fits, and its index: the first row with the most wanted names."""
    fits = [(wanted.count_in(row), filled(row)) for _, row in head]
    if not fits:
        return (0, 0), 0
    most = max(count for count, _ in fits)
    # A title may name a column too, but is narrower than the table.
    widest = max(width for count, width in fits if count == most)
    wide = (i for i, (count, width) in enumerate(fits) if count == most and 3 * width > 2 * widest)
    index = next(wide, 0)
    return fits[index], index


def sheet_of_rows(rows: Iterator[NumberedRow], wanted: Wanted, origin: str, unit: str) -> Sheet:
    """Skips what is above the header, empty rows, and the header where it is repeated."""
    head = list(islice(rows, HEAD_ROWS))
    (matches, width), index = find_header(head, wanted)
    if not width:
        raise ScorerError(f"{origin} is empty.")
    if wanted.required and not matches and not wanted.others:
        names = ", ".join(f'"{name}"' for name in wanted.required[:6])
        raise ScorerError(
            f"{origin} has no header with the columns that the config names for it, such as {names}. "
            f"Check that it is the right file and kind, with a header in its first {HEAD_ROWS} {unit}s."
        )
    header = list(head[index][1])
    positions, ignored = match_headers(header, wanted, origin)
    sheet = Sheet(origin, {}, np.empty(0, np.int64), unit, ignored)
    fill_sheet(sheet, positions, whole_rows(chain(head[index + 1 :], rows), header, sheet))
    return sheet


def whole_rows(rows: Iterable[NumberedRow], header: list[str], sheet: Sheet) -> Iterator[NumberedRow]:
    """A row with too few or too many cells would put values under the wrong headers, so it is a fault."""
    width = max(place for place, name in enumerate(header, 1) if name.strip())
    for numbered in rows:
        line, row = numbered
        first = row[0].strip() if row else ""
        if not (first or filled(row)) or row == header:
            continue
        if first.lower() in TOTALS and filled(row) < width:
            problem = "is a row of totals. Remove it."
        elif len(row) == width or (len(row) > width and not filled(row[len(header) :])):
            yield numbered
            continue
        else:
            problem = (
                f"has {len(row)} of the header's {width} cells. Complete it, or remove it if it is a note."
                if len(row) < width
                else f"has {len(row)} cells where the header has {width}. Quote values with a separator."
            )
        sheet.note([] if sheet.fault_count >= SHOWN_OF_A_KIND else [Fault(line, None, problem)], 1)


def fill_sheet(sheet: Sheet, positions: dict[str, int], rows: Iterator[NumberedRow]) -> None:
    blocks: dict[str, list[Cells]] = {name: [] for name in positions}
    lines, count = [sheet.lines], 0
    pieces = arrow_pieces(rows)
    while block := list(islice(pieces, PIECES_IN_BLOCK)):
        numbers, cells = zip(*block, strict=True)
        lines.append(np.concatenate(numbers))
        count += len(lines[-1])
        check_length(count, sheet.origin)
        for name, place in positions.items():
            blocks[name].append(encode(pc.list_element(pa.chunked_array(cells), place).combine_chunks()))
    sheet.lines = np.concatenate(lines)
    sheet.columns = {name: join_blocks(blocks.pop(name)) for name in positions}


def arrow_pieces(rows: Iterator[NumberedRow]) -> Iterator[tuple[np.ndarray, pa.Array]]:
    """Few rows are Python objects at a time, which spares memory and the garbage collector."""
    while piece := list(islice(rows, PIECE_ROWS)):
        lines, cells = zip(*piece, strict=True)
        yield np.array(lines), pa.array(cells, pa.list_(pa.string()))


def check_length(rows: int, origin: str) -> None:
    if rows > MAX_ROWS:
        raise ScorerError(f"{origin} has more than {MAX_ROWS:,} rows, which is the limit. Split it by term.")


def sheet_of_table(table: pa.Table, wanted: Wanted, origin: str) -> Sheet:
    positions, ignored = match_headers(table.column_names, wanted, origin)
    columns = {name: as_cells(table.column(place), name, origin) for name, place in positions.items()}
    empty = np.ones(table.num_rows, bool)
    for cells in columns.values():
        empty &= is_null(cells)
    columns = {name: cells.filter(~empty) for name, cells in columns.items()}
    return Sheet(origin, columns, np.flatnonzero(~empty) + 1, "row", ignored, decimal=".")


def as_cells(column: pa.ChunkedArray, name: str, origin: str) -> Cells:
    try:
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
            # Arrow would write a long id with an exponent.
            if pc.all(pc.equal(column, pc.floor(column))).as_py() and pc.max(pc.abs(column)).as_py() < 2**53:
                column = column.cast(pa.int64())
        return encode(column.cast(pa.string()).combine_chunks())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise ScorerError(
            f'{origin}: column "{name}" holds {column.type}, not text, numbers or dates.'
        ) from None
