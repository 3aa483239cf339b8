"""Whole nights, through the command, against Postgres."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest

from scorer.config import load_config
from scorer.nightly import nightly_run
from scorer.store.lock import lock_records
from tests.servers import is_blocked, wait_until

SCORES = "SELECT student_id, risk FROM student_risk.current_scores ORDER BY student_id"
RANKS = "SELECT rank, student_id FROM student_risk.at_risk_list ORDER BY rank"
CHAMPIONS = "SELECT model_version FROM student_risk.model_versions WHERE status = 'champion'"
CHANGE_HOURS = """
    UPDATE scorer.enrolments SET attributes = attributes || '{"work_hours": 61}'
    WHERE (student_id, term_code) = (%s, %s)
"""


def edit_config(site, old, new):
    path = site.cli.folder / "scorer.toml"
    text = path.read_text()
    assert re.search(old, text)
    path.write_text(re.sub(old, new, text, count=1))


def last_decisions(site):
    query = "SELECT decision FROM scorer.decisions WHERE run_id = (SELECT max(run_id) FROM scorer.runs)"
    return [decision for (decision,) in site.query(f"{query} ORDER BY decision_id")]


def correct_a_past_record(site):
    [past] = site.query(
        """
        SELECT student_id, term_code FROM scorer.enrolments JOIN scorer.terms USING (term_code)
        WHERE required AND student_id NOT IN (SELECT student_id FROM scorer.predictions)
        ORDER BY starts_on, student_id LIMIT 1
        """
    )
    site.query(CHANGE_HOURS, past)


def days_into_term(site, terms_back, days):
    query = "SELECT starts_on FROM scorer.terms WHERE required AND starts_on <= current_date ORDER BY 1 DESC"
    return site.query(query)[terms_back][0] + timedelta(days)


def test_every_current_student_has_a_whole_score_that_adds_up(published_college):
    rows = published_college.query(
        """
        SELECT risk, baseline + contributed, probable, dropout
        FROM student_risk.current_scores
        JOIN (
            SELECT student_id, sum(contribution) AS contributed
            FROM student_risk.branch_contributions GROUP BY 1
        ) AS branches USING (student_id)
        JOIN (
            SELECT student_id, sum(probability) AS probable,
                sum(probability) FILTER (WHERE outcome = 'dropout') AS dropout
            FROM student_risk.outcome_probabilities GROUP BY 1
        ) AS outcomes USING (student_id)
        """
    )
    risk, log_odds, total, dropout = np.array(rows).T
    assert len(rows) == 300
    np.testing.assert_allclose(log_odds, np.log(risk / (1 - risk)), atol=1e-5)
    np.testing.assert_allclose(total, 1)
    np.testing.assert_array_equal(dropout, risk)
    highest = sorted(published_college.query(SCORES), key=lambda row: -row[1])[:30]
    assert [student for _, student in published_college.query(RANKS)] == [student for student, _ in highest]


def test_reasons_quote_the_students_own_record_and_spare_barred_columns(published_college):
    features = {name for (name,) in published_college.query("SELECT feature FROM student_risk.reasons")}
    assert features and not features & {"first_generation", "dependants", "sex", "ethnicity", "age_at_entry"}
    quoted = published_college.query(
        """
        SELECT reason, (attributes ->> 'entry_score')::float FROM student_risk.reasons
        JOIN scorer.students USING (student_id) WHERE feature = 'entry_score' AND attributes ? 'entry_score'
        """
    )
    assert quoted and all(
        reason.startswith(f"entry score of {score:g}; typical is") for reason, score in quoted
    )


def test_an_unchanged_night_trains_nothing_and_rewrites_nothing(published_college):
    site = published_college
    before = site.query(SCORES), site.query(RANKS), site.query("SELECT xmin::text FROM scorer.predictions")
    log = site.cli("run").stderr
    assert (
        site.query(SCORES),
        site.query(RANKS),
        site.query("SELECT xmin::text FROM scorer.predictions"),
    ) == before
    assert last_decisions(site) == ["unchanged"]
    assert site.query("SELECT DISTINCT run_id FROM student_risk.current_scores") == [(2,)]
    assert "Published run 2" in log and not re.search(r"S\d{7}", log)


def test_corrections_promote_nothing_and_move_only_their_own_student(published_college):
    site = published_college
    before = dict(site.query(SCORES))
    [newcomer] = site.query(
        """
        SELECT student_id, min(term_code) FROM scorer.enrolments
        WHERE student_id IN (SELECT student_id FROM scorer.predictions) GROUP BY 1 HAVING count(*) = 1 LIMIT 1
        """
    )
    site.query(CHANGE_HOURS, newcomer)
    correct_a_past_record(site)
    site.cli.ok("run")
    assert last_decisions(site) == ["rejected"]
    assert [student for student, risk in site.query(SCORES) if risk != before[student]] == [newcomer[0]]
    assert site.query("SELECT count(*) FROM student_risk.score_history") == [(301,)]


def test_removing_a_column_replaces_even_a_pinned_and_better_champion(published_college):
    site = published_college
    site.cli.ok("models", "pin")
    for name in ("attendance", "grade_average", "fees_overdue"):
        edit_config(site, rf"\[columns\.{name}\][^\[]*", "")
    site.cli.ok("run")
    assert last_decisions(site) == ["retired", "promoted"]
    [(old,), (new,)] = site.query("SELECT log_loss FROM student_risk.model_versions ORDER BY model_version")
    assert new > old
    assert site.query("SELECT DISTINCT model_version FROM student_risk.current_scores") == [(2,)]
    assert "inputs have changed" in site.cli("models", "promote", 1).stderr


def test_barring_a_reason_takes_it_from_unchanged_students_too(published_college):
    site, mentions = published_college, "SELECT 1 FROM student_risk.reasons WHERE feature = 'work_hours'"
    assert site.query(mentions)
    edit_config(site, r'reason = "works [^"]*"', "reason = false")
    site.cli.ok("run")
    assert not site.query(mentions)
    assert last_decisions(site) == ["unchanged"]


def test_awkward_text_reaches_a_reason_whole(published_college):
    edit_config(published_college, r'reason = "works ', lambda _: r'reason = "é \"NULL\", \\ %s works ')
    published_college.cli.ok("run")
    [(reason,), *_] = published_college.query(
        "SELECT reason FROM student_risk.reasons WHERE feature = 'work_hours'"
    )
    assert reason.startswith('é "NULL", \\ %s works ')


def test_an_operator_promotes_rolls_back_and_pins(published_college):
    site = published_college
    original = site.query(SCORES)
    edit_config(site, r"\[list\]", "[model]\nseed = 1\n\n[list]")
    site.cli.ok("models", "pin")
    site.cli.ok("run")
    assert "the champion is pinned" in site.cli.ok("models", "show", 2)
    assert re.search(r"2 .* rejected.*\n.*1 .* champion, pinned", site.cli.ok("models"))
    site.cli.ok("models", "unpin")
    site.cli.ok("models", "promote", 2)
    site.cli.ok("run")
    assert site.query(CHAMPIONS) == [(2,)] and site.query(SCORES) != original
    site.cli.ok("models", "rollback")
    site.cli.ok("run")
    assert site.query(CHAMPIONS) == [(1,)] and site.query(SCORES) == original
    assert "no earlier champion" in site.cli("models", "rollback").stderr
    assert "no model version 9" in site.cli("models", "promote", 9).stderr


def test_an_as_of_run_is_the_same_without_later_rows_and_in_another_order(new_site):
    whole, cut = new_site(published=False), new_site(published=False)
    day = days_into_term(whole, 1, 20)
    cut.query(
        f"""
        DELETE FROM scorer.outcomes USING scorer.terms
        WHERE terms.term_code = outcomes.term_code AND coalesce(known_on, results_on) > '{day}';
        DELETE FROM scorer.enrolments USING scorer.terms
        WHERE terms.term_code = enrolments.term_code AND starts_on > '{day}';
        UPDATE scorer.enrolments SET attributes = attributes - 'units_passed' - 'grade_average' - 'attendance'
        FROM scorer.terms WHERE terms.term_code = enrolments.term_code AND results_on > '{day}';
        DELETE FROM scorer.students WHERE student_id NOT IN (SELECT student_id FROM scorer.enrolments);
        CREATE INDEX shuffled ON scorer.enrolments (md5(student_id || term_code));
        CLUSTER scorer.enrolments USING shuffled
        """
    )
    for site in (whole, cut):
        site.cli.ok("run", "--as-of", day)
    assert whole.query(SCORES) == cut.query(SCORES) != []
    assert not cut.query(
        "SELECT 1 FROM scorer.outcomes JOIN scorer.predictions USING (student_id) WHERE kind = 'award'"
    )


def test_a_new_term_brings_newer_labels_and_tells_why_students_left_the_list(loaded_college):
    site = loaded_college
    site.cli.ok("run", "--as-of", days_into_term(site, 1, 20))
    site.cli.ok("run")
    [(reason,)] = site.query("SELECT reason FROM scorer.decisions WHERE run_id = 2")
    assert "no newer labels" not in reason
    assert site.query("SELECT count(DISTINCT labelled_through) FROM scorer.model_versions") == [(2,)]
    causes = {cause for (cause,) in site.query("SELECT left_because FROM scorer.listings WHERE last_run = 1")}
    assert {"below_cut", "not_enrolled"} <= causes
    assert len(site.query(SCORES)) == 300


@pytest.mark.parametrize(("days", "message"), [(2, "future"), (-400, "backtest")])
def test_a_refused_date_is_not_a_failed_run(published_college, days, message):
    result = published_college.cli("run", "--as-of", published_college.config.today() + timedelta(days))
    assert result.exit_code and message in result.stderr
    assert published_college.query("SELECT status FROM student_risk.runs") == [("succeeded",)]


def test_a_late_failure_publishes_nothing_and_quotes_no_student(published_college):
    site = published_college
    before = site.query(SCORES)
    site.query("ALTER TABLE scorer.listings ADD CHECK (rank < 31)")
    edit_config(site, r"\[list\]", "[list]\ncapacity = 40\nreasons = 1")
    result = site.cli("run")
    [(status, error)] = site.query("SELECT status, error FROM student_risk.runs WHERE run_id = 2")
    assert (result.exit_code, status) == (1, "failed")
    assert "CheckViolation" in error and not re.search(r"S\d{7}", error + result.stderr)
    assert site.query(SCORES) == before
    assert site.query("SELECT count(*) FROM scorer.predictions") == [(300,)]


def test_a_night_waits_for_a_load_that_is_under_way(small_site):
    withdraw = "UPDATE scorer.students SET outcome = 'left', loaded_at = now() WHERE student_id = %s"
    [(first,)] = small_site.query("SELECT student_id FROM student_risk.at_risk_list ORDER BY rank LIMIT 1")
    config = load_config(small_site.cli.folder / "scorer.toml")
    with ThreadPoolExecutor(1) as pool, small_site.connect() as loader, small_site.connect() as watcher:
        with loader.transaction():
            lock_records(loader)
            loader.execute(withdraw, [first])
            night = pool.submit(nightly_run, small_site.url, config)
            wait_until(lambda: is_blocked(watcher) or night.done())
        assert night.result().scored == 59
