"""For files with no dates: a calendar built from years and seasons, and awards given in years of study."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config import Config
from scorer.config.records import Season
from scorer.records.loading.attributes import number_cells
from scorer.records.loading.keys import group_rows, read_joined
from scorer.records.loading.numbers import read_numbers
from scorer.records.loading.records import student_ids
from scorer.records.loading.sheet import Cells, Sheet, encode
from scorer.records.loading.stored import stored_terms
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
        years = [year for year in np.unique(award_years(copy, config)).tolist() if year]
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


def award_years(sheet: Sheet, config: Config) -> np.ndarray:
    """By column and row: the year that opens the academic year of an award, or 0. Entry is in year 1."""
    layout = config.records.outcomes
    codes, years = academic_years(sheet, layout.term_code, config.records.seasons)
    problem = f"is not a year such as 2017-18 and one of {', '.join(config.records.seasons)}."
    sheet.reject_values(codes, [year is None for year in years], layout.term_code[-1], problem)
    entered = pa.array(years, pa.int64()).take(codes.indices).fill_null(0).to_numpy()
    cells = {name: number_cells(sheet, name) for name in layout.years_to_award}
    awarded = []
    for name, column in read_numbers(sheet, cells, config.records.decimal).items():
        taken = pc.ceil(column.fill_null(0)).to_numpy().astype(int)
        wild = (taken < 0) | (taken > MAX_YEARS_TO_AWARD)
        sheet.reject(wild, name, f"is not a number of years from 0 to {MAX_YEARS_TO_AWARD}.", cells[name])
        awarded.append(np.where((taken > 0) & (entered > 0) & ~wild, entered + taken - 1, 0))
    return np.array(awarded)


def award_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    """Each award falls in the last required term of its year, and is known when that year is over."""
    seasons = config.records.seasons
    ids, erased = student_ids(connection, sheet, config.records.outcomes.student_id, config)
    years = award_years(sheet, config)
    rows = np.nonzero(years)[1]
    calendars = [list(terms_of_year(year, seasons)) for year in years[years > 0].tolist()]
    codes = [max((starts, code) for code, starts, _, required in terms if required)[1] for terms in calendars]
    keys = {
        "student_id": ids.take(rows),
        "term_code": encode(pa.array(codes, pa.string())),
        "kind": encode(pa.repeat("award", len(rows))),
    }
    known_on = pa.array([max(results for _, _, results, _ in terms) for terms in calendars], pa.date32())
    order, firsts = group_rows(list(keys.values()))
    return Rows("outcomes", keys, {"known_on": known_on}, order[order == firsts]).without(erased[rows])
