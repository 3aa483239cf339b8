import pytest

from scorer.config import load_config
from scorer.errors import ScorerError
from scorer.records.loading.sources import refresh_sources
from scorer.store.connection import connect

ENROLMENTS = """
    SELECT 'x' AS "100% unused", student_id, '2023-FA' AS term_code, 'Art' AS programme, 1.234 AS attendance,
        7 AS logins
    FROM scorer.students WHERE student_id LIKE '%12345' -- a comment
"""


def refresh(loader, **sources):
    loader.configure(sources=sources)
    refresh_sources(loader.connection, loader.config)


def failure(loader, **sources):
    with pytest.raises(ScorerError) as caught:
        refresh(loader, **sources)
    return str(caught.value)


def outcomes(*rows):
    values = ", ".join(map(str, rows))
    return {"query": f"SELECT * FROM (VALUES {values}) AS rows (student_id, term_code, kind);"}


def test_a_query_adds_changes_and_removes_rows_of_its_terms(loader):
    loader.load("enrolments")
    refresh(loader, enrolments={"query": ENROLMENTS})
    assert loader.values("enrolments", "attendance") == [1.234, 0.875, 1.234, 1]


def test_a_source_can_be_another_database(loader, empty_url, monkeypatch):
    source = {"query": "TABLE caseload", "url_variable": "WAREHOUSE_URL"}
    assert "WAREHOUSE_URL" in failure(loader, advisers=source)
    monkeypatch.setenv("WAREHOUSE_URL", empty_url)
    with connect(empty_url) as warehouse:
        warehouse.execute("CREATE TABLE caseload AS SELECT 12345 AS student_id, 'akhan' AS adviser")
    refresh(loader, advisers=source)
    assert loader.stored("advisers") == [{"student_id": "12345", "adviser": "akhan"}]


def test_a_path_is_relative_to_the_config(loader, tmp_path):
    (tmp_path / "caseload.csv").write_text(loader.sample("advisers"))
    settings = '[target]\nkind = "persistence"\n[columns]\n[sources.advisers]\npath = "caseload.csv"'
    (tmp_path / "scorer.toml").write_text(settings)
    refresh_sources(loader.connection, load_config(tmp_path / "scorer.toml"))
    assert len(loader.stored("advisers")) == 3


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM scorer.advisers RETURNING *",
        "WITH gone AS (DELETE FROM scorer.advisers RETURNING *) SELECT * FROM gone",
        "SELECT 1; COMMIT; DELETE FROM scorer.advisers; COMMIT",
        "SELECT * FROM scorer.advisers FOR UPDATE",
    ],
)
def test_a_query_cannot_write(loader, query):
    loader.load("advisers")
    assert "The query of sources.advisers failed" in failure(loader, advisers={"query": query})
    assert len(loader.stored("advisers")) == 3


def test_one_bad_source_loads_none_and_quotes_no_cell(loader):
    message = failure(
        loader, enrolments={"query": ENROLMENTS}, outcomes=outcomes(("S-secret", "2023-FA", "secret"))
    )
    assert 'sources.outcomes has 2 faults, so nothing was loaded:\n  row 1, column "student_id"' in message
    assert "secret" not in message
    assert loader.stored("enrolments") == []


def test_the_servers_error_is_quoted_only_where_it_holds_no_cell(loader):
    assert 'relation "absent" does not exist' in failure(loader, advisers={"query": "TABLE absent"})
    message = failure(
        loader, advisers={"query": "SELECT student_id, name::int AS adviser FROM scorer.students"}
    )
    assert "InvalidTextRepresentation" in message
    assert "João" not in message


def test_a_slow_or_empty_source_fails_and_removes_nothing(loader):
    loader.load("advisers")
    assert "no rows" in failure(loader, advisers={"query": "SELECT * FROM scorer.advisers WHERE false"})
    slow = {"query": "SELECT advisers.* FROM scorer.advisers, pg_sleep(30)", "timeout_seconds": 1}
    assert "timeout" in failure(loader, advisers=slow)
    assert len(loader.stored("advisers")) == 3


def test_a_source_takes_back_its_own_outcomes_and_no_others(loader):
    loader.load("outcomes", "student_id,term_code,kind\n0020002,2024-SP,excluded\n")
    old, kept = ("0020001", "2023-FA", "award"), ("0012345", "2024-SP", "award")
    refresh(loader, outcomes=outcomes(old, kept, ("12345", "2024-FA", "withdrawn")))
    refresh(loader, outcomes=outcomes(kept))
    assert [row["student_id"] for row in loader.stored("outcomes")] == ["0012345", "0020001", "0020002"]


def test_a_row_changed_in_the_source_is_in_the_next_nights_score(loaded_institution):
    site, columns = loaded_institution, loaded_institution.config.columns_of("enrolments")
    selected = ", ".join(f"attributes ->> '{name}' AS {name}" for name in columns)
    site.query(
        f"CREATE TABLE public.register AS SELECT student_id, term_code, {selected} FROM scorer.enrolments"
    )
    with (site.cli.folder / "scorer.toml").open("a") as config:
        config.write('\n[sources.enrolments]\nquery = "SELECT * FROM public.register"\n')
    site.cli.ok("run")
    risk = "SELECT student_id, risk FROM student_risk.current_scores"
    before = dict(site.query(risk))
    returning = "SELECT student_id FROM public.register GROUP BY 1 HAVING count(*) = 3"
    student = min((each for (each,) in site.query(returning) if each in before), key=before.get)
    site.query(
        "UPDATE public.register SET units_passed = 0, grade_average = 0, attendance = 0 "
        "WHERE student_id = %s AND units_passed IS NOT NULL",
        [student],
    )
    site.cli.ok("run")
    assert dict(site.query(risk))[student] > 2 * before[student]
