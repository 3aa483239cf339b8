"""Turns the list into CSV, XLSX or JSON, in which text stays text."""

import csv
import io
import json
import tempfile
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from scorer.advising.queries import Selection, list_query
from scorer.errors import ScorerError
from scorer.store.connection import Connection

Rows = Sequence[Sequence[Any]]

FORMULA_STARTS = ("=", "+", "-", "@")
SHEET_ROWS = 1_048_575


def as_csv(columns: Sequence[str], rows: Rows) -> bytes:
    """A spreadsheet runs a cell that looks like a formula, quoted or not, unless an apostrophe leads it."""

    def cell(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS) else value

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    text.write(",".join(columns) + "\r\n")
    writer.writerows(map(cell, row) for row in rows)
    # Without the byte order mark, Excel garbles accents.
    return text.getvalue().encode("utf-8-sig")


def as_json(columns: Sequence[str], rows: Rows) -> bytes:
    return json_bytes([dict(zip(columns, row, strict=True)) for row in rows])


def json_bytes(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=2, default=date.isoformat).encode() + b"\n"


def as_xlsx(columns: Sequence[str], rows: Rows) -> bytes:
    from xlsxwriter import Workbook

    if len(rows) > SHEET_ROWS:
        raise ScorerError(f"A sheet holds {SHEET_ROWS:,} rows, and the list has {len(rows):,}. Use CSV.")
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet("List")
        text, share = book.add_format({"num_format": "@"}), book.add_format({"num_format": "0.0%"})
        sheet.write_row(0, 0, columns, book.add_format({"bold": True, "bottom": 1}))
        for line, row in enumerate(rows, 1):
            for column, value in enumerate(row):
                if not isinstance(value, str):
                    sheet.write(line, column, value, share if isinstance(value, float) else None)
                elif value.startswith("<r>") and value.endswith("</r>"):
                    # XlsxWriter would take this for its own markup.
                    sheet.write_rich_string(line, column, value[0], value[1], value[2:], text)
                else:
                    sheet.write_string(line, column, value, text)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(columns) - 1)
        sheet.autofit(500)
    return content.getvalue()


FORMATS: dict[str, Callable[[Sequence[str], Rows], bytes]] = {"csv": as_csv, "xlsx": as_xlsx, "json": as_json}


def export_list(
    connection: Connection, kind: str, selection: Selection, limit: int | None = None
) -> tuple[bytes, int]:
    """The file's content, and how many students it holds."""
    cursor = connection.execute(list_query(selection, limit))
    rows = cursor.fetchall()
    return FORMATS[kind]([column.name for column in cursor.description or ()], rows), len(rows)


def format_of(path: Path) -> str:
    if (kind := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise ScorerError(f"Cannot tell a format from {path}. End its name in .csv, .xlsx or .json.")
    return kind


def write_private(path: Path, content: bytes) -> None:
    """Whole or not at all, and readable by its owner alone."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            draft.write_bytes(content)
            draft.replace(path)
    except OSError as error:
        raise ScorerError(f"Cannot write {path}: {error.strerror}.") from None
