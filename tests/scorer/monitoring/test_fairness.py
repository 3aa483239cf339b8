"""Fairness figures, against Fairlearn, scikit-learn and SciPy."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from scipy import stats
from sklearn.metrics import precision_score, roc_auc_score

from scorer.monitoring.fairness import audit_errors, audit_listing, fairness_alerts
from tests.monitored import recorded_target


def students(count, seed=0):
    random = np.random.default_rng(seed)
    risk = random.beta(2, 4, count).round(2)
    group = random.choice(["a", "b", "c"], count, p=[0.5, 0.3, 0.2])
    return pd.DataFrame(
        {"group": group, "risk": risk, "left": random.random(count) < risk, "listed": risk > 0.45}
    )


def audit(table):
    frame = pd.DataFrame({"group": table["group"], "outcome": np.where(table["left"], "left", "stayed")})
    examples = recorded_target(frame, {"group": {"protected": True}}).examples("entry")
    listed = table["listed"].to_numpy()
    rows = audit_listing(examples, listed) + audit_errors(examples, table["risk"].to_numpy(), listed)
    return {(row.group_name, row.metric): row for row in rows}


def alerted(rows):
    return {key for key, row in rows.items() if row.status == "alert"}


@pytest.fixture(scope="module")
def table():
    return students(2_000)


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("share_listed", fairlearn.selection_rate),
        ("false_negative_rate", fairlearn.false_negative_rate),
        ("false_positive_rate", fairlearn.false_positive_rate),
        ("precision", precision_score),
        ("auc", roc_auc_score),
        ("calibration", lambda left, risk: fairlearn.mean_prediction(left, risk) - np.mean(left)),
    ],
)
def test_values_and_gaps_are_fairlearns(table, metric, reference):
    rows, predicted = audit(table), table["risk" if metric in ("auc", "calibration") else "listed"]
    for group in "abc":
        own, rest = fairlearn.MetricFrame(
            metrics=reference,
            y_true=table["left"].astype(int),
            y_pred=predicted * 1,
            sensitive_features=np.where(table["group"] == group, "own", "rest"),
        ).by_group
        row = rows[group, metric]
        assert (row.value, row.gap) == pytest.approx((own, own - rest))
        assert row.low < row.value < row.high
        assert row.gap_low < row.gap < row.gap_high


def test_intervals_are_scipys(table):
    rows, own = audit(table), table[table["group"] == "c"]
    missed = ~own.loc[own["left"], "listed"]
    expected = {
        "false_negative_rate": stats.binomtest(missed.sum(), len(missed)).proportion_ci(method="wilson"),
        "calibration": stats.ttest_1samp(own["risk"] - own["left"], 0).confidence_interval(),
        "auc": stats.bootstrap(
            (own.loc[own["left"], "risk"], own.loc[~own["left"], "risk"]),
            lambda first, second, axis: (
                stats.mannwhitneyu(first, second, axis=axis).statistic
                / first.shape[axis]
                / second.shape[axis]
            ),
            n_resamples=2_000,
            method="percentile",
            random_state=0,
        ).confidence_interval,
    }
    for metric, interval in expected.items():
        assert (rows["c", metric].low, rows["c", metric].high) == pytest.approx(tuple(interval), abs=0.005)
    assert rows["c", "false_negative_rate"].n == len(missed)


def test_a_group_with_one_class_or_nobody_listed_has_no_figure_where_none_exists(table):
    in_b, in_c = table["group"] == "b", table["group"] == "c"
    rows = audit(table.assign(left=table["left"] & ~in_b, listed=table["listed"] & ~in_c))
    absent = {key for key, row in rows.items() if row.status == "insufficient_data"}
    assert absent == {("b", "false_negative_rate"), ("b", "auc"), ("b", "calibration"), ("c", "precision")}
    assert all(rows[key].value is rows[key].low is rows[key].n is rows[key].gap is None for key in absent)
    assert rows["c", "share_listed"].value == 0


@pytest.mark.parametrize("count", [0, 5, 15])
def test_too_few_students_give_no_figure(count):
    assert {(row.status, row.value) for row in audit(students(count)).values()} == {
        ("insufficient_data", None)
    }


def test_only_the_group_that_is_worse_served_is_named():
    random, found = np.random.default_rng(0), {0: [], 0.15: []}
    for gap, alerts in found.items():
        for _ in range(40):
            group, left = np.tile(["a", "b"], 1_500), np.arange(3_000) < 1_000
            listed = random.random(3_000) < np.where(left, 0.4 - gap * (group == "b"), 0.05)
            alerts.append(
                alerted(audit(pd.DataFrame({"group": group, "risk": 1 / 3, "left": left, "listed": listed})))
            )
    assert sum(map(bool, found[0])) <= 2
    assert found[0.15].count({("b", "false_negative_rate")}) >= 38


def test_a_gap_that_is_certain_but_small_is_no_alert():
    rows = np.arange(40_000)
    group = np.where(rows % 2, "a", "b")
    listed = rows // 4 % 100 < np.where(group == "a", 30, 26)
    found = audit(pd.DataFrame({"group": group, "risk": 0.5, "left": rows % 4 < 2, "listed": listed}))
    assert found["b", "false_negative_rate"].gap_low > 0.02
    assert alerted(found) == set()


def test_overstated_risk_is_named_with_its_figures(table):
    rows = audit(table.assign(risk=table["risk"] + 0.15 * (table["group"] == "c")))
    assert alerted(rows) == {("c", "calibration")}
    config = recorded_target(pd.DataFrame({"group": ["a"], "outcome": ["left"]})).config
    [trial], [real] = (
        fairness_alerts(list(rows.values()), config, "2020", published) for published in (False, True)
    )
    row = rows["c", "calibration"]
    assert (trial.subject, trial.level, real.level) == ("group: c", "note", "act")
    assert (
        f"term 2020, where group is c, the mean risk less the real rate was {row.value:+.0%}" in real.message
    )
    assert (
        f"{100 * row.gap:.0f} points (95% interval {100 * row.gap_low:.0f} to {100 * row.gap_high:.0f})"
        in real.message
    )
