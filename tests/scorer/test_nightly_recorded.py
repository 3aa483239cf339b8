"""Nights on one row per student, with students at two checkpoints."""

import numpy as np
import pandas as pd
import pytest

CONFIG = """
[target]
kind = "recorded"
column = "result"
classes = ["left", "stayed"]
at_risk = "left"
checkpoints = [{ name = "entry" }, { name = "midterm", reached = "mark" }]

[columns]
score = { kind = "number", branch = "admission" }
mark = { kind = "number", branch = "academic", known = "midterm" }
"""
SCORED = "SELECT checkpoint, count(*) FROM student_risk.current_scores GROUP BY 1 ORDER BY 1"


@pytest.fixture
def students():
    random = np.random.default_rng(0)
    score, mark = random.normal(size=(2, 700)).round(3)
    left = random.random(700) < 1 / (1 + np.exp(1 + score + 1.5 * mark))
    table = pd.DataFrame({"student_id": range(700), "score": score, "mark": mark})
    table["result"] = np.where(left, "left", "stayed")
    table.loc[600:, "result"] = None
    table.loc[660:, "mark"] = None
    return table


@pytest.fixture
def night(cli):
    def run(table):
        (cli.folder / "scorer.toml").write_text(CONFIG)
        table.to_csv(cli.folder / "students.csv", index=False)
        cli.ok("load", "students", "students.csv")
        return cli("run")

    return run


def test_each_checkpoint_has_its_own_model_and_new_outcomes_are_newer_labels(night, students, connection):
    assert night(students).exit_code == 0
    assert connection.execute(SCORED).fetchall() == [("entry", 40), ("midterm", 60)]
    students.loc[600:604, "result"] = "stayed"
    log = night(students).stderr
    assert connection.execute(SCORED).fetchall() == [("entry", 40), ("midterm", 55)]
    assert "Training" in log and "no newer labels" not in log


def test_students_at_a_checkpoint_with_no_model_are_shown_as_unscored(night, students, connection):
    students.loc[10:599, "mark"] = None
    assert night(students).exit_code == 0
    assert connection.execute(SCORED).fetchall() == [("entry", 40)]
    unscored = connection.execute("SELECT reason, count(*) FROM scorer.unscored GROUP BY 1").fetchall()
    assert unscored == [("There is no eligible model for midterm", 60)]


def test_a_night_that_can_score_nobody_fails(night, students, connection):
    result = night(students[590:])
    assert result.exit_code and "Nobody can be scored" in result.stderr
    assert connection.execute("SELECT status FROM student_risk.runs").fetchall() == [("failed",)]


def test_shuffled_labels_never_pass_for_a_sound_model(night, students):
    students.loc[:599, "result"] = np.random.default_rng(1).permutation(students["result"][:600])
    assert "better than the base rate" in night(students).stderr


def test_new_decimals_on_current_students_marks_are_no_fault(night, students, connection):
    students["score"] = (10 + 3 * students["score"]).round().where(students["score"] > -0.8, 0)
    students.loc[600:, "score"] += np.random.default_rng(0).uniform(0.1, 0.5, 100)
    assert night(students).exit_code == 0
    assert connection.execute("SELECT message FROM student_risk.findings").fetchall() == []
