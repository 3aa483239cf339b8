"""Selection by correlation and by importance."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.training.planted import planted
from training.data import Feature
from training.parts.selection import select


@pytest.fixture(scope="module")
def padded():
    dataset = planted(800)
    frame, random = dataset.frame, np.random.default_rng(5)
    extra = {
        "blurred_grade": -frame["grade"] + random.normal(size=800) * 2,
        "fees_again": frame["fees"].cat.rename_categories(str.upper),
        "constant": 1.0,
        "locker": pd.Categorical(dataset.students),
    }
    kinds = ("number", "category", "number", "category")
    added = (Feature(name, kind, "other", name) for name, kind in zip(extra, kinds, strict=True))
    return replace(dataset, frame=frame.assign(**extra), features=(*added, *dataset.features))


def kept(dataset, method):
    return {feature.name for feature in select(dataset, method, seed=0)}


def test_correlation_keeps_the_better_of_each_pair(padded):
    names = kept(padded, "correlation")
    assert names - {"fees", "fees_again"} == {"grade", "grade_change", "logins", "noise", "programme"}
    assert len(names & {"fees", "fees_again"}) == 1


def test_importance_drops_what_the_trees_do_not_use(padded):
    names = kept(padded, "importance")
    assert {"grade", "blurred_grade", "grade_change", "logins"} <= names
    assert not {"constant", "locker"} & names


def test_both_apply_together(padded):
    assert {"grade", "grade_change", "logins"} <= kept(padded, "both") <= kept(padded, "correlation")


@pytest.mark.parametrize("method", ["correlation", "importance", "both"])
def test_something_is_kept_even_if_nothing_helps(padded, method):
    assert kept(replace(padded, features=padded.features[2:4]), method)
