"""The input and the layers that the papers' networks share."""

import numpy as np
import pandas as pd
import torch

from tests.training.planted import planted
from training.data import Dataset, Feature
from training.families.mbdnn import MultiBranchNetwork
from training.folds import sample_rows
from training.memberwise.layers import MOST_FEATURE_STEPS, sequence
from training.memberwise.layout import Layout


def layout_of(columns, steps=None, robust=False):
    frame = pd.DataFrame(columns)
    features = tuple(
        Feature(name, "number", "all", name.split()[0], (steps or {}).get(name)) for name in frame.columns
    )
    dataset = Dataset(frame, features, ("a", "b"), np.arange(len(frame)) % 2, np.arange(len(frame)))
    return Layout.fit(dataset, robust), frame


def test_robust_scaling_uses_the_quartiles_and_survives_their_being_equal():
    layout, frame = layout_of({"mark": np.arange(9.0), "resits": [0.0] * 8 + [3.0]}, robust=True)
    matrix = layout.encode(frame)
    np.testing.assert_allclose(matrix[:, 0], (np.arange(9) - 4) / 4)
    assert np.isfinite(matrix).all()
    assert matrix[-1, 1] > matrix[0, 1]


def test_terms_run_oldest_first_on_one_scale_with_a_gap_for_what_is_not_known_yet():
    columns = {"load 0": [1.0, 9.0], "load 1": [9.0, 5.0], "mark 1": [2.0, 4.0], "age": [18.0, 30.0]}
    layout, frame = layout_of(columns, steps={"load 0": 0, "load 1": 1, "mark 1": 1})
    terms = layout.encode(frame)[:, layout.term_columns]
    assert terms.shape == (2, 2, 2)
    assert terms[0, 0, 0] == terms[1, 1, 0] > 0
    assert terms[:, 0, 1].all()
    assert not terms[:, 1, 1].any()


def test_without_history_the_steps_are_features_and_none_is_dropped():
    random = np.random.default_rng(0)
    layout, frame = layout_of({f"column{index}": random.normal(size=5) for index in range(40)})
    inputs = torch.from_numpy(layout.encode(frame)).requires_grad_()
    steps = sequence(layout, 4)(inputs)
    steps.square().sum().backward()
    assert steps.shape == (5, MOST_FEATURE_STEPS, 4)
    assert inputs.grad[:, :40].all()


def test_each_of_mbdnns_ten_units_reads_one_branch():
    layout = Layout.fit(planted(100), robust=True)
    reads = [row.nonzero().flatten().tolist() for row in MultiBranchNetwork(layout).branches[0].mask]
    assert [reads.count(columns) for columns in layout.branch_columns] == [4, 3, 3]


def test_a_sample_keeps_the_shares_and_the_rarest_class():
    labels = np.repeat([0, 1, 2], [1, 2999, 7000])
    assert np.bincount(labels[sample_rows(labels, 100, seed=0)]).tolist() == [1, 30, 70]
