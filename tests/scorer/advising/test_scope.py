"""An adviser with SQL learns nothing of other students from plans, estimates or the server's counters."""

import re

import pytest
from psycopg import sql

from tests.invented import invent_details, invent_term, student

READABLE = """
    SELECT table_name, array_agg(column_name::text) FILTER (WHERE data_type = 'text')
    FROM information_schema.columns
    WHERE table_schema = 'student_risk' GROUP BY table_name
    HAVING array_agg(column_name::text) && '{student_id,adviser,choice}'
"""
# Of the even adviser's students, 2 is listed and much talked about, and 198 is neither.
GOSSIP = """
    INSERT INTO scorer.outreach (student_id, channel, note, follow_up_on)
        SELECT '0000002', 'phone', 'In debt', current_date + 1 FROM generate_series(1, 30);
    INSERT INTO scorer.outreach (student_id, channel, note)
        SELECT student_id, 'email', student_id FROM scorer.students WHERE student_id < '0000100';
    INSERT INTO scorer.overrides (student_id, kind, reason, expires_on)
        SELECT '0000002', 'add', 'In debt', current_date + 1 FROM generate_series(1, 30);
    INSERT INTO scorer.unscored VALUES ('0000002', 'In debt');
    ANALYZE;
"""
READS = """
    SELECT relname, seq_scan, seq_tup_read, idx_scan, idx_tup_fetch FROM pg_stat_xact_user_tables
    WHERE schemaname = 'scorer' ORDER BY 1
"""


def observed(connection, view, condition, value):
    """All that the server tells about a query, but for its time."""
    explain = sql.SQL("EXPLAIN (ANALYZE, TIMING OFF, SUMMARY OFF) SELECT * FROM student_risk.{} WHERE {} {}")
    with connection.transaction():
        before = connection.execute(READS).fetchall()
        lines = connection.execute(explain.format(sql.Identifier(view), sql.SQL(condition), value)).fetchall()
        reads = [
            [(now or 0) - (then or 0) for then, now in zip(old[1:], new[1:], strict=True)]
            for old, new in zip(before, connection.execute(READS), strict=True)
        ]
    return re.sub(
        r"(Buckets|Memory|Heap Fetches).*", "", "\n".join(map(str, lines)).replace(value, "?")
    ), reads


def test_no_plan_tells_one_stranger_from_another(office):
    invent_details(office.connection())
    invent_term(office.connection())
    office.query(GOSSIP)
    adviser = office.connection("odd")
    views = office.query(READABLE, who="odd")
    assert {"at_risk_list", "outreach", "adviser_progress"} <= {view for view, _ in views}
    probes = {
        "student_id =": (student(2), student(198), "0009999"),
        "name =": ("Student Nº0000002", "Student Nº0009999"),
        "note =": ("In debt", "In love"),
        "reason =": ("In debt", "In love"),
        "adviser =": (office.staff.logins["even"].replace("'", "_"), "nobody"),
    }
    office.query("UPDATE scorer.advisers SET adviser = replace(adviser, '''', '_') WHERE adviser LIKE 'ana%'")
    office.query("ANALYZE scorer.advisers")
    for view, columns in views:
        # The first query of a view also reads the ends of indexes, for its estimates.
        office.query(f"SELECT * FROM student_risk.{view}", who="odd")
        for condition, values in probes.items():
            if condition.split()[0] in columns:
                first, *others = (observed(adviser, view, condition, value) for value in values)
                assert all(other == first for other in others), (view, condition)
    # The same probe does tell them apart for somebody who may see both.
    registrar = office.connection("registrar")
    plans = {observed(registrar, "at_risk_list", "student_id =", student(each))[0] for each in (2, 198)}
    assert len(plans) == 2


def test_every_view_of_students_is_kept_to_the_caseload(connection):
    unkept = """
        SELECT table_name FROM information_schema.columns
        WHERE table_schema = 'student_risk' AND column_name = 'student_id'
            AND to_regclass('scorer.all_' || table_name) IS NULL
        ORDER BY 1
    """
    assert connection.execute(unkept).fetchall() == [("caseloads",), ("names",)]


@pytest.mark.parametrize("order", [("registrar", "odd"), ("odd", "registrar")])
def test_a_prepared_plan_follows_a_change_of_role(office, order):
    with office.staff.admin(office.url) as admin:
        admin.execute("PREPARE listed AS SELECT rank FROM student_risk.at_risk_list")
        for who in order:
            admin.execute("SELECT set_config('role', %s, false)", [office.staff.logins[who]])
            ranks = [rank for (rank,) in admin.execute("EXECUTE listed")]
            assert ranks == list(range(1, 21, 2 if who == "odd" else 1))


def test_no_plan_tells_of_exact_figures(office):
    office.query("""
        INSERT INTO scorer.branch_cells (run_id, exact, term_code, programme, branch, n, mean)
        SELECT 10, true, 'now', 'Midwifery', 'branch ' || n, 1, 0.8 FROM generate_series(1, 30) AS n;
        ANALYZE scorer.branch_cells
    """)
    adviser = office.connection("odd")
    office.query("SELECT * FROM student_risk.branch_summary", who="odd")
    real, made_up = (
        observed(adviser, "branch_summary", "programme =", name) for name in ("Midwifery", "Magic")
    )
    assert real == made_up
