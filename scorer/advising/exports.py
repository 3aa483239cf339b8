"""Turns a list of students into CSV, XLSX or JSON, in which text stays text."""

import csv
import io
import json
import tempfile
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from psycopg.rows import dict_row

from scorer.advising.lists import Selection
from scorer.advising.pages import facts_of, rows_of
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
    csv.writer(text).writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in rows)
    # Without the byte order mark, Excel garbles accents.
    return text.getvalue().encode("utf-8-sig")


def as_json(columns: Sequence[str], rows: Rows) -> bytes:
    """One object for each row, exactly as stored."""
    return json_bytes([dict(zip(columns, row, strict=True)) for row in rows])


def json_bytes(value: object) -> bytes:
    """Indented JSON in UTF-8, with days in ISO form."""
    return json.dumps(value, ensure_ascii=False, indent=2, default=date.isoformat).encode() + b"\n"


def as_xlsx(columns: Sequence[str], rows: Rows) -> bytes:
    """One sheet, in which text is never taken for a number, a formula or a link."""
    from xlsxwriter import Workbook

    if len(rows) > SHEET_ROWS:
        raise ScorerError(f"A sheet holds {SHEET_ROWS:,} rows, and the list has {len(rows):,}. Use CSV.")
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet("List")
        text, share = book.add_format({"num_format": "@"}), book.add_format({"num_format": "0.0%"})
        heading = book.add_format({"bold": True, "bottom": 1})
        for line, row in enumerate([columns, *rows]):
            style = text if line else heading
            for column, value in enumerate(row):
                if not isinstance(value, str):
                    sheet.write(line, column, value, share if isinstance(value, float) else None)
                elif value.startswith("<r>") and value.endswith("</r>"):
                    # XlsxWriter would take this for its own markup.
                    sheet.write_rich_string(line, column, value[0], value[1], value[2:], style)
                else:
                    sheet.write_string(line, column, value, style)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(columns) - 1)
        sheet.autofit(500)
    return content.getvalue()


FORMATS: dict[str, Callable[[Sequence[str], Rows], bytes]] = {"csv": as_csv, "xlsx": as_xlsx, "json": as_json}


def export_list(
    connection: Connection, kind: str, selection: Selection, limit: int | None = None
) -> tuple[bytes, int]:
    """The file's content, and how many students it holds. The facts in `[contact]` come last."""
    cursor = connection.cursor(row_factory=dict_row).execute(selection.select("*", limit))
    found = cursor.fetchall()
    columns = [column.name for column in cursor.description or () if column.name != "plain_name"]
    ids = [row["student_id"] for row in found]
    if added := selection.list.added_columns:
        overviews = rows_of(connection, "student_overview", ids, ", ".join(["student_id", *added]))
        found, columns = [row | overviews[row["student_id"]][0] for row in found], [*columns, *added]
    facts = facts_of(connection, ids)
    table = [[*map(row.get, columns), *(fact["value"] for fact in facts[row["student_id"]])] for row in found]
    for fact in next(iter(facts.values()), []):
        header = fact["label"] if fact["kind"] == "fact" else fact["kind"]
        columns.append(f"{header} ({fact['position']})" if header in columns else header)
    return FORMATS[kind](columns, table), len(table)


def format_of(path: Path) -> str:
    """The key of FORMATS that a file's name asks for."""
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
