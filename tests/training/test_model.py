"""The shared wrapper, through the default family."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from tests.training.planted import FEATURES, SOURCES, log_odds, planted
from training import metrics
from training.data import Feature
from training.errors import TooLittleData, UnknownFamily, UnreadableModel
from training.folds import folds_of
from training.model import Model, fit_model
from training.recipe import Recipe


@pytest.fixture(scope="module")
def dataset():
    return planted()


@pytest.fixture(scope="module")
def model(dataset):
    return fit_model(Recipe(), dataset)


@pytest.fixture(scope="module")
def unseen():
    return planted(5000, seed=1)


def assert_adds_up(model, frame):
    found = model.explain(frame, SOURCES)
    total = model.baseline + found.contributions.sum(axis=1)
    np.testing.assert_allclose(total, log_odds(found.probabilities), rtol=0, atol=1e-5)
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(found.probabilities, model.predict(frame))


def test_it_learns_the_signal_and_is_calibrated(model, unseen):
    figures = metrics.summarise(unseen.labels, model.predict(unseen.frame))
    assert figures["auc"] > 0.84
    assert figures["calibration_error"] < 0.04
    assert_adds_up(model, unseen.frame)


def test_it_describes_itself(model, dataset):
    assert model.branches == ("academic", "money", "engagement")
    assert model.typical["fees"] == "paid"
    assert model.typical["grade"] == dataset.frame.grade.median()
    assert all(curve.validation[-1] < curve.validation[0] for curve in model.curves)


def test_order_of_rows_and_categories_and_an_executor_change_nothing(model, dataset):
    shuffled = dataset.take(np.random.default_rng(0).permutation(len(dataset)))
    shuffled.frame["programme"] = shuffled.frame.programme.cat.set_categories(
        ["unused", "maths", "law", "art"]
    )
    shares = []
    with ThreadPoolExecutor(3) as executor:
        assert fit_model(Recipe(), shuffled, shares.append, executor).to_bytes() == model.to_bytes()
    assert shares == sorted(shares)
    assert len(shares) > 2
    assert shares[-1] == 1


def test_a_row_scores_the_same_alone_or_in_any_company(model, unseen):
    whole = model.explain(unseen.frame, SOURCES)
    for rows in ([4999], [7, 3], np.random.default_rng(0).permutation(5000)[:1237]):
        part = model.explain(unseen.frame.iloc[rows], SOURCES)
        for name, values in vars(part).items():
            np.testing.assert_array_equal(values, getattr(whole, name)[rows])


def test_no_rows_give_empty_results(model, unseen):
    assert model.predict(unseen.frame[:0]).shape == (0, 3)
    assert model.explain(unseen.frame[:0], SOURCES).effects.shape == (0, len(SOURCES))


def test_shuffled_labels_teach_nothing(dataset, unseen):
    random = np.random.default_rng(0)
    shuffled = replace(dataset, labels=random.permutation(dataset.labels))
    model = fit_model(Recipe(), shuffled)
    risk = model.out_of_fold(shuffled.frame, shuffled.students)[:, 0]
    assert metrics.auc(shuffled.labels == 0, risk) == pytest.approx(0.5, abs=0.07)
    assert model.predict(unseen.frame)[:, 0].std() < 0.05


def test_out_of_fold_predictions_are_not_flattered_by_training(model, dataset, unseen):
    def loss(examples, probabilities):
        return metrics.log_loss(examples.labels, probabilities)

    out_of_fold = loss(dataset, model.out_of_fold(dataset.frame, dataset.students))
    strangers = loss(dataset, model.out_of_fold(dataset.frame, unseen.students[:600]))
    assert out_of_fold > strangers + 0.01


def test_a_category_of_unique_values_has_no_typical_one(dataset):
    frame = dataset.frame.assign(fees=[f"receipt {row}" for row in range(len(dataset))])
    assert b"receipt" not in fit_model(Recipe(), replace(dataset, frame=frame)).to_bytes()


def test_a_mostly_blank_column_is_typically_blank(dataset):
    frame = dataset.frame.assign(grade=dataset.frame.grade.where(dataset.frame.index % 5 == 0))
    frame.loc[frame.grade.isna(), "grade_change"] = np.nan
    model = fit_model(Recipe(), replace(dataset, frame=frame))
    assert model.typical["grade"] is None
    assert not model.explain(frame[frame.grade.isna()], ["grade"]).effects.any()


def test_risks_follow_the_rate_of_recent_terms(monkeypatch, dataset):
    monkeypatch.setattr("training.scores.FEWEST_RECENT", 100)
    # The at-risk examples crowd into the earlier terms.
    periods = np.random.default_rng(0).integers(8, size=len(dataset))
    periods[(dataset.labels == 0) & (np.arange(len(dataset)) % 3 > 0)] %= 4
    model = fit_model(Recipe(), replace(dataset, periods=periods))
    at_risk, recent = dataset.labels == 0, periods >= 4
    assert at_risk[recent].mean() < at_risk.mean() - 0.15
    assert model.predict(dataset.frame[recent])[:, 0].mean() == pytest.approx(
        at_risk[recent].mean(), abs=0.02
    )
    past = model.out_of_fold(dataset.frame, dataset.students)
    assert past[:, 0].mean() == pytest.approx(at_risk.mean(), abs=0.01)


def test_folds_are_fixed_for_good():
    assert folds_of(["0012345", "12345", "é", "0012345"], 1000).tolist() == [407, 718, 165, 407]


def test_a_stored_model_scores_the_same(model, unseen):
    loaded = Model.from_bytes(model.to_bytes())
    assert (loaded.recipe, loaded.features, loaded.typical) == (model.recipe, model.features, model.typical)
    assert (loaded.baseline, loaded.curves) == (model.baseline, model.curves)
    for name, values in vars(loaded.explain(unseen.frame, SOURCES)).items():
        np.testing.assert_array_equal(values, getattr(model.explain(unseen.frame, SOURCES), name))


def test_unreadable_bytes_are_refused(model):
    with pytest.raises(UnreadableModel, match="damaged"):
        Model.from_bytes(model.to_bytes()[:-10])
    header = np.frombuffer(json.dumps({"format": 99}).encode(), dtype=np.uint8)
    with pytest.raises(UnreadableModel, match="format 99"):
        Model.from_bytes(safetensors.numpy.save({"header": header}))


def test_unseen_categories_extra_columns_and_wild_numbers_are_scored(model, unseen):
    frame = unseen.frame[:6].assign(extra=1, grade=[np.nan, np.inf, -np.inf, 1e300, -1e300, 0])
    assert_adds_up(model, frame)
    first, second = (model.predict(frame.assign(programme=name)) for name in ("new", "newer"))
    np.testing.assert_array_equal(first, second)


def test_a_missing_column_is_named(model, unseen):
    with pytest.raises(ValueError, match="logins"):
        model.predict(unseen.frame.drop(columns="logins"))


def test_contributions_add_up_at_extreme_risks(model, unseen):
    extreme = replace(model, _calibration=replace(model._calibration, slope=12.0))
    found = extreme.explain(unseen.frame, ())
    assert log_odds(found.probabilities).max() == pytest.approx(15)
    total = extreme.baseline + found.contributions.sum(axis=1)
    np.testing.assert_allclose(total, log_odds(found.probabilities), rtol=0, atol=2e-5)


def test_odd_names_and_columns_that_say_nothing(dataset):
    names = ['Mother\'s "job", {é}: [1]/\t', "x" * 200, "header", "levels"]
    columns = [dataset.frame.grade, 7.0, np.nan, pd.Categorical([None] * len(dataset))]
    features = (
        *(Feature(name, "number", name, name) for name in names[:3]),
        Feature(names[3], "category", "nothing/else", names[3]),
    )
    odd = replace(dataset, frame=pd.DataFrame(dict(zip(names, columns, strict=True))), features=features)
    model = Model.from_bytes(fit_model(Recipe(), odd).to_bytes())
    assert metrics.auc(odd.labels == 0, model.predict(odd.frame)[:, 0]) > 0.75
    assert model.typical["header"] is None
    assert_adds_up(model, odd.frame)
    varied = odd.frame.assign(**{"x" * 200: 9.0, "header": 3.0, "levels": "new"})
    np.testing.assert_array_equal(model.predict(varied), model.predict(odd.frame))


def test_two_classes_and_one_branch():
    features = tuple(replace(feature, branch="all") for feature in FEATURES)
    model = fit_model(Recipe(), replace(planted(classes=2), features=features))
    unseen = planted(1000, seed=1, classes=2)
    assert metrics.auc(unseen.labels == 0, model.predict(unseen.frame)[:, 0]) > 0.84
    assert_adds_up(model, unseen.frame)


def test_the_smallest_dataset_trains_even_with_an_absent_class(dataset):
    rows = np.r_[np.flatnonzero(dataset.labels == 0)[:10], np.flatnonzero(dataset.labels == 2)[:40]]
    probabilities = fit_model(Recipe(), dataset.take(rows)).predict(dataset.frame)
    assert probabilities[:, 1].mean() < 0.03
    assert probabilities[:, 0].mean() < 0.4


@pytest.mark.parametrize(
    ("risky", "others", "found"),
    [
        (0, 0, "fewer than 10"),
        (9, 200, "209, but too few are 'dropout'"),
        (200, 9, "209, but too few are not 'dropout'"),
        (20, 29, "49"),
    ],
)
def test_too_little_data_says_how_much_is_needed_and_tells_no_small_count(dataset, risky, others, found):
    rows = np.r_[np.flatnonzero(dataset.labels == 0)[:risky], np.flatnonzero(dataset.labels > 0)[:others]]
    with pytest.raises(TooLittleData, match=f"at least 50 students.*10 are 'dropout'.*There are {found}\\."):
        fit_model(Recipe(), dataset.take(rows))


def test_an_unknown_family_lists_the_known(dataset):
    with pytest.raises(UnknownFamily, match="branchnet"):
        fit_model(Recipe(family="os"), dataset)
