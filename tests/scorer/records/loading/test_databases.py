"""Sources on MariaDB and SQLite."""

import os
import sqlite3
import sys
import traceback
from contextlib import closing
from decimal import Decimal

import pandas as pd
import pyarrow.csv as csv
import pytest
import sqlalchemy

from scorer.config.records import Source
from scorer.errors import ScorerError
from scorer.nightly import nightly_run
from scorer.records.loading import load_file
from scorer.records.loading.databases import open_source
from scorer.records.loading.headers import Wanted
from scorer.records.loading.sources import load_sources
from scorer.store.connection import connect
from tests.fixtures.college import unmarked
from tests.reading import columns_of

PEOPLE = """
    CREATE TABLE PEOPLE (
        STUDENT_ID DECIMAL(12, 2), NAME VARCHAR(40), REGION CHAR(10), BURSARY BIT(1), INCOME DECIMAL(12, 3),
        ENTRY_SCORE DOUBLE
    );
    INSERT INTO PEOPLE VALUES (3111142225, 'Łukasz O''Neill', 'North', 1, 1.234, NULL),
        (7, NULL, 'NA', 0, 0, 7.5)
"""


@pytest.fixture(params=["mariadb", "sqlite"])
def warehouse(request, tmp_path, monkeypatch):
    """Runs statements in a database that has PEOPLE, and whose URL is in WAREHOUSE_URL."""
    if request.param == "mariadb":
        run = request.getfixturevalue("mariadb").run
        run(PEOPLE)
        return run

    def run(statement):
        with closing(sqlite3.connect(tmp_path / "sis.db", isolation_level=None)) as database:
            return [database.execute(each).fetchall() for each in statement.split(";")][-1]

    monkeypatch.setenv("WAREHOUSE_URL", f"sqlite:///{tmp_path}/sis.db")
    run(f"PRAGMA journal_mode = WAL; {PEOPLE}")
    return run


def load(loader, query, **settings):
    loader.configure(sources={"students": {"query": query, "url_variable": "WAREHOUSE_URL", **settings}})
    return load_sources(loader.connection, loader.config)


def failure(loader, query, **settings):
    """The whole traceback, as a log would have it."""
    with pytest.raises(ScorerError) as caught:
        load(loader, query, **settings)
    return "".join(traceback.format_exception(caught.value))


def test_upper_case_names_and_the_databases_types_are_read(blank_loader, warehouse):
    blank_loader.configure(records={"decimal": ","})
    load(blank_loader, "-- 100% of them\nSELECT * FROM PEOPLE WHERE REGION NOT LIKE '%:x' ;")
    assert [
        (row["student_id"], row["name"], row["attributes"]) for row in blank_loader.stored("students")
    ] == [
        ("3111142225", "Łukasz O'Neill", {"region": "North", "bursary": "yes", "income": 1.234}),
        ("7", None, {"region": "NA", "bursary": "no", "income": 0, "entry_score": 7.5}),
    ]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM PEOPLE RETURNING *",
        "DROP TABLE PEOPLE",
        "WITH one AS (SELECT 1) DELETE FROM PEOPLE RETURNING *",
        "SELECT * FROM PEOPLE; COMMIT; DELETE FROM PEOPLE; COMMIT",
    ],
)
def test_a_query_cannot_write(blank_loader, warehouse, query):
    assert "The query of sources.students" in failure(blank_loader, query)
    assert len(warehouse("SELECT * FROM PEOPLE")) == 2


def test_nor_can_a_function_that_it_calls(blank_loader, mariadb):
    mariadb.run(f"{PEOPLE}; CREATE SEQUENCE counter")
    assert "READ ONLY" in failure(blank_loader, "SELECT PEOPLE.*, NEXTVAL(counter) FROM PEOPLE")


def test_the_queries_of_one_database_share_a_snapshot(warehouse):
    source, wanted = Source(query="SELECT STUDENT_ID FROM PEOPLE"), Wanted(("student_id",))
    with open_source(os.environ["WAREHOUSE_URL"], "UTC", "test") as database:
        (before,) = database.read(source, wanted, "test")
        warehouse("DELETE FROM PEOPLE")
        (after,) = database.read(source, wanted, "test")
    assert len(before) == len(after) == 2


def test_mariadb_gives_times_in_the_colleges_zone(mariadb):
    mariadb.run("CREATE TABLE log (at TIMESTAMP); INSERT INTO log VALUES (FROM_UNIXTIME(1709582400))")
    with open_source(mariadb.url, "Asia/Kolkata", "test") as database:
        (sheet,) = database.read(Source(query="SELECT at FROM log"), Wanted(("at",)), "test")
    assert columns_of(sheet) == {"at": ["2024-03-05 01:30:00"]}


