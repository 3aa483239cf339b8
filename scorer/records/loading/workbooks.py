"""Reads XLSX, XLS and ODS workbooks, with their merged cells, and refuses cells that hold no real value."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from scorer.errors import ScorerError
from scorer.records.loading.headers import HEAD_ROWS, Header, NumberedRow, Wanted, check_header, find_header
from scorer.records.loading.sheet import Fault, Sheet
from scorer.records.loading.tables import FAILED_FORMULA, SheetBuilder, blocks_of, sheets_of_rows
from scorer.records.loading.workbook_xml import WORKBOOK_LIMITS, Outline, cell_name, outline_workbook

UNREADABLE = (
    *(CalamineError, zipfile.BadZipFile, zlib.error, ParseError, ExpatError),
    *(RuntimeError, KeyError, ValueError, EOFError),
)
UNSAVED = "is a formula with no saved value. Open the workbook in a spreadsheet, calculate it and save it."


@dataclass
class Worksheet:
    name: str
    cells: CalamineSheet
    outline: Outline
    header: Header


def read_workbook(stream: IO[bytes], wanted: Wanted, origin: str) -> Sheet:
    """Reads the one visible worksheet that has the wanted columns."""
    try:
        page = best_worksheet(stream, wanted, origin)
    except UNREADABLE:
        raise ScorerError(
            f"{origin} cannot be read as a spreadsheet. If it is a zip archive, unpack it. "
            "If it has a password, save a copy without one."
        ) from None
    builder = SheetBuilder(page.header.names, replace(wanted, large=False), origin)
    (sheet,) = sheets_of_rows(blocks_of(body_rows(page, builder)), page.header, builder)
    names = {first_column(page.cells) + place: name for name, place in builder.positions.items()}
    for places, problem in ((page.outline.errors, FAILED_FORMULA), (page.outline.unsaved, UNSAVED)):
        read = [(row, column) for row, column in places if column in names and row >= page.header.line]
        faults = (
            Fault(row + 1, names[column], f"cell {cell_name((row, column))} {problem}")
            for row, column in read
        )
        sheet.note(faults, len(read))
    return sheet


def best_worksheet(stream: IO[bytes], wanted: Wanted, origin: str) -> Worksheet:
    outlines, is_ods = {}, False
    if stream.read(2) == b"PK":
        with zipfile.ZipFile(stream) as archive:
            outlines, is_ods = outline_workbook(archive, origin), "content.xml" in archive.namelist()
    WORKBOOK_LIMITS.check(origin, size=stream.seek(0, 2))
    stream.seek(0)
    book = CalamineWorkbook.from_filelike(stream)
    best, rival = None, None
    for name in (each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible):
        cells = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        outline = outlines.get(name, Outline())
        outline.merged += [] if is_ods else cells.merged_cell_ranges
        head = [(line, list(map(cell_text, row))) for line, row in islice(rows_of(cells), HEAD_ROWS)]
        page = Worksheet(name, cells, outline, find_header(head, wanted))
        # Of worksheets that fit equally, a wider one is not more likely to be meant.
        if best and page.header.fit[0] >= best.header.fit[0]:
            rival = (best.name, name) if page.header.fit[0] == best.header.fit[0] > 0 else None
        if not best or page.header.fit > best.header.fit:
            best = page
    if rival:
        raise ScorerError(
            f'{origin}: the worksheets "{rival[0]}" and "{rival[1]}" both have the columns to load. '
            "Save each as a file of its own."
        )
    if not best:
        raise ScorerError(f"{origin} has no visible worksheet.")
    check_header(best.header, wanted, origin, "row")
    return best


def rows_of(cells: CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    """Each row's number and cells. The empty columns to the left of the table are left out."""
    return enumerate(cells.iter_rows(preserve_errors=True) if cells.height else (), 1)


def first_column(cells: CalamineSheet) -> int:
    return cells.start[1] if cells.start else 0


def cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    return "" if isinstance(cell, CellError) else str(cell)


def body_rows(page: Worksheet, builder: SheetBuilder) -> Iterator[NumberedRow]:
    """The rows below the header, where a merged cell holds for its whole range. Errors go to the outline."""
    left, width = first_column(page.cells), len(page.header.names)
    starting = defaultdict(list)
    for (top, start), (bottom, end) in page.outline.merged:
        if top >= page.header.line and 0 <= start - left < width:
            starting[top + 1].append((bottom + 1, start - left, min(end - left + 1, width)))
    # For each column in a merged range: the range's last row, and its value.
    covered: dict[int, tuple[int, Any]] = {}
    fractions: set[int] = set()
    for line, row in islice(rows_of(page.cells), page.header.line, None):
        for last, start, end in starting.get(line, ()):
            if start == 0 and end == width > 1 and row[0] != "":
                problem = "is a heading or a note, merged across the table. Remove it."
                builder.sheet.reject_line(line, problem)
                row[0] = ""
            covered |= dict.fromkeys(range(start, end), (last, row[start]))
        covered = {place: each for place, each in covered.items() if each[0] >= line}
        for place, (_, value) in covered.items():
            row[place] = value
        for place, cell in enumerate(row):
            if type(cell) is not str:
                row[place] = text = cell_text(cell)
                if type(cell) is CellError:
                    page.outline.errors.append((line - 1, left + place))
                elif "." in text:
                    fractions.add(place)
        yield line, row
    builder.sheet.typed |= {name for name, place in builder.positions.items() if place in fractions}
