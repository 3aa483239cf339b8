"""Reads dates in the usual spellings, and refuses those that could be read in two ways."""

import re
import warnings
from collections.abc import Sequence
from datetime import date, datetime, timedelta

import pyarrow as pa
from dateutil import parser

from scorer.records.loading.sheet import Sheet

ORDERS = ("day-first", "month-first")
YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)([T\s].*)?|(\d{4})(\d\d)(\d\d)(T\d.*)?")
YEAR_LAST = re.compile(r"(\d\d?)([-/.])\s?(\d\d?)\2\s?(\d{4}|\d\d)([T\s,].*)?")
SPREADSHEET_DAY = re.compile(r"[2-7]\d{4}([.,]\d+)?")
# Oracle writes a time as 11.30.00.000000 PM.
DOTTED_TIME = re.compile(r"\s\d\d?\.\d\d\.\d\d\b.*")
SPREADSHEET_EPOCH = date(1899, 12, 30)
TWO_DEFAULTS = (datetime(2001, 1, 1), datetime(2003, 3, 3))
YEARS = range(1900, 2200)

full_year = parser.parserinfo().convertyear


def calendar_day(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if year in YEARS else None
    except ValueError:
        return None


def worded_day(text: str) -> date | None:
    """Such as 25-AUG-24. Two defaults show whether the parser had to make up a part."""
    if len(text) > 60 or not re.search("[A-Za-z]{3}", text):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            days = {parser.parse(text, default=default, dayfirst=True).date() for default in TWO_DEFAULTS}
    except (ValueError, OverflowError):
        return None
    day = days.pop()
    return day if not days and day.year in YEARS else None


def possible_days(text: str) -> dict[str, date]:
    """The date that the text is in each order that fits it."""
    if found := YEAR_LAST.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), full_year(int(found[4]))
        # Nobody writes the month first with dots.
        days = [
            calendar_day(year, second, first),
            None if found[2] == "." else calendar_day(year, first, second),
        ]
    elif found := YEAR_FIRST.fullmatch(text):
        days = 2 * [calendar_day(*map(int, found.group(1, 2, 3) if found[1] else found.group(5, 6, 7)))]
    elif SPREADSHEET_DAY.fullmatch(text):
        days = [SPREADSHEET_EPOCH + timedelta(int(text[:5]))] * 2
    else:
        days = 2 * [worded_day(DOTTED_TIME.sub("", text))]
    return {order: day for order, day in zip(ORDERS, days, strict=True) if day}


def read_dates(sheet: Sheet, names: Sequence[str], order: str | None) -> list[pa.Array]:
    """Each column's days, with its faults noted in the sheet.

    The order of day and month is the config's, or else the one that the file's other dates show.
    """
    found = {name: list(map(possible_days, sheet.columns[name].dictionary.to_pylist())) for name in names}
    shown = {order for column in found.values() for days in column if len(days) == 1 for order in days}
    doubt = (
        "could be day-first or month-first. Write it as 2024-08-25, "
        'or set records.date_order to "day-first" or "month-first".'
    )
    if order or len(shown) == 1:
        order = order or shown.pop()
        doubt = f"is not {order}, as records.date_order says. Write it as 2024-08-25."
    elif shown:
        doubt = "is one of a mix of day-first and month-first dates. Write it as 2024-08-25."
    columns = []
    for name, column in found.items():
        cells = sheet.columns[name]
        days = [each.get(order or ORDERS[0]) if order or is_certain(each) else None for each in column]
        sheet.reject_values(cells, [not each for each in column], name, "is not a date, such as 2024-08-25.")
        doubtful = [bool(each) and day is None for each, day in zip(column, days, strict=True)]
        sheet.reject_values(cells, doubtful, name, doubt)
        columns.append(pa.array(days, pa.date32()).take(cells.indices))
    return columns


def is_certain(days: dict[str, date]) -> bool:
    """Whether both orders give the same day."""
    return len(days) == len(ORDERS) and len(set(days.values())) == 1
