"""What each role can read and write, logged in as that role."""

from itertools import product

import psycopg
import pytest
from psycopg import sql

from scorer.advising.grants import role_names
from scorer.store.connection import connect
from scorer.store.views import defined_views
from tests.commands import Cli
from tests.servers import database_name, with_parts

DENIED = psycopg.errors.InsufficientPrivilege
CONTACT = "INSERT INTO student_risk.outreach (student_id, channel) VALUES (%s, 'phone')"
SNOOZE = """
    INSERT INTO student_risk.overrides (student_id, kind, reason, expires_on)
    VALUES (%s, 'snooze', 'Seen', current_date + 1)
"""
OF_STUDENTS = """
    SELECT table_name FROM information_schema.columns
    WHERE table_schema = 'student_risk' AND column_name IN ('student_id', 'adviser')
"""


def attempt(office, who, schema, name):
    """The rows, or None if refused."""
    try:
        return office.query(sql.SQL("SELECT * FROM {}").format(sql.Identifier(schema, name)), who=who)
    except DENIED:
        return None


def test_an_adviser_gets_their_caseload_from_every_view(office):
    for student_id in ("0000003", "0000004"):
        office.query(CONTACT, [student_id])
        office.query(SNOOZE, [student_id])
        office.query("INSERT INTO scorer.unscored VALUES (%s, 'Summer')", [student_id])
    office.query("DELETE FROM scorer.advisers WHERE student_id = '0000006'")
    assert office.ids("without_adviser") == {6}
    for view in {name for (name,) in office.query(OF_STUDENTS)} - {"caseloads", "names", "adviser_progress"}:
        everyone = office.ids(view)
        assert office.ids(view, "registrar") == everyone, view
        assert office.ids(view, "odd") == {number for number in everyone if number % 2}, view
        assert office.ids(view, "even") == {number for number in everyone if number % 2 == 0} - {6}, view
    assert attempt(office, "odd", "student_risk", "caseloads") is None
    assert attempt(office, "odd", "student_risk", "names") is None
    assert attempt(office, "odd", "student_risk", "list_filters") == [("programme", "Programme 1")]
    choices = {choice for _, choice in attempt(office, "registrar", "student_risk", "list_filters")}
    assert choices == {"Programme 0", "Programme 1", office.staff.logins["odd"], office.staff.logins["even"]}


def test_a_readers_own_condition_never_meets_anothers_student(office):
    for view in ("students", "current_scores", "at_risk_list", "reasons", "score_history", "left_list"):
        # It would divide by zero on any even student.
        query = f"SELECT count(*) FROM student_risk.{view} WHERE 1 / mod(student_id::int, 2) = 1"
        assert office.query(query, who="odd")[0][0] > 0


def test_moving_a_student_moves_the_access(published_college, open_office):
    office = open_office(published_college.url)
    [(top,)] = office.query("SELECT student_id FROM student_risk.at_risk_list WHERE rank = 1")
    office.query(CONTACT, [top])
    for holder, other in [("odd", "even"), ("even", "odd")]:
        (office.folder / "advisers.csv").write_text(
            f"student_id,adviser\n{top},{office.staff.logins[holder]}\n"
        )
        published_college.cli.ok("load", "advisers", "advisers.csv")
        for view in ("at_risk_list", "outreach"):
            assert office.query(f"SELECT student_id FROM student_risk.{view}", who=holder) == [(top,)]
            assert office.query(f"SELECT student_id FROM student_risk.{view}", who=other) == []


def test_the_bi_role_gets_no_student_and_no_small_group(published_college, open_office):
    office = open_office(published_college.url)
    private = {text for row in office.query("SELECT student_id, name FROM scorer.students") for text in row}
    private |= {repr(risk) for (risk,) in office.query("SELECT risk FROM scorer.predictions")}
    of_students = {name for (name,) in office.query(OF_STUDENTS)}
    readable = {view: attempt(office, "bi", "student_risk", view) for view in defined_views()}
    refused = {view for view, rows in readable.items() if rows is None}
    assert refused == of_students | {"list_filters", "people", "visits"}
    assert all(
        readable[view] for view in ("risk_summary", "branch_summary", "drift", "fairness", "calibration")
    )
    everything = repr(readable)
    assert not [text for text in private if text in everything]
    counts = """
        SELECT table_name FROM information_schema.columns
        WHERE table_schema = 'student_risk' AND column_name = 'n'
    """
    for (view,) in office.query(counts):
        assert office.query(f"SELECT count(*) FROM student_risk.{view} WHERE n < 10", who="bi") == [(0,)]