def test_a_slow_query_is_stopped(blank_loader, warehouse):
    digits = " UNION ".join(f"SELECT {number} AS n" for number in range(100))
    slow = f"WITH d AS ({digits}) SELECT sum(a.n + b.n + c.n + e.n + f.n) FROM d a, d b, d c, d e, d f"
    assert "timeout_seconds (1)" in failure(blank_loader, slow, timeout_seconds=1)


def test_an_error_names_parts_of_the_query_and_no_cell(blank_loader, mariadb):
    mariadb.run(PEOPLE)
    assert "Table 'absent' doesn't exist" in failure(blank_loader, "SELECT * FROM absent")
    assert "Unknown column 'GPA'" in failure(blank_loader, "SELECT GPA FROM PEOPLE")
    message = failure(
        blank_loader, "SELECT ExtractValue('<a/>', CONCAT('!', (SELECT max(NAME) FROM PEOPLE)))"
    )
    assert "XPATH syntax error: '...'" in message
    assert "Neill" not in message


@pytest.mark.filterwarnings("error")
def test_a_header_that_does_not_fit_is_refused_without_fetching_every_row(blank_loader, mariadb):
    assert 'no column "student_id"' in failure(blank_loader, "SELECT seq FROM seq_1_to_1000000000")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://me:s3cret@localhost/db?unix_socket={folder}/none", "cannot connect"),
        ("mariadb://me@localhost/db?unix_socket={folder}/s3cret&password=s3cret", "cannot connect"),
        ("mysql://me:s3cret@localhost/db?unix_socket={folder}/none&no_such_option=1", "no_such_option"),
        ("mysql://me:p@s3cret@localhost/db?unix_socket={folder}/none", "percent-encoded"),
        ("mysql://me:s3cret/db", "percent-encoded"),
        ("me:s3cret", "percent-encoded"),
        ("nosuchsql://me:s3cret@localhost/db", "no driver for nosuchsql"),
        ("oracle://me:s3cret@localhost/?service_name=PROD", "student-risk-scorer[oracle]"),
        ("mssql://me:s3cret@localhost/db", "student-risk-scorer[sqlserver]"),
        ("sqlite:///{folder}/none.db", "no SQLite file"),
    ],
)
def test_a_url_that_fails_gives_its_cause_and_no_password(blank_loader, monkeypatch, tmp_path, url, cause):
    for driver in ("oracledb", "pymssql"):
        monkeypatch.setitem(sys.modules, driver, None)
    monkeypatch.setenv("WAREHOUSE_URL", url.format(folder=tmp_path))
    message = failure(blank_loader, "SELECT 1")
    assert cause in message
    assert "sources.students (WAREHOUSE_URL)" in message
    assert "s3cret" not in message


def to_warehouse(table, name, engine):
    """As a student record system would hold it: names in upper case, and exact numbers."""
    numbers = [column for column in table if pd.api.types.is_float_dtype(table[column])]
    table = table.assign(
        **{each: table[each].map(lambda value: Decimal(repr(value)), "ignore") for each in numbers}
    )
    types = {each.upper(): sqlalchemy.Numeric(40, 25) for each in numbers}
    table.rename(columns=str.upper).to_sql(name, engine, index=False, dtype=types)


def test_a_night_from_mariadb_gives_the_same_scores_as_one_from_files(
    college, mariadb, new_database, tmp_path
):
    config = unmarked(college).config
    from_files, from_sources = new_database(), new_database()
    engine = sqlalchemy.create_engine(
        mariadb.url.replace("mysql:", "mysql+pymysql:"), poolclass=sqlalchemy.NullPool
    )
    with connect(from_files) as connection:
        for kind, table in college.tables.items():
            csv.write_csv(table, tmp_path / "file.csv")
            load_file(connection, config, kind, tmp_path / "file.csv")
            to_warehouse(table.to_pandas(), kind, engine)
    sources = {
        kind: Source(query=f"SELECT * FROM {kind}", url_variable="WAREHOUSE_URL") for kind in college.tables
    }

    def scores(url, settings):
        nightly_run(url, settings)
        with connect(url) as connection:
            return dict(connection.execute("SELECT student_id, risk FROM student_risk.current_scores"))

    expected = scores(from_files, config)
    assert len(set(expected.values())) > 100
    assert scores(from_sources, config.model_copy(update={"sources": sources})) == expected
