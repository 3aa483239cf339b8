"""The colleges' usual rules, beside the list."""

import numpy as np
import pandas as pd
import pytest

from scorer.reports.evidence_tables import rules_verdict
from scorer.reports.figures import evaluate, tabulate
from scorer.reports.rules import rule_scores
from tests.monitored import recorded_target


@pytest.fixture(scope="module")
def students():
    random = np.random.default_rng(0)
    gpa, debt = random.uniform(0, 4, 2_000), random.random(2_000)
    risk = 0.1 * (4 - gpa) + 0.5 * debt**3
    standing = np.where(random.random(2_000) < 0.05, "Academic Probation", "Good")
    outcome = np.where(random.random(2_000) < risk, "left", "stayed")
    return pd.DataFrame({"CUM_GPA": gpa, "debt": debt, "standing": standing, "outcome": outcome}), risk


def scores_of(table, **settings):
    examples = recorded_target(table, **settings).examples("entry")
    return rule_scores(examples, examples)


def test_rules_are_found_by_name_and_probation_is_filled_up_by_gpa(students):
    table, _ = students
    table = table.assign(CUM_GPA=table["CUM_GPA"].mask(table.index < 50))
    lowest, probation = (table.iloc[np.argsort(-each)[:200]] for each in scores_of(table).values())
    assert set(lowest.index) == set(table.nsmallest(200, "CUM_GPA").index)
    on_probation = table["standing"] != "Good"
    rest = table[~on_probation].nsmallest(200 - on_probation.sum(), "CUM_GPA")
    assert set(probation.index) == {*table.index[on_probation], *rest.index}


def test_a_scale_whose_best_mark_is_lowest_is_read_the_right_way_up(students):
    table, _ = students
    assert next(iter(scores_of(table.assign(CUM_GPA=5 - table["CUM_GPA"])))) == "Highest CUM GPA"
    assert list(scores_of(table, list={"rules": ["debt"]})) == ["Highest debt"]


@pytest.mark.parametrize(
    ("knows_debt", "verdict"), [(True, "So the model finds"), (False, "not clearly better")]
)
def test_the_gain_is_at_the_same_length_of_list(students, knows_debt, verdict):
    table, risk = students
    risk = risk if knows_debt else 0.1 * (4.5 - table["CUM_GPA"].to_numpy())
    examples = recorded_target(table).examples("entry")
    chances = {"model": np.column_stack([risk, 1 - risk])}
    evaluation = evaluate(tabulate(examples, ("left", "stayed"), chances, 200, examples))
    left = table["outcome"] == "left"
    real = left[table.nsmallest(200, "CUM_GPA").index].mean()
    assert evaluation.rules[0].precision.value == pytest.approx(real, abs=0.02)
    assert evaluation.rules[0].gain.value == pytest.approx(
        left[np.argsort(-risk)[:200]].mean() - real, abs=0.03
    )
    assert verdict in rules_verdict(evaluation)