def test_no_role_reads_a_table_and_public_has_nothing(office):
    inner = (
        "SELECT relname FROM pg_class WHERE relnamespace = 'scorer'::regnamespace AND relkind IN ('r', 'v')"
    )
    for who in office.staff.logins:
        assert all(attempt(office, who, "scorer", name) is None for (name,) in office.query(inner))
    assert all(attempt(office, "outsider", "student_risk", view) is None for view in defined_views())
    assert office.query("""
        SELECT relname FROM pg_class WHERE relnamespace::regnamespace::text IN ('scorer', 'student_risk')
            AND relkind IN ('r', 'v') AND has_any_column_privilege('public', oid, 'SELECT, INSERT, UPDATE')
    """) == []  # fmt: skip
    # The views need these, which only read. Nobody else may call one.
    public = office.query("""
        SELECT proname || '()', provolatile FROM pg_proc
        WHERE pronamespace::regnamespace::text IN ('scorer', 'student_risk')
            AND has_function_privilege('public', oid, 'EXECUTE')
    """)
    assert public and all(volatility != "v" for _, volatility in public)
    for who, (call, _) in product(office.staff.logins, public):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            office.query(f"SELECT scorer.{call}", who=who)


@pytest.mark.parametrize(("view", "insert"), [("outreach", CONTACT), ("overrides", SNOOZE)])
def test_the_logs_are_signed_and_can_only_grow(office, view, insert):
    office.query(insert, ["0000001"], who="odd")
    for another in ("0000002", "nobody"):
        with pytest.raises(psycopg.errors.WithCheckOptionViolation):
            office.query(insert, [another], who="odd")
    for who in ("odd", "registrar", "bi"):
        for statement in (
            f"UPDATE student_risk.{view} SET student_id = '0000003'",
            f"DELETE FROM student_risk.{view}",
            f"INSERT INTO student_risk.{view} (student_id, author) VALUES ('0000001', 'someone')",
            "UPDATE student_risk.caseloads SET adviser = current_user",
        ):
            with pytest.raises(DENIED):
                office.query(statement, who=who)
    assert office.query(f"SELECT student_id, author FROM student_risk.{view}") == [
        ("0000001", office.staff.logins["odd"])
    ]


def test_running_it_again_needs_no_dba_and_undoes_stray_grants(office):
    bi = role_names(office.staff.prefix)["bi"]
    office.query(f"GRANT SELECT ON student_risk.caseloads, student_risk.current_scores TO {bi}, PUBLIC")
    assert len(attempt(office, "bi", "student_risk", "current_scores")) == 200
    office.cli().ok("grants", "--prefix", office.staff.prefix)
    assert attempt(office, "bi", "student_risk", "current_scores") is None
    assert len(office.ids("current_scores", "odd")) == 100


def test_a_dba_runs_the_printed_sql_and_adds_logins(office):
    prefix, login = f"{office.staff.prefix}-B", f"{office.staff.prefix}.New@example"
    refused = office.cli()("grants", "--prefix", prefix)
    assert refused.exit_code == 1 and f"--prefix {prefix} --print" in refused.stderr
    script = office.cli().ok("grants", "--prefix", prefix, "--print")
    office.query("UPDATE scorer.advisers SET adviser = %s WHERE student_id = '0000007'", [login])
    dba = Cli(with_parts(office.staff.admin_url, database_name(office.url)), office.folder)
    with office.staff.admin(office.url) as admin:
        admin.execute(script)
        assert f"no access: 1, such as {login}" in office.cli().ok("grants", "--prefix", prefix)
        password = dba.ok("grants", "--prefix", prefix, "--all-advisers").split(login)[1].split()[0]
        try:
            assert "Password" not in dba.ok("grants", "--prefix", prefix, "--adviser", login)
            with connect(with_parts(office.url, user=login, password=password)) as adviser:
                assert adviser.execute("SELECT rank FROM student_risk.at_risk_list").fetchall() == [(7,)]
        finally:
            roles = sql.SQL(", ").join(map(sql.Identifier, [login, *role_names(prefix).values()]))
            admin.execute(sql.SQL("DROP OWNED BY {0}; DROP ROLE {0}").format(roles))


@pytest.mark.parametrize("prefix", ["", "pg", "a$$b", "a'b", "x" * 54])
def test_a_bad_prefix_is_refused(cli, prefix):
    result = cli("grants", "--prefix", prefix, "--print")
    assert result.exit_code == 1 and "--prefix" in result.stderr and not result.stdout
