import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from scorer.config.presets import preset_text
from scorer.demo.college import simulate_college
from scorer.errors import ScorerError
from scorer.reports import backtest
from scorer.reports.backtest import replay_date, run_backtest
from scorer.reports.splits import past_dates, split_on
from scorer.targets import open_target
from training.errors import TooLittleData

# Terms are named by their position in the simulated calendar, which has three a year.
LATEST_LABELLED = 13


@pytest.fixture(scope="module")
def records(college):
    return college.records()


def results_day(records, term):
    return records.terms.at[term, "results_on"].date()


def test_the_dates_are_the_checkpoints_of_the_last_terms_with_labels(college, records):
    for checkpoint, column in (("term_start", "starts_on"), ("term_end", "results_on")):
        expected = records.terms[column][[10, 12, LATEST_LABELLED]].dt.date.tolist()
        assert past_dates(records, college.config, checkpoint, 3) == expected


def test_results_that_come_after_the_next_term_starts_give_no_date(college, records):
    terms = records.terms.copy()
    terms.loc[12, "results_on"] = terms.at[13, "starts_on"] + timedelta(days=3)
    days = past_dates(replace(records, terms=terms), college.config, "term_end", 2)
    assert days == [results_day(records, 10), results_day(records, 13)]


def test_training_stops_a_horizon_short_and_the_labels_are_what_followed(college, records):
    split = split_on(records, college.config, results_day(records, 9))
    assert (split.train.terms.max(), set(split.test.terms)) == (6, {9})
    awards = records.outcomes.query("kind == 'award' and term <= 12")["student"]
    enrolled = records.enrolments.query("term == 12")["student"]
    students = split.test.students
    expected = np.select([np.isin(students, awards), np.isin(students, enrolled)], [2, 1], 0)
    np.testing.assert_array_equal(split.arrays()[2], expected)


def test_later_records_change_no_score(college, records):
    day = records.terms.at[7, "starts_on"].date()
    values = records.enrolment_values.copy()
    values.loc[records.enrolments["term"] >= 7, ["grade_average", "attendance"]] = 0
    values.loc[records.enrolments["term"] > 7, "days_late"] = 30
    first, second = (
        replay_date(each, college.config, day)[1]
        for each in (records, replace(records, enrolment_values=values))
    )
    assert list(first) == ["branchnet", "base_rate", "best_column", "logistic_regression"]
    for name in first:
        pd.testing.assert_frame_equal(first[name], second[name])


def test_labels_that_touch_an_incomplete_term_are_neither_learnt_nor_judged(college, records):
    damaged = replace(records, outcomes=records.outcomes.query("term != 10").reset_index(drop=True))
    assert past_dates(damaged, college.config, "term_end", 3) == [
        results_day(records, t) for t in (6, 12, 13)
    ]
    assert set(split_on(damaged, college.config, results_day(records, 13)).train.terms) == {0, 1, 3, 4, 6}


def test_a_column_that_gives_the_outcome_away_is_kept_out(college, records):
    values = records.enrolment_values.copy()
    examples = open_target(records, college.config).examples("term_end")
    values.loc[examples.enrolments, "weekly_logins"] = (examples.labels == 0).astype("float32")
    split = split_on(replace(records, enrolment_values=values), college.config, results_day(records, 13))
    assert split.kept_out == {"weekly_logins"}
    assert "weekly_logins" not in split.arrays()[1]


def test_dates_run_on_the_executor_and_early_ones_are_skipped(monkeypatch):
    young, handed = simulate_college(200, years=4), []

    class Apart(ThreadPoolExecutor):
        def submit(self, task, day, trained_on):
            handed.append(day)
            return super().submit(deepcopy(task), day, trained_on)

    with Apart(1) as cluster:
        monkeypatch.setattr(backtest, "executor", lambda config: nullcontext(cluster))
        [result] = run_backtest(young.records(), young.config, ["term_start"], 50).checkpoints
    assert [term.as_of for term in result.terms] == handed
    assert [term.skipped is None for term in result.terms] == [False] * 3 + [True] * 3
    assert "at least 50 students" in result.terms[2].skipped
    rounded = sum(term.evaluation.overall.examples for term in result.terms[3:])
    assert result.pooled.overall.examples == pytest.approx(rounded, abs=5)


def test_a_date_before_the_first_graduate_cannot_be_judged(college, records):
    outcomes = records.outcomes.query("kind != 'award' or term > 3").reset_index(drop=True)
    split = split_on(replace(records, outcomes=outcomes), college.config, results_day(records, 3))
    with pytest.raises(TooLittleData, match="had yet ended as 'graduate'"):
        split.arrays()


def test_too_short_a_history_is_refused():
    young = simulate_college(200, years=2)
    with pytest.raises(ScorerError, match=r"No past term can be replayed.*at least 50 students"):
        run_backtest(young.records(), young.config, ["term_end"], 4)


def test_the_command_writes_json_and_publishes_nothing(loaded_college):
    printed = loaded_college.cli.ok("backtest", "--terms", 1, "--output", "out.json")
    text = (loaded_college.cli.folder / "out.json").read_text()
    report = json.loads(text)
    assert report["simulated"]
    assert "Simulated college" in printed
    assert [each["checkpoint"] for each in report["checkpoints"]] == ["term_start", "term_end"]
    for each in report["checkpoints"]:
        models = each["pooled"]["models"]
        assert models["base_rate"]["against_model"]["low"] > 0
        assert f"{models['branchnet']['log_loss']['value']:.3f}" in printed
    assert "S000" not in text + printed
    assert loaded_college.query("SELECT FROM scorer.runs UNION ALL SELECT FROM scorer.model_versions") == []


def test_the_command_writes_a_page(loaded_institution):
    loaded_institution.cli.ok("backtest", "--terms", 1, "--checkpoint", "term_end", "-o", "out.html")
    page = (loaded_institution.cli.folder / "out.html").read_text()
    assert page.count("<img") == 2
    assert "End of term" in page
    assert "Start of term" not in page
    assert "Simulated" not in page


def test_mistakes_are_refused_before_any_training(loaded_institution):
    cli = loaded_institution.cli
    (cli.folder / "recorded.toml").write_text(preset_text("portalegre"), encoding="utf-8")
    for arguments, message in (
        (["--config", "recorded.toml"], "have no dates"),
        (["--checkpoint", "entry"], "Choose term_start or term_end"),
        (["--family", "oracle"], "branchnet"),
        (["--output", "out.pdf"], "must end in .json or .html"),
        (["--output", "nowhere/out.json"], "no folder nowhere"),
    ):
        result = cli("backtest", *arguments)
        assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
