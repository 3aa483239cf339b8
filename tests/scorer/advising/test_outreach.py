"""Contacts, follow-ups, stays on the list, and what they make due."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import psycopg
import pytest
from psycopg import sql

from scorer.advising import outreach
from scorer.errors import ScorerError
from scorer.nightly import nightly_run
from tests.invented import student
from tests.servers import is_blocked, wait_until

DAY = timedelta(days=1)


def due(office, who="odd"):
    rows = office.query("SELECT student_id::int, due FROM student_risk.caseload_work", who=who)
    return {number: why for number, why in rows if why}


def steady(office):
    """No risk has moved this week."""
    office.query("DELETE FROM scorer.predictions WHERE last_run IS NOT NULL")
    office.query("UPDATE scorer.predictions SET first_run = 1")


def test_only_a_contact_that_reached_the_student_counts(office):
    connection = office.connection("odd")
    today = outreach.today(connection)
    for number, outcome in [(1, "no_answer"), (3, "left_message"), (5, "referred"), (7, "reached")]:
        outreach.log_contact(connection, student(number), today, "phone", "", outcome)
    [(released,)] = office.query(
        "INSERT INTO student_risk.outreach (student_id, channel) VALUES ('0000009', 'email') "
        "RETURNING reached",
        who="odd",
    )
    [(wrong,)] = office.query("SELECT contact_id FROM scorer.outreach WHERE student_id = '0000007'")
    strike = "INSERT INTO student_risk.struck_contacts (contact_id, reason) VALUES (%s, %s)"
    assert office.connection("even").execute(strike, [wrong, "Not mine"]).rowcount == 0
    with pytest.raises(ScorerError, match="no such contact"):
        outreach.strike_out(connection, student(5), wrong, "Another student's")
    for reason in ("Wrong student", "A second thought"):
        outreach.strike_out(connection, student(7), wrong, reason)

    assert released and office.ids("at_risk_list WHERE last_contact IS NOT NULL") == {5, 9}
    assert office.ids("at_risk_list WHERE last_attempt IS NOT NULL") == {1, 3, 5, 9}
    assert office.ids("outreach WHERE struck AND NOT reached") == {7}
    login = office.staff.logins["odd"]
    assert office.query("SELECT reason, author FROM student_risk.struck_contacts") == [
        ("Wrong student", login)
    ]
    progress = "SELECT adviser, listed, tried, reached, due FROM student_risk.adviser_progress"
    assert office.query(progress, who="odd") == [(login, 10, 4, 2, 8)]
    assert len(office.query(progress, who="registrar")) == 2


def test_a_follow_up_stands_until_the_student_is_reached(office):
    steady(office)
    connection = office.connection("odd")
    today = outreach.today(connection)
    for number in (1, 3, 5, 7, 9, 99):
        outreach.log_contact(connection, student(number), today - 2 * DAY, "phone", "", "reached", today)
    outreach.log_contact(connection, student(3), today, "phone", "", "no_answer")
    outreach.log_contact(connection, student(5), today, "phone", "", "no_answer", today + DAY)
    outreach.log_contact(connection, student(7), today, "phone", "", "reached")
    office.query(
        "INSERT INTO scorer.outcomes (student_id, term_code, kind) VALUES ('0000009', 'now', 'excluded')"
    )
    expected = dict.fromkeys([1, 3, 99], "follow_up") | dict.fromkeys(range(11, 21, 2), "not_reached")
    assert due(office) == expected


def test_a_contact_that_is_logged_late_keeps_its_follow_up_and_cancels_no_other(office):
    connection = office.connection("odd")
    today = outreach.today(connection)
    for number, first, late in ((1, None, today + DAY), (3, today + DAY, None), (5, today, today + DAY)):
        outreach.log_contact(connection, student(number), today, "phone", "", "reached", first)
        outreach.log_contact(connection, student(number), today - DAY, "phone", "", "referred", late)
    assert office.ids("at_risk_list WHERE follow_up_on > current_date") == {1, 3, 5}


def test_a_follow_up_with_a_student_who_has_left_is_refused(office):
    office.query(
        "INSERT INTO scorer.outcomes (student_id, term_code, kind) VALUES ('0000001', 'now', 'withdrawn')"
    )
    connection = office.connection("odd")
    today = outreach.today(connection)
    with pytest.raises(ScorerError, match="has left"):
        outreach.log_contact(connection, student(1), today, "phone", "", "reached", today)
    assert not office.ids("outreach")


def test_an_addition_outlasts_a_snooze(office):
    connection = office.connection("odd")
    today = outreach.today(connection)

    def after(kind, days=None):
        outreach.override(connection, student(99), kind, "Why", days and today + days * DAY)
        return office.query(
            "SELECT state, listed_since FROM student_risk.student_overview WHERE student_id = '0000099'"
        )[0]

    after("add", 60)
    office.query("UPDATE scorer.overrides SET recorded_at = now() - interval '5 days'")
    added = "added", today - 5 * DAY
    assert [after("snooze", 3), after("end"), after("snooze", 3)] == [
        ("snoozed", None),
        added,
        ("snoozed", None),
    ]
    latest = "SELECT max(override_id) FROM scorer.overrides"
    office.query(f"UPDATE scorer.overrides SET expires_on = %s WHERE override_id = ({latest})", [today])
    assert office.query("SELECT kind FROM student_risk.overrides WHERE standing") == [("add",)]
    assert [after("end"), after("add", 9)] == [("not_listed", None), ("added", today)]


def test_a_student_who_is_added_after_the_advisers_look_that_day_is_new(office):
    outreach.note_visit(office.connection("odd"), 9)
    connection = office.connection("registrar")
    outreach.override(connection, student(99), "add", "Worried", outreach.today(connection) + DAY)
    steady(office)
    assert due(office)[99] == "new"


def test_what_is_new_depends_on_when_the_adviser_last_looked(office):
    steady(office)
    office.query("UPDATE scorer.listings SET first_run = 8 WHERE rank = 2")
    assert set(due(office, "even").values()) == {"new"}
    for run_id in (9, 10):
        outreach.note_visit(office.connection("even"), run_id)
    assert due(office, "even") == {2: "not_reached"} | dict.fromkeys(range(4, 21, 2), "new")
    assert set(due(office).values()) == {"not_reached"}
    # Back from leave, an adviser still sees what came in over a week ago.
    office.query("UPDATE scorer.listings SET first_run = 2 WHERE rank = 3")
    outreach.note_visit(office.connection("odd"), 1)
    assert [number for number, why in due(office).items() if why == "new"] == [3]


def test_a_rise_in_the_first_week_is_due_until_the_student_is_reached_after_it(office):
    office.query("UPDATE scorer.runs SET as_of = greatest(as_of, current_date - 3)")
    office.query("UPDATE scorer.runs SET finished_at = now() - interval '2 days' WHERE run_id < 10")
    office.query("UPDATE scorer.predictions SET risk = CASE WHEN last_run IS NULL THEN 0.69 ELSE 0.3 END")
    office.publish()
    change = "SELECT DISTINCT risk_change, recent_change FROM student_risk.at_risk_list"
    assert office.query(change) == [(None, pytest.approx(0.39))]
    office.query("""
        INSERT INTO scorer.outreach (student_id, channel, recorded_at)
        VALUES ('0000001', 'phone', now() - interval '1 day'), ('0000003', 'phone', now())
    """)
    assert due(office) == dict.fromkeys([1, *range(5, 21, 2)], "risen")
    assert '<span class="up sharp">+39 points' in office.browser("odd").get("/list").text
    # A risk that meant something else is never subtracted.
    office.query("UPDATE scorer.run_targets SET question = 'another' WHERE run_id < 10")
    assert office.query(change) == [(None, None)] and "risen" not in due(office).values()


def test_a_stay_is_unbroken_by_a_snooze_or_by_the_model_listing_an_added_student(published_college):
    site = published_college
    site.query("UPDATE scorer.runs SET as_of = as_of - 10")
    listed = "SELECT student_id FROM student_risk.at_risk_list ORDER BY rank"
    scores = "SELECT student_id, risk FROM student_risk.current_scores ORDER BY risk DESC"
    stay = "SELECT status, listed_since, last_contact FROM student_risk.at_risk_list WHERE student_id = %s"
    before, risks = site.query(listed), site.query(scores)
    top, next_in = before[0][0], risks[len(before)][0]
    with site.connect() as connection:
        today = outreach.today(connection)
        outreach.override(connection, next_in, "add", "Tutor is worried", today + 9 * DAY)
        connection.execute("UPDATE scorer.overrides SET recorded_at = now() - interval '2 days'")
        for each in (top, next_in):
            outreach.log_contact(connection, each, today - DAY, "meeting", "Agreed a plan")
        outreach.override(connection, top, "snooze", "In hospital", today + 9 * DAY)
        nightly_run(site.url, site.config)
        assert site.query(listed) == [*before[1:], (next_in,)] and site.query(scores) == risks
        assert site.query("SELECT student_id, left_because FROM student_risk.left_list") == [(top, "snoozed")]
        assert site.query(stay, [next_in]) == [("continuing", today - 2 * DAY, today - DAY)]
        outreach.override(connection, top, "end", "Home again", None)
    assert site.query(stay, [top]) == [("continuing", today - 10 * DAY, today - DAY)]
    assert site.query("SELECT student_id FROM student_risk.left_list") == []


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Etc/GMT+12"])
def test_days_are_the_colleges_on_either_side_of_midnight(office, zone):
    """The two zones are 26 hours apart, so at any hour one of them is not on the server's day."""
    office.query("UPDATE scorer.runs SET time_zone = %s", [zone])
    today = datetime.now(ZoneInfo(zone)).date()
    visitor = office.browser("odd")
    assert f'name="contacted_on" value="{today}"' in visitor.get("/student?id=0000001").text
    contact = {"action": "contact", "channel": "phone", "outcome": "reached"}
    for day, status in [(today + DAY, 422), (today, 303)]:
        assert visitor.post("/student?id=0000001", contacted_on=str(day), **contact).status_code == status
    office.query(
        "INSERT INTO student_risk.outreach (student_id, channel) VALUES ('0000003', 'email')", who="odd"
    )
    assert office.query("SELECT contacted_on FROM scorer.outreach") == [(today,)] * 2

    override = (
        "INSERT INTO student_risk.overrides (student_id, kind, reason, expires_on) VALUES (%s, %s, 'x', %s)"
    )
    for number, kind, expires_on in [
        (5, "snooze", today),
        (7, "snooze", today + DAY),
        (99, "add", today + DAY),
    ]:
        office.query(override, [student(number), kind, expires_on])
    assert office.ids("at_risk_list") & {5, 7, 99} == {5, 99}
    assert office.query("SELECT listed_since FROM student_risk.at_risk_list WHERE rank IS NULL") == [(today,)]


