"""Input past a limit is refused from its opening or its outline. tests/benchmarks/limits.py times that."""

import gzip
import io

import pandas as pd
import pyreadstat
import pytest

from scorer.config import load_config
from scorer.errors import ScorerError
from scorer.records.loading import delimited, files, headers
from scorer.records.loading.files import read_file
from scorer.records.loading.headers import Wanted
from scorer.records.loading.sheet import LOG_LIMITS, USUAL_LIMITS, Limits
from scorer.store.connection import connect
from tests.fixtures.loading import SAMPLES, Loader
from tests.reading import edited, ods, ods_of, read, xlsx

HEADER = b"id,name\n"
SMALL = [["id", "name"], ["A", "Ann"]]
LONG = "x" * 200_000


def stray_cell(xml):
    """The worksheet still says that it ends at B2."""
    return xml.replace(b"</sheetData>", b'<row r="900000"><c r="Z900000"><v>1</v></c></row></sheetData>')


def shared_by_many():
    content = xlsx([["id", "name"], *[["A", "Ann"]] * 600])
    return edited(content, "sharedStrings.xml", lambda xml: xml.replace(b"Ann", b"x" * 1_900_000))


REPEATED = (
    '<table:table-row table:number-rows-repeated="1000000"><table:table-cell office:value-type="float" '
    'office:value="1" table:number-columns-repeated="1000"/></table:table-row>'
)
CASES = {
    "a long line": (lambda: HEADER + b"x" * (4 << 20), "line 2: it is longer than 2 MB"),
    "a line of commas": (lambda: b"," * (4 << 20), "line 1: it is longer than 2 MB"),
    "lines of commas": (lambda: b",,,\n" * 1000, "nothing but separators"),
    "a header and commas": (
        lambda: HEADER + b",\n" * 3_500_000,
        "lines in a row with nothing but separators",
    ),
    "a long cell": (lambda: HEADER + f"A,{LONG}".encode(), 'line 2, column "name": a cell has over 131,072'),
    "a long quoted cell": (lambda: HEADER + f'A,",{LONG}"'.encode(), "a cell has over 131,072"),
    "faults throughout": (lambda: HEADER + b"A,b,c\n" * 20_000, "at least 20,000 faults"),
    "an oversized gzip": (lambda: gzip.compress(b"A,%b\n" % (b"n" * 999) * 4000) * 700, "more than 2 GB"),
    "a long Parquet value": (lambda: pd.DataFrame({"id": ["x" * 10**7]}).to_parquet(), "a cell has over"),
    "one among many": (lambda: pd.DataFrame({"id": [LONG, *"abcdef"]}).to_parquet(), "a cell has over"),
    "a stray cell": (lambda: edited(xlsx(SMALL), "sheet1.xml", stray_cell), "reaches Z900000"),
    "a workbook bomb": (
        lambda: edited(xlsx(SMALL), "sheet1.xml", lambda xml: xml + b" " * (40 << 20)),
        "150 times",
    ),
    "a long shared text": (
        lambda: edited(xlsx(SMALL), "sharedStrings.xml", lambda xml: xml.replace(b"Ann", b"x" * (4 << 20))),
        "a cell has over",
    ),
    "a text shared by many": (shared_by_many, "more than 1 GB"),
    "repeated ODS cells": (lambda: ods_of(REPEATED), "reaches ALL1000000"),
    "a long ODS cell": (lambda: ods([["id"], [LONG]]), "a cell has over"),
}


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused_with_the_limit(tmp_path, case):
    build, cause = CASES[case]
    with pytest.raises(ScorerError, match=cause):
        read(tmp_path, build(), "id")


def test_a_file_is_refused_by_its_size_alone(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(USUAL_LIMITS.bytes + 1)
    with pytest.raises(ScorerError, match="more than 2 GB"):
        read_file(tmp_path / "huge.csv", Wanted())


def test_an_oversized_stream_is_refused_long_before_its_end(monkeypatch):
    monkeypatch.setattr(delimited, "TELLING_BYTES", 1)
    stream = io.BytesIO(b"A,Ann\n" * (2 << 20))
    with pytest.raises(ScorerError, match="more than 2,000,000 rows"):
        delimited.survey(stream, lambda: stream.tell() / (12 << 20), Limits(2_000_000, 1 << 30), "file")
    assert stream.tell() == delimited.BLOCK_SIZE


@pytest.mark.parametrize("form", ["to_csv", "to_parquet"])
def test_a_log_may_be_longer_than_other_records(tmp_path, monkeypatch, form):
    monkeypatch.setattr(headers, "USUAL_LIMITS", Limits(3, 1 << 20))
    getattr(pd.DataFrame({"id": range(5)}), form)(tmp_path / "file", index=False)
    with pytest.raises(ScorerError, match="more than 3 rows"):
        read_file(tmp_path / "file", Wanted(("id",)))
    assert Wanted(large=True).limits == LOG_LIMITS
    assert sum(map(len, files.read_batches(tmp_path / "file", Wanted(("id",), large=True)))) == 5


@pytest.mark.parametrize("save", [pyreadstat.write_sav, pyreadstat.write_xport])
def test_a_statistics_file_has_a_limit_on_cells(tmp_path, monkeypatch, save):
    monkeypatch.setattr(files, "MAX_CELLS", 3)
    save(pd.DataFrame({"id": range(5)}), tmp_path / "file")
    with pytest.raises(ScorerError, match="over 3 cells"):
        read_file(tmp_path / "file", Wanted(("id",)))


def test_what_spreadsheets_really_leave_around_a_table_is_within_the_limits(tmp_path):

    assert read(tmp_path, HEADER + b"A,Ann\n" + b",\n" * 1_048_574)["id"] == ["A"]
    styled = b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
    content = edited(xlsx(SMALL), "sheet1.xml", lambda xml: xml.replace(b"</sheetData>", styled))
    assert read(tmp_path, content)["id"] == ["A"]


@pytest.mark.parametrize("stored", [0, 1])
def test_a_load_into_a_table_that_was_analysed_while_empty_does_not_read_it_for_each_row(
    database_url, stored, tmp_path
):
    ids = [f"S{number}" for number in range(2_000)]
    with connect(database_url) as connection:
        loader = Loader(connection, load_config(SAMPLES / "scorer.toml"), tmp_path)
        connection.execute("INSERT INTO scorer.students (student_id) SELECT unnest(%s::text[])", [ids])
        connection.execute("INSERT INTO scorer.advisers SELECT unnest(%s::text[]), 'ana'", [ids[:stored]])
        connection.execute("ANALYZE scorer.advisers")
        header = loader.sample("advisers").splitlines()[0]
        with connection.transaction():
            loader.load("advisers", "\n".join([header, *(f"{each},ana" for each in ids)]))
            pages = "SELECT pg_stat_get_xact_blocks_fetched('scorer.advisers'::regclass)"
            assert connection.execute(pages).fetchone()[0] < 4 * len(ids)
        assert len(loader.stored("advisers")) == len(ids)
