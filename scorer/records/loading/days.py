"""Puts dates and times into the college's days."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config import Config
from scorer.records.loading.attributes import number_cells
from scorer.records.loading.dates import is_certain, possible_days, read_dates
from scorer.records.loading.sheet import Cells, Sheet, is_null, recode

# How exports write that there is no date. Moodle writes 0.
NO_DATE = ("NaT", "0", "0000-00-00", "0000-00-00 00:00:00")
# Seconds or milliseconds since 1970.
UNIX_TIME = r"^([0-9]{9,10}(\.[0-9]+)?|[0-9]{12,13})$"
DATE_AND_TIME = (
    r"(?i)^(?P<date>.+?)[T\s,]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::\d\d(?:[.,]\d+)?)?\s*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?P<zone>Z|UTC|GMT)?\s*(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?$"
)
MIDNIGHT = r"[T ]00:00(:00(\.0+)?)?(Z|[-+][0-9:]+)?$"
SECONDS_IN_DAY = 86_400


@dataclass(frozen=True)
class Times:
    """A column's values, each split into its date and what its time adds."""

    dates: Cells
    # For each distinct value that states its zone: the seconds from midnight UTC on its date.
    seconds: pa.Array
    # Whether any value has a time of day.
    timed: bool


def read_days(sheet: Sheet, names: Sequence[str], config: Config) -> dict[str, pa.Array]:
    """The days in those of the named columns that the sheet has. A time with no zone is the college's own."""
    cells = {name: without_blanks(sheet, name) for name in names if name in sheet.columns}
    times = {name: split_times(column) for name, column in cells.items()}
    return college_days(sheet, cells, times, config.records.date_order, config.worker.time_zone)


def read_days_in_batches(
    sheets: Iterable[Sheet], name: str, config: Config
) -> Iterator[tuple[Sheet, pa.Array, bool]]:
    """Each sheet with its days, and whether it has times. A row with no day is a fault.

    A log that begins on 01/10/2024 shows the order of day and month only on the 13th, so its first batches
    wait for that.
    """
    order: str | None = config.records.date_order
    waiting: list[tuple[Sheet, Cells, Times]] = []

    def release() -> Iterator[tuple[Sheet, pa.Array, bool]]:
        while waiting:
            sheet, cells, times = waiting.pop(0)
            days = college_days(sheet, {name: cells}, {name: times}, order, config.worker.time_zone)
            yield sheet, days[name], times.timed

    for sheet in sheets:
        cells = without_blanks(sheet, name)
        sheet.reject(is_null(cells), name, "is empty.")
        waiting.append((sheet, cells, times := split_times(cells)))
        found = [days for days in map(possible_days, times.dates.dictionary.to_pylist()) if days]
        shown = {each for days in found if len(days) == 1 for each in days}
        if order is None and len(shown) == 1:
            order = shown.pop()
        if order or shown or (len(waiting) == 1 and all(map(is_certain, found))):
            yield from release()
    yield from release()


def without_blanks(sheet: Sheet, name: str) -> Cells:
    cells = number_cells(sheet, name, NO_DATE[:1])
    blank = pc.is_in(cells.dictionary, pa.array(NO_DATE))
    return recode(cells, pc.if_else(blank, None, cells.dictionary)) if blank.true_count else cells


def split_times(cells: Cells) -> Times:
    """A log has millions of distinct times and few dates, and only the dates are read one by one."""
    texts = cells.dictionary
    if not pc.match_substring_regex(texts, r":|[0-9]{9}").true_count:
        return Times(cells, pa.nulls(len(texts), pa.int64()), timed=False)
    dates, seconds = split_iso(texts) or split_unix(texts) or split_any(texts)
    # A data frame writes each plain date as its midnight.
    timed = pc.match_substring_regex(texts, MIDNIGHT).false_count > 0
    return Times(recode(cells, dates), seconds, timed)


def split_iso(texts: pa.Array) -> tuple[pa.Array, pa.Array] | None:
    """The quick way, for ISO 8601 times of which all or none state their zone."""
    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid):
            # Arrow is slow to refuse a long column, so its first values go ahead.
            texts[:100].cast(pa.timestamp("us", zone))
            dates, seconds = split_instants(texts.cast(pa.timestamp("us", zone)).cast(pa.int64()), 10**6)
            return dates, seconds if zone else pa.nulls(len(texts), pa.int64())
    return None


def split_unix(texts: pa.Array) -> tuple[pa.Array, pa.Array] | None:
    if pc.match_substring_regex(texts, UNIX_TIME).false_count:
        return None
    numbers = texts.cast(pa.float64()).to_numpy()
    return split_instants(pa.array(np.where(numbers < 1e11, 1000 * numbers, numbers).astype(np.int64)), 1000)


def split_instants(instants: pa.Array, per_second: int) -> tuple[pa.Array, pa.Array]:
    days, seconds = np.divmod(instants.to_numpy() // per_second, SECONDS_IN_DAY)
    return pa.array(days.astype("datetime64[D]")).cast(pa.string()), pa.array(seconds)


def split_any(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    parts = pc.extract_regex(texts, DATE_AND_TIME)

    def part(name: str) -> np.ndarray:
        return pc.utf8_lower(pc.struct_field(parts, name)).fill_null("").to_numpy(zero_copy_only=False)

    def number(name: str) -> np.ndarray:
        return pc.utf8_lpad(pc.struct_field(parts, name).fill_null(""), 1, "0").cast(pa.int64()).to_numpy()

    half, sign = part("half"), part("sign")
    hour = np.where(half == "", number("hour"), number("hour") % 12 + 12 * (half == "p"))
    offset = np.where(sign == "-", -1, 1) * (60 * number("hours") + number("minutes"))
    seconds = pa.array(60 * (60 * hour + number("minute") - offset), mask=(part("zone") == "") & (sign == ""))
    dates = pc.coalesce(pc.struct_field(parts, "date"), texts)
    unix = pc.match_substring_regex(texts, UNIX_TIME)
    if unix.true_count and (split := split_unix(texts.filter(unix))):
        return pc.replace_with_mask(dates, unix, split[0]), pc.replace_with_mask(seconds, unix, split[1])
    return dates, seconds


def college_days(
    sheet: Sheet, cells: dict[str, Cells], times: dict[str, Times], order: str | None, zone: str
) -> dict[str, pa.Array]:
    dated = replace(sheet, columns={name: each.dates for name, each in times.items()})
    days = dict(zip(times, read_dates(dated, list(times), order), strict=True))
    sheet.faults, sheet.fault_count = dated.faults, dated.fault_count
    for name, each in times.items():
        if each.seconds.null_count < len(each.seconds):
            midnight = days[name].cast(pa.timestamp("s")).cast(pa.int64())
            instants = pc.add(midnight, each.seconds.take(cells[name].indices)).cast(pa.timestamp("s", zone))
            days[name] = pc.coalesce(pc.local_timestamp(instants).cast(pa.date32()), days[name])
    return days
