"""For files with no dates: a calendar built from years and seasons, and awards given in years of study."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config import Config
from scorer.config.records import Season
from scorer.records.loading.attributes import number_cells
from scorer.records.loading.ids import student_ids
from scorer.records.loading.keys import group_rows, read_joined
from scorer.records.loading.numbers import read_numbers
from scorer.records.loading.records import stored_terms
from scorer.records.loading.sheet import Cells, Sheet, encode, is_null
from scorer.records.loading.writing import Rows
from scorer.store.connection import Connection

YEAR_AND_SEASON = re.compile(r"((?:19|20)\d\d)[-/\u2013](?:\d\d|\d{4}) (.+)")
MAX_YEARS_TO_AWARD = 20


def term_code(year: int, season: str) -> str:
    return f"{year}-{(year + 1) % 100:02} {season}"


def academic_years(
    sheet: Sheet, names: tuple[str, ...], seasons: Mapping[str, Season]
) -> tuple[Cells, list[int | None]]:
    """The rows' term codes, and the year in which each distinct code's academic year opens."""
    codes = read_joined(sheet, names)
    matches = [YEAR_AND_SEASON.fullmatch(code) for code in codes.dictionary.to_pylist()]
    known = {season.casefold() for season in seasons}
    return codes, [int(found[1]) if found and found[2].casefold() in known else None for found in matches]


def terms_of_year(year: int, seasons: Mapping[str, Season]) -> Iterator[tuple[str, date, date, bool]]:
    opens = next(iter(seasons.values())).starts
    for name, season in seasons.items():
        first = year + (season.starts < opens)
        starts = date.fromisoformat(f"{first}-{season.starts}")
        results = date.fromisoformat(f"{first + (season.results < season.starts)}-{season.results}")
        yield term_code(year, name), starts, results, season.required


def calendar_for(connection: Connection, config: Config, kind: str, sheet: Sheet) -> Sheet | None:
    """The terms that are not yet stored, from the first year in the sheet to a horizon past its last."""
    seasons, layout = config.records.seasons, config.records.terms
    if not seasons or kind not in ("enrolments", "courses", "outcomes"):
        return None
    # The sheet's faults are found again when its rows are checked.
    copy = replace(sheet, faults=[])
    if kind == "outcomes" and config.records.outcomes.years_to_award:
        years = [int(last_required_term(day, seasons)[:4]) for day in set(award_deadlines(copy, config)[1])]
    else:
        names = getattr(config.records, kind).term_code
        years = [year for year in academic_years(copy, names, seasons)[1] if year]
    if not years:
        return None
    stored = stored_terms(connection)
    years += [int(found[1]) for found in map(YEAR_AND_SEASON.fullmatch, stored) if found][:1]
    terms = [
        term
        for year in range(min(years), max(years) + 2)
        for term in terms_of_year(year, seasons)
        if term[0] not in stored
    ]
    if not terms:
        return None
    headers = (layout.term_code[0], layout.starts_on, layout.results_on, layout.required)
    columns = {
        header: encode(pa.array(values).cast(pa.string()))
        for header, values in zip(headers, zip(*terms, strict=True), strict=True)
    }
    return Sheet("the calendar of records.seasons", columns, np.arange(len(terms)) + 1, "row")


def award_deadlines(sheet: Sheet, config: Config) -> tuple[np.ndarray, list[date]]:
    """The row of each award, and the last day on which it can have been made.

    A file gives the days from the start of the term of entry to the award, over 365 and rounded up.
    """
    layout, seasons = config.records.outcomes, config.records.seasons
    codes, years = academic_years(sheet, layout.term_code, seasons)
    problem = f"is not a year such as 2017-18 and one of {', '.join(seasons)}."
    sheet.reject_values(codes, [year is None for year in years], layout.term_code[-1], problem)
    starts = [
        year and next(term[1] for term in terms_of_year(year, seasons) if same_season(term[0], code))
        for code, year in zip(codes.dictionary.to_pylist(), years, strict=True)
    ]
    entered = pa.array(starts, pa.date32()).take(codes.indices)
    cells = {name: number_cells(sheet, name) for name in layout.years_to_award}
    taken = []
    for name, column in read_numbers(sheet, cells, config.records.decimal).items():
        whole = pc.ceil(column.fill_null(0)).to_numpy().astype(int)
        wild = (whole < 0) | (whole > MAX_YEARS_TO_AWARD)
        sheet.reject(wild, name, f"is not a number of years from 0 to {MAX_YEARS_TO_AWARD}.", cells[name])
        taken.append(np.where(wild | is_null(entered), 0, whole))
    columns, rows = np.nonzero(taken)
    days = (365 * np.array(taken)[columns, rows]).tolist()
    return rows, [
        day + timedelta(after) for day, after in zip(entered.take(rows).to_pylist(), days, strict=True)
    ]


def same_season(code: str, other: str) -> bool:
    return code.split(" ", 1)[1].casefold() == other.split(" ", 1)[1].casefold()


def last_required_term(day: date, seasons: Mapping[str, Season]) -> str:
    """The code of the last required term whose results are out on a day."""
    terms = (term for year in range(day.year - 3, day.year + 1) for term in terms_of_year(year, seasons))
    return max((results, code) for code, _, results, required in terms if required and results <= day)[1]


def award_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    """Each award is known when its year of study is over, and falls in that year's last required term."""
    who = student_ids(connection, sheet, config.records.outcomes.student_id, config)
    rows, deadlines = award_deadlines(sheet, config)
    terms = {day: last_required_term(day, config.records.seasons) for day in set(deadlines)}
    keys = {
        "student_id": who.ids.take(rows),
        "term_code": encode(pa.array([terms[day] for day in deadlines], pa.string())),
        "kind": encode(pa.repeat("award", len(rows))),
    }
    order, firsts = group_rows(list(keys.values()))
    known_on = {"known_on": pa.array(deadlines, pa.date32())}
    return Rows("outcomes", keys, known_on, order[order == firsts]).without(who.erased[rows])
