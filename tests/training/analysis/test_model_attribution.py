from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from tests.training.planted import SOURCES, log_odds, planted
from training.analysis.attribution import by_lime, by_shap, global_importance
from training.model import fit_model
from training.recipe import Recipe


@pytest.fixture(scope="module")
def model():
    return fit_model(Recipe(), planted(1000))


@pytest.fixture(scope="module")
def background():
    return planted(20, seed=1).frame


@pytest.fixture(scope="module")
def example(background):
    return background[:1].assign(grade=6.0, fees=pd.Categorical(["late"]), logins=-1.0)


@pytest.fixture(scope="module")
def exact(model, example, background):
    """Shapley values from their definition."""
    worth = {}

    def worth_of(sources):
        if sources not in worth:
            own = {each.name: example[each.name].item() for each in model.features if each.source in sources}
            worth[sources] = log_odds(model.predict(background.assign(**own))).mean()
        return worth[sources]

    gains = [
        {
            source: worth_of(frozenset(order[: turn + 1])) - worth_of(frozenset(order[:turn]))
            for turn, source in enumerate(order)
        }
        for order in permutations(SOURCES)
    ]
    return pd.DataFrame(gains).mean()


def test_shap_gives_the_shapley_values_of_whole_sources(model, example, background, exact):
    found = by_shap(model, example, background)
    assert found.by_source.to_dict() == pytest.approx(exact.to_dict(), abs=1e-5)
    assert found.baseline + found.by_source.sum() == pytest.approx(log_odds(model.predict(example)).item())


def test_lime_is_near_them_and_repeatable(model, example, background, exact):
    found = by_lime(model, example, background)
    assert found.by_source.to_dict() == pytest.approx(exact.to_dict(), abs=0.25)
    assert found.by_source.idxmax() == "grade"
    assert 0.3 < found.fit < 1
    assert found.by_source.equals(by_lime(model, example, background).by_source)


def test_global_importance_finds_the_planted_signal(model):
    importance = global_importance(model, planted(500, seed=2).frame)
    assert importance.branches.index[0] == "academic"
    assert importance.columns.index[0] == "grade"
    assert set(importance.columns.index[-2:]) == {"noise", "programme"}
    assert np.all(importance.columns >= 0)
