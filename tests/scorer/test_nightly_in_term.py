"""Whole nights during the term, through the Python API."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import scorer
from scorer.advising.privacy import erase
from scorer.reports.backtest import run_backtest
from scorer.reports.backtest_report import write_html
from scorer.store.connection import connect
from tests.taught import START, config, settings, taught

DAY = START + timedelta(45)
STAYING = {"targets": {"staying": {"kind": "persistence", "horizon": 1, "awards": False}}}


def loaded(url, college, **more):
    service = scorer.Service(url, settings() | more)
    college.load(service)
    return service


def risks(service, target="main"):
    scores = service.view("target_scores")
    return scores[scores["target"] == target].set_index("student_id")["risk"].sort_index()


def ask(service, statement):
    with connect(service.database_url) as connection:
        return connection.execute(statement).fetchall()


@pytest.fixture(scope="module")
def first_night(new_database):
    service = loaded(new_database(), taught(100))
    service.run(DAY)
    return service


@pytest.fixture
def service(first_night, new_database):
    return scorer.Service(new_database(copy_of=first_night.database_url), settings())


def test_the_list_comes_from_activity_and_coursework_and_names_the_course(first_night):
    listed, parts = first_night.view("at_risk_list"), first_night.view("target_contributions")
    assert set(first_night.view("current_scores")["checkpoint"]) == {"in_term"}
    assert listed["top_reasons"].str.contains(" in (?:ART|BIO|LAW)").all()
    assert {"activity", "coursework"} <= set(parts["branch"])
    students = parts.groupby("student_id")
    log_odds = students["contribution"].sum() + students["baseline"].first()
    np.testing.assert_allclose(1 / (1 + np.exp(-log_odds)), risks(first_night), atol=1e-5)


def test_a_students_courses_show_their_last_day_and_missed_work(first_night):
    college, now = taught(100), pd.Timestamp(DAY)
    shown = first_night.view("student_courses").set_index(["student_id", "course"]).sort_index()
    seen = college.activity.query("term_code == 'T4' and occurred_on < @now")
    last = seen.groupby(["student_id", "course"])["occurred_on"].max().reindex(shown.index)
    assert list(pd.to_datetime(shown["last_active_on"]).fillna(now)) == list(last.fillna(now))
    assert shown["missed"].sum() == len(first_night.view("missed_work")) > 0


def test_later_records_and_the_order_of_rows_change_no_score(first_night, new_database):
    then = loaded(new_database(), taught(100).known_before(DAY).shuffled(1))
    then.run(DAY)
    pd.testing.assert_series_equal(risks(then), risks(first_night), check_exact=True)


def test_the_next_night_trains_nothing_and_keeps_most_of_the_list(service):
    stored = "SELECT term_code, xmin::text FROM scorer.snapshots ORDER BY 1"
    before, snapshots = set(service.view("at_risk_list")["student_id"]), ask(service, stored)
    summary = service.run(DAY + timedelta(1))
    assert summary.changed == summary.scored
    assert ask(service, "SELECT count(*) FROM scorer.model_versions") == [(1,)]
    assert ask(service, stored) == snapshots != []
    assert len(before - set(service.view("at_risk_list")["student_id"])) <= 1


def test_a_correction_to_a_past_term_rebuilds_its_snapshots_alone(service):
    stored = "SELECT term_code, stamp FROM scorer.snapshots"
    before = dict(ask(service, stored))
    service.load("activity", taught(100).activity.query("term_code == 'T2'")[:5].assign(amount=999))
    service.run(DAY)
    assert [code for code, stamp in ask(service, stored) if stamp != before[code]] == ["T2"]
    assert ask(service, "SELECT count(DISTINCT record_digests) FROM scorer.runs") == [(2,)]


def test_an_erasure_leaves_no_snapshot_behind(service):
    with connect(service.database_url) as connection:
        erase(connection, "S0001")
    assert ask(service, "SELECT FROM scorer.snapshots") == []


def test_a_second_target_changes_no_main_score_and_may_fail_alone(first_night, new_database):
    service = loaded(new_database(), taught(100), **STAYING)
    service.run(DAY)
    pd.testing.assert_series_equal(risks(service), risks(first_night), check_exact=True)
    assert len(service.view("current_scores")) == len(risks(service))
    before = risks(service, "staying")
    assert len(before) >= len(risks(service))

    # No label is ten terms old yet.
    distant = {"targets": {"staying": STAYING["targets"]["staying"] | {"horizon": 10}}}
    scorer.Service(service.database_url, settings() | distant).run(DAY + timedelta(1))
    pd.testing.assert_series_equal(risks(service, "staying"), before)
    old = service.view("target_scores").groupby("target")["old"].all()
    assert old.to_dict() == {"main": False, "staying": True}


def test_old_daily_scores_thin_out_to_one_a_week(service):
    monday = DAY + timedelta(7 - DAY.weekday())
    for days in range(3):
        service.run(monday + timedelta(days))
    student = risks(service).idxmin()
    spans = f"SELECT first_run, last_run FROM scorer.predictions WHERE student_id = '{student}' ORDER BY 1"
    assert ask(service, spans) == [(1, 1), (2, 2), (3, 3), (4, None)]
    service.run(monday + timedelta(42))
    assert ask(service, spans)[:2] == [(1, 1), (2, 4)]


def test_a_dead_feed_lists_nobody_for_its_silence(new_database):
    college = taught(100)
    heard = college.activity["occurred_on"] < pd.Timestamp(DAY - timedelta(20))
    service = loaded(new_database(), replace(college, activity=college.activity[heard]))
    service.run(DAY)
    assert not service.view("at_risk_list")["top_reasons"].str.contains("activ").any()
    assert not service.view("student_courses")["tracked"].any()
    assert ("silent_feed",) in ask(service, "SELECT kind FROM scorer.alerts WHERE level = 'act'")


@pytest.mark.parametrize("fault", ["cut short", "dropped", "dealt afresh", "resits"])
def test_courses_that_change_in_bulk_overnight_stop_the_night(service, fault):
    courses = taught(100).courses
    now, past = courses.query("term_code == 'T4'"), courses.query("term_code < 'T4'")
    changed = {
        "cut short": now[: len(now) // 2],
        "dropped": now.assign(dropped_on=now["dropped_on"].mask(now.index % 2 == 0, pd.Timestamp(DAY))),
        "dealt afresh": past.assign(grade=np.random.default_rng(0).permutation(past["grade"])),
        "resits": past.assign(grade=past["grade"].mask(past["grade"].eq("F") & (past.index % 3 == 0), "P")),
    }
    service.load("courses", changed[fault], replace=True)
    if fault == "resits":
        assert service.run(DAY + timedelta(1)).scored
    else:
        with pytest.raises(scorer.ScorerError, match=r"Since the last published run.* course"):
            service.run(DAY + timedelta(1))


def test_between_terms_a_night_has_nobody_to_score_and_succeeds(service):
    summary = service.run(START + timedelta(170))
    assert (summary.scored, summary.listed) == (0, 0)
    assert service.view("at_risk_list").empty and service.view("forecast").empty


def test_activity_with_no_course_counts_in_both_of_two_overlapping_terms(new_database):
    college, day = taught(100), START + timedelta(80)
    logins = college.activity.drop(columns=["course", "term_code"]).drop_duplicates()
    service = loaded(new_database(), replace(college, activity=logins))
    service.run(day)
    shown = service.view("student_courses").query("course.isna()").groupby("student_id")["last_active_on"]
    assert shown.size().max() == 2 and shown.nunique().max() == 1


def test_the_backtest_goes_week_by_week_and_tells_how_early_it_warned(tmp_path):
    college = taught(400)
    # Whoever drops one course drops them all.
    first_drop = college.courses.groupby(["student_id", "term_code"])["dropped_on"].transform("min")
    records = replace(college, courses=college.courses.assign(dropped_on=first_drop)).records()
    result = run_backtest(records, config(), ["in_term"], 1)
    [found] = result.checkpoints
    assert [each.week for each in found.weeks] == list(range(1, 15))
    assert found.weeks[-1].figures.auc.value > found.weeks[0].figures.auc.value
    warned = [share.value for share in found.forewarning.listed_ahead.values()]
    assert warned == sorted(warned, reverse=True)
    assert warned[0] > found.forewarning.ever_listed.high
    write_html(result, config(), tmp_path / "backtest.html")
    assert "withdrew during these terms" in (tmp_path / "backtest.html").read_text()
