"""Guards and monitors through whole nights, as an operator and a BI tool see them."""

import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, precision_score, recall_score, roc_auc_score

from scorer.nightly import nightly_run
from scorer.targets import open_target

LIST = "SELECT student_id, rank, run_id FROM student_risk.at_risk_list ORDER BY rank"
SCORES = """
    SELECT student_id, risk, student_id IN (SELECT student_id FROM student_risk.at_risk_list)
    FROM student_risk.current_scores
"""
BASES = "SELECT DISTINCT basis, term_code FROM student_risk.fairness WHERE published AND metric = 'auc'"
ALERTS = "SELECT kind, subject FROM student_risk.alerts WHERE published"
LONG_NAME = "Marks at entry, out of 100 (as the 'admissions' office has them), für Übersicht"
CONFIG = f"""
[target]
kind = "recorded"
column = "result"
classes = ["left", "stayed"]
at_risk = "left"
checkpoints = [{{ name = "entry" }}, {{ name = "midterm", reached = "mark" }}]

[columns]
"{LONG_NAME}" = {{ kind = "number", branch = "admission" }}
town = {{ kind = "category", branch = "admission" }}
final = {{ kind = "number", branch = "academic" }}
mark = {{ kind = "number", branch = "academic", known = "midterm" }}
origin = {{ kind = "category", branch = "family", protected = true }}
"""


def expected_performance(scores, left):
    risk, listed = (np.array([row[place] for row in scores]) for place in (1, 2))
    return {
        "auc": roc_auc_score(left, risk),
        "log_loss": log_loss(left, risk),
        "precision": precision_score(left, listed),
        "recall": recall_score(left, listed),
    }


def test_missing_enrolments_leave_yesterdays_list_until_the_change_is_accepted(published_college):
    site, yesterday = published_college, published_college.query(LIST)
    site.query(
        """
        DELETE FROM scorer.enrolments
        WHERE term_code = (SELECT term_code FROM scorer.published_run) AND right(student_id, 1) < '4'
        """
    )
    failed = site.cli("run")
    assert failed.exit_code != 0
    assert "have lost about" in failed.stderr and "--accept-change" in failed.stderr
    assert site.query(LIST) == yesterday
    assert "have lost" in site.query("SELECT error FROM student_risk.runs WHERE status = 'failed'")[0][0]

    site.cli.ok("run", "--accept-change")
    assert "settled" in dict(site.query(ALERTS))
    site.cli.ok("run")
    assert len(site.query(LIST)) < 0.7 * len(yesterday)


def test_a_terms_published_scores_are_judged_once_its_labels_mature(loaded_college, monkeypatch):
    monkeypatch.setattr("scorer.monitoring.published.LEAST_OF_EACH_OUTCOME", 20)
    site = loaded_college
    config = site.config.model_copy(
        update={"model": site.config.model.model_copy(update={"max_examples": 1_000})}
    )
    tonight = open_target(site.college.records(), config)
    term = tonight.records.terms.iloc[tonight.term - 6]
    nightly_run(site.url, config, date.fromisoformat(f"{term['starts_on']:%Y-%m-%d}"))
    scores = site.query(SCORES)
    assert [basis for basis, _ in site.query(BASES)] == ["out_of_fold"]
    assert site.query("SELECT * FROM student_risk.performance") == []

    nightly_run(site.url, config)
    examples = tonight.examples("term_start").labelled()
    examples = examples.take(examples.terms == tonight.term - 6)
    labels = dict(zip(examples.student_ids, examples.labels, strict=True))
    scores = [row for row in scores if row[0] in labels]
    expected = expected_performance(scores, [labels[row[0]] == 0 for row in scores])
    query = "SELECT metric, value FROM student_risk.performance WHERE term_code = %s AND metric = ANY(%s)"
    assert dict(site.query(query, [term["term_code"], list(expected)])) == pytest.approx(expected)
    assert site.query(BASES) == [("published", term["term_code"])]


@pytest.fixture(scope="module")
def students():
    """500 with an outcome, 200 at midterm and 100 at entry. `final` is filled only for those who stayed."""
    random = np.random.default_rng(0)
    entry, mark, final = random.normal(size=(3, 800)).round(3)
    left = random.random(800) < 1 / (1 + np.exp(0.5 + entry + 1.5 * mark))
    table = pd.DataFrame({"student_id": range(800), LONG_NAME: entry, "mark": mark, "final": final})
    table["town"], table["origin"] = random.choice(["x", "y"], 800), random.choice(["here", "away"], 800)
    table.loc[::150, "origin"] = "Atlantis"
    table["truth"] = np.where(left, "left", "stayed")
    table["result"] = table["truth"].where(table.index < 500)
    table["final"] = table["final"].where(table["result"] == "stayed")
    table.loc[700:, "mark"] = None
    return table


def night(cli, table, *flags):
    (cli.folder / "scorer.toml").write_text(CONFIG, encoding="utf-8")
    table.to_csv(cli.folder / "students.csv", index=False)
    cli.ok("load", "students", "students.csv", "--replace")
    return cli("run", *flags)


def test_nights_with_no_calendar(cli, connection, students):
    def query(statement):
        return connection.execute(statement).fetchall()

    # The give-away is empty for every current student, and that is no fault of the feed.
    assert night(cli, students).exit_code == 0
    assert query(ALERTS) == [("give_away", "final")]
    assert query(BASES) == [("out_of_fold", None)]
    assert {(LONG_NAME, "entry"), ("mark", "midterm")} <= {
        *query("SELECT subject, checkpoint FROM student_risk.drift")
    }
    assert query("SELECT sum(n) FROM student_risk.fairness WHERE metric = 'share_listed'") == [(300,)]
    assert query("SELECT sum(n) FROM student_risk.fairness WHERE metric = 'calibration'") == [(500,)]
    for view in ("alerts", "drift", "fairness"):
        assert "Atlantis" not in str(query(f"SELECT * FROM student_risk.{view}"))
    scores = [row for row in query(SCORES) if int(row[0]) < 700]

    # Blank for past students too, so only the last run shows that it was ever there.
    assert "'town' has changed for about 100%" in night(cli, students.assign(town=None)).stderr
    unmarked = students.assign(mark=students["mark"].where(students.index < 520))
    assert "'mark'" in night(cli, unmarked).stderr

    finished = students.assign(result=students["truth"].where(students.index < 700))
    finished["final"] = np.where(finished["result"] == "stayed", 1, np.nan)
    assert night(cli, finished).exit_code == 0
    expected = expected_performance(scores, [students.at[int(row[0]), "truth"] == "left" for row in scores])
    found = dict(query("SELECT metric, value FROM student_risk.performance WHERE status = 'ok'"))
    assert {metric: found.get(metric) for metric in expected} == pytest.approx(expected)
    assert query(BASES) == [("published", None)]

    assert "current students have lost about 40" in night(cli, finished[:760]).stderr
    assert night(cli, finished[:760], "--accept-change").exit_code == 0
    assert cli("run").exit_code == 0


def test_a_first_night_with_three_current_students_runs(cli, connection, students):
    few = students[:503].assign(town=students["town"][:500])
    assert night(cli, few).exit_code == 0
    figures = """
        SELECT value FROM student_risk.drift
        UNION SELECT value FROM student_risk.fairness WHERE basis = 'current'
    """
    assert connection.execute(figures).fetchall() == [(None,)]


def test_monitoring_imports_nothing_slow():
    script = "import sys, scorer.nightly; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"lightgbm", "matplotlib", "sqlalchemy", "torch"} & set(imported.stdout.split())
