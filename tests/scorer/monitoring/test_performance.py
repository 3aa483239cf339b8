"""Matured figures that cannot be given."""

import numpy as np
import pandas as pd
import pytest

from scorer.monitoring.performance import measure_performance
from scorer.monitoring.published import ScoredExamples
from tests.monitored import recorded_target

METRICS = {"auc", "log_loss", "calibration_error", "mean_risk", "base_rate", "precision", "recall"}


@pytest.mark.parametrize(
    ("left", "listed", "absent"),
    [(40, 30, set()), (40, 0, {"precision"}), (0, 30, METRICS), (200, 30, METRICS), (3, 30, METRICS)],
)
def test_one_class_or_nobody_listed_gives_null(left, listed, absent):
    places = np.arange(200)
    table = pd.DataFrame({"mark": places, "outcome": np.where(places < left, "left", "stayed")})
    judged = ScoredExamples(recorded_target(table).examples("entry"), 1 - places / 200, places < listed)
    rows = measure_performance(judged)
    assert {row.metric for row in rows} == METRICS
    assert {row.metric for row in rows if row.value is None} == absent
    assert {row.metric for row in rows if row.status == "insufficient_data"} == absent


def test_listed_students_who_were_reached_are_shown_apart():
    places = np.arange(200)
    table = pd.DataFrame({"mark": places, "outcome": np.where(places >= 30, "left", "stayed")})
    judged = ScoredExamples(recorded_target(table).examples("entry"), np.full(200, 0.6), places < 100)
    found = {row.metric: (row.value, row.n) for row in measure_performance(judged, places < 40)}
    assert (found["reached_precision"], found["not_reached_precision"]) == ((0.25, 40), (1, 60))
