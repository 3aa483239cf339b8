"""Reads CSV, TSV, gzip, spreadsheet and Parquet files. The format is told from the content, not the name."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as parquet
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from scorer.config.encoding import encoding_of
from scorer.errors import ScorerError
from scorer.records.loading.headers import Wanted, match_headers
from scorer.records.loading.sheet import Sheet
from scorer.records.loading.tables import (
    HEAD_ROWS,
    NumberedRow,
    check_length,
    find_header,
    sheet_of_rows,
    sheet_of_table,
)

MAX_BYTES = 2 << 30
MAX_WORKBOOK_BYTES = 1 << 30
MAX_WORKSHEET_CELLS = 50_000_000
LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
SEPARATORS = ",;\t|"
GZIP, ZIP, OLD_EXCEL, PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"


def read_file(path: Path, wanted: Wanted, encoding: str | None = None) -> Sheet:
    data = read_bytes(path)
    if data.startswith(PARQUET):
        return read_parquet(data, wanted, str(path))
    if data.startswith((ZIP, OLD_EXCEL)):
        return read_workbook(data, wanted, str(path))
    return read_text(data, wanted, str(path), encoding or encoding_of(data))


def check_size(size: int, limit: int, origin: object) -> None:
    if size > limit:
        raise ScorerError(
            f"{origin} holds more than {limit >> 30} GB unpacked, which is the limit for its format. "
            "Split it by term, or export fewer columns."
        )


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size, MAX_BYTES, path)
        with path.open("rb") as file, io.BytesIO() as data:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP) else file
            while block := stream.read(1 << 24):
                check_size(data.tell() + len(block), MAX_BYTES, path)
                data.write(block)
            return data.getvalue()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise ScorerError(f"{path} is a damaged or unfinished gzip file. Export it again.") from None
    except OSError as error:
        raise ScorerError(f"Cannot read {path}: {error.strerror}.") from None


def read_parquet(data: bytes, wanted: Wanted, origin: str) -> Sheet:
    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        check_length(file.metadata.num_rows, origin)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), MAX_BYTES, origin)
        headers = file.schema_arrow.names
        positions, ignored = match_headers(headers, wanted, origin)
        table = file.read([headers[place] for place in set(positions.values())])
        sheet = sheet_of_table(table, wanted, origin)
    except (pa.ArrowException, OSError):
        raise ScorerError(f"{origin} is a damaged or unfinished Parquet file. Export it again.") from None
    sheet.ignored = ignored
    return sheet


def read_workbook(data: bytes, wanted: Wanted, origin: str) -> Sheet:
    """Reads the one worksheet that has the wanted columns."""
    try:
        if data.startswith(ZIP):
            check_workbook(zipfile.ZipFile(io.BytesIO(data)), origin)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        shown = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        pages = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in shown}
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise ScorerError(
            f"{origin} cannot be read as a spreadsheet. If it is a zip archive, unpack it. "
            "If it has a password, save a copy without one."
        ) from None

    def rows(name: str) -> Iterator[NumberedRow]:
        for line, row in enumerate(pages[name].iter_rows() if pages[name].height else (), 1):
            yield line, [cell_text(cell) for cell in row]

    fits = {name: find_header(list(islice(rows(name), HEAD_ROWS)), wanted)[0] for name in pages}
    best = max(fits, key=fits.__getitem__)
    # Of worksheets that fit equally, a wider one is not more likely to be meant.
    rivals = [name for name, fit in fits.items() if fit[0] == fits[best][0] > 0]
    if len(rivals) > 1:
        raise ScorerError(
            f'{origin}: the worksheets "{rivals[0]}" and "{rivals[1]}" both have the columns to load. '
            "Save each as a file of its own."
        )
    sheet = sheet_of_rows(rows(best), wanted, origin, "row")
    sheet.decimal = "."
    return sheet


def check_workbook(archive: zipfile.ZipFile, origin: str) -> None:
    """A worksheet is read as one rectangle, so a stray cell far from the table can fill the memory."""
    check_size(sum(part.file_size for part in archive.infolist()), MAX_WORKBOOK_BYTES, origin)
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (corner := LAST_CELL.search(archive.open(name).read(4096))):
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
            if columns * int(corner[2]) > MAX_WORKSHEET_CELLS:
                raise ScorerError(
                    f"{origin} has a worksheet that reaches {(corner[1] + corner[2]).decode()}. The limit "
                    f"is {MAX_WORKSHEET_CELLS:,} cells. Delete what is outside the table, or save it as CSV."
                )


def cell_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell)


def read_text(data: bytes, wanted: Wanted, origin: str, encoding: str) -> Sheet:
    def head(separator: str) -> list[NumberedRow]:
        rows: list[NumberedRow] = []
        with suppress(ScorerError):
            rows.extend(islice(text_rows(data, encoding, separator, origin), HEAD_ROWS))
        return rows

    separator = max(SEPARATORS, key=lambda separator: find_header(head(separator), wanted)[0])
    sheet = sheet_of_rows(text_rows(data, encoding, separator, origin), wanted, origin, "line")
    sheet.encoding = encoding
    if separator == ",":
        sheet.decimal = "."
    return sheet


def text_rows(data: bytes, encoding: str, separator: str, origin: str) -> Iterator[NumberedRow]:
    text = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    line = 1
    try:
        if text.read(1) != "\ufeff":
            text.seek(0)
        padded = re.compile(rf'" +(?={re.escape(separator)}|\r|$)')
        lines = (padded.sub('"', each) if '" ' in each else each for each in text)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        cause = "a quotation mark is not closed, or text follows the closing one"
        if "field limit" in str(error):
            cause = (
                f"a quotation mark is not closed, or a cell has over {csv.field_size_limit():,} characters"
            )
        raise ScorerError(f"{origin}, line {line}: {cause}. Nothing was loaded.") from None
    except UnicodeError:
        raise ScorerError(
            f"{origin} is not text in the encoding {encoding}. Save it as CSV in UTF-8, "
            'or name its encoding in the config, such as records.encoding = "cp1250".'
        ) from None
