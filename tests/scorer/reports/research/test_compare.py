import sys
from dataclasses import replace

import pytest

from scorer.errors import ScorerError
from scorer.reports.comparison.contest import line_up, run_contest
from training.comparison.contenders import CLASSIFIERS, baseline_contender


def row_of(printed, name):
    return next(line.split() for line in printed.splitlines() if line.startswith(f"{name} "))


def test_it_compares_before_any_run_and_publishes_nothing(cli, connection, load_students, monkeypatch):
    load_students()
    monkeypatch.setitem(sys.modules, "xgboost", None)
    monkeypatch.setitem(CLASSIFIERS, "svc", replace(CLASSIFIERS["svc"], most_rows=100))
    result = cli("compare", "--baseline", "majority,svc", "--baseline", "xgboost", "--splits", 5)
    assert result.exit_code == 0, result.stderr
    assert "svc (3 of 3)" in result.stderr
    assert row_of(result.stdout, "majority")[2] == "0.500"
    # With the give-away column it would be 1.
    assert 0.75 < float(row_of(result.stdout, "branchnet")[2]) < 0.95
    assert row_of(result.stdout.split("against branchnet")[1], "majority")[1] == "worse"

    page = (cli.folder / "comparison.html").read_text()
    for told in (
        "student-risk-scorer[compare]",
        "svc trained on a sample",
        "exit_code gives the outcome away",
    ):
        assert told in result.stdout
        assert told in page
    assert page.count("<img") == 3
    assert "F1 &lt;i&gt;left" in page
    assert "<i>" not in page
    for table in ("runs", "model_versions", "predictions"):
        assert connection.execute(f"SELECT count(*) FROM scorer.{table}").fetchone() == (0,)


def test_one_split_gives_figures_and_no_verdict(cli, load_students):
    load_students()
    printed = cli.ok("compare", "--family", "none", "--against", "lda", "--baseline", "knn", "--splits", 1)
    assert "untested" in printed
    assert "branchnet" not in printed
    assert "nan" not in printed


def test_with_a_calendar_it_goes_forward_in_time(college):
    config, seen = college.config, []
    majority = baseline_contender("majority")

    def fit(train, seed, progress):
        seen.append((train.periods.max(), len(train.features)))
        return majority.fit(train, seed, progress)

    def refuse(train, seed, progress):
        raise ValueError("singular")

    lineup = line_up(config, ["none"], ["none"], "logistic-regression")
    lineup.contenders.extend(
        [replace(majority, fit=fit), replace(majority, fit=fit, steps=4), replace(majority, fit=refuse)]
    )
    records = college.records()
    contest = run_contest(records, config, lineup, "term_end", 3)

    required = list(records.terms.loc[records.terms["required"], "term_code"])
    tested = [required.index(name.split()[0]) + 1 for name in contest.splits]
    assert tested == [tested[0], tested[0] + 1, tested[0] + 2]
    assert [latest for latest, _ in seen] == [period - config.target.horizon for period in tested] * 2
    assert seen[3][1] > seen[0][1]
    assert contest.results[0] is contest.reference
    assert contest.notes == ["majority could not be trained on these examples: singular"]


def test_terms_too_early_to_train_on_are_left_out_and_named(college):
    lineup = line_up(college.config, ["none"], ["none"], "majority")
    contest = run_contest(college.records(), college.config, lineup, "term_start", 100)
    assert len(contest.splits) > 1
    assert "is left out" in contest.notes[0]


@pytest.mark.parametrize(
    ("families", "baselines", "against", "offered"),
    [(["knn"], [], None, "mbdnn"), ([], ["svm"], None, "svc"), ([], [], "best", "branchnet")],
)
def test_an_unknown_name_is_refused_with_the_choices(college, families, baselines, against, offered):
    with pytest.raises(ScorerError, match=f"Choose from: .*{offered}"):
        line_up(college.config, families, baselines, against)
