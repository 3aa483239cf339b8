"""The shared contributions, on functions whose Shapley values are known."""

import numpy as np
import pandas as pd
import pytest

from training.contributions import Reference, attribute
from training.data import Feature


def explain(function, frame):
    """Each column is a branch, and the background and the typical student are all zeros."""
    features = tuple(Feature(name, "number", name, name) for name in frame)
    zeros = dict.fromkeys(frame, 0.0)
    reference = Reference(features, tuple(frame), np.array([0.25, 0.75]), zeros, [zeros, zeros])

    def predict(rows):
        scores = np.column_stack([function(rows.to_numpy()), np.zeros(len(rows))])
        return np.stack([scores + 3, scores - 1])

    return attribute(predict, frame, reference, [*frame, "absent"])


def random_frame(branches, rows=700):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, branches))).rename(columns=str)


@pytest.mark.parametrize("branches", [3, 6])
def test_an_interaction_of_three_is_shared_equally(branches):
    frame = random_frame(branches)
    found = explain(lambda x: 2 + x[:, :3].prod(axis=1), frame)
    product = frame.iloc[:, :3].prod(axis=1).to_numpy()
    involved = np.arange(branches + 1) < 3
    assert found.baseline == 2
    np.testing.assert_allclose(found.contributions, np.outer(product / 3, involved[:-1]), atol=1e-12)
    np.testing.assert_allclose(found.effects, np.outer(product, involved), atol=1e-12)


def test_sampled_orders_are_exact_for_pairs():
    frame = random_frame(12)
    found = explain(lambda x: x.sum(axis=1) + x[:, 0] * x[:, 7], frame)
    expected = frame.to_numpy() + np.outer(frame["0"] * frame["7"] / 2, np.isin(np.arange(12), [0, 7]))
    np.testing.assert_allclose(found.contributions, expected, atol=1e-12)


@pytest.mark.parametrize("branches", [1, 2, 7, 12])
def test_contributions_add_up_for_any_function(branches):
    found = explain(lambda x: np.cos(x.sum(axis=1)) + x.max(axis=1), random_frame(branches))
    np.testing.assert_allclose(
        found.baseline + found.contributions.sum(axis=1), found.scores[:, 0], atol=1e-12
    )