def test_students_of_an_adviser_who_cannot_get_in_are_without_one(office):
    office.query("UPDATE scorer.advisers SET adviser = 'ana.oneil' WHERE student_id = '0000004'")
    assert office.query("SELECT student_id, adviser FROM student_risk.without_adviser") == [
        ("0000004", "ana.oneil")
    ]
    assert "ana.oneil cannot sign in" in office.browser("registrar").get("/without-adviser").text
    names = {"odd": sql.Identifier(office.staff.logins["odd"])}
    names["group"] = sql.Identifier(f"{office.staff.prefix}_adviser")
    with office.staff.admin(office.url) as admin:
        for shut_out in (
            "ALTER ROLE {odd} NOLOGIN",
            "ALTER ROLE {odd} VALID UNTIL '2001-01-01'",
            "REVOKE {group} FROM {odd}",
        ):
            with admin.transaction():
                admin.execute(sql.SQL(shut_out).format(**names))
                assert admin.execute("SELECT count(*) FROM student_risk.without_adviser").fetchone() == (101,)
                raise psycopg.Rollback


def test_two_people_who_log_contacts_with_one_student_at_once_both_count(office):
    log = """
        INSERT INTO student_risk.outreach (student_id, channel, outcome, contacted_on)
        VALUES ('0000001', 'phone', %s, current_date - %s)
    """
    with ThreadPoolExecutor(1) as pool:
        with office.connection("registrar").transaction():
            office.query(log, ["reached", 3], who="registrar")
            second = pool.submit(office.query, log, ["no_answer", 1], who="odd")
            wait_until(lambda: is_blocked(office.connection()))
        second.result()
    days = "SELECT current_date - last_contact, current_date - last_attempt FROM student_risk.at_risk_list"
    assert office.query(f"{days} WHERE rank = 1") == [(3, 1)]
