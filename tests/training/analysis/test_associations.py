from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.stats.contingency import association

from training.analysis.associations import MEASURES, as_matrix, associations, redundant_groups

SCIPY_METHODS = {"contingency": "pearson", "cramers_v": "cramer", "tschuprows_t": "tschuprow"}


def mixed(rows=600):
    random = np.random.default_rng(0)
    ability = random.normal(size=rows)
    return pd.DataFrame(
        {
            "ability": ability,
            "grade": np.where(
                random.random(rows) < 0.1, np.nan, np.round(3 * ability + random.normal(size=rows))
            ),
            "absences": np.exp(-ability) + random.random(rows),
            "course": pd.Categorical(np.select([ability < -1, ability < 0.5], ["9500", "33"], "171")),
            "debtor": pd.Categorical(np.where(ability + random.normal(size=rows) < -1, "1", "0")),
        }
    )


def pair(pairs, first, second):
    return pairs.set_index(["first", "second"]).loc[first, second]


def by_scipy(first, second):
    both = first.notna() & second.notna()
    first, second = first[both].astype(float), second[both].astype(float)
    table = pd.crosstab(first, second).to_numpy()
    return {
        "pearson": stats.pearsonr(first, second).statistic,
        "spearman": stats.spearmanr(first, second).statistic,
        **{name: association(table, method) for name, method in SCIPY_METHODS.items()},
    }


def assert_matches_scipy(frame):
    pairs = associations(frame, "paper")
    for first, second in combinations(frame, 2):
        expected = by_scipy(frame[first], frame[second])
        expected["maximum"] = max(map(abs, expected.values()))
        assert pair(pairs, first, second)[list(expected)].to_dict() == pytest.approx(expected, abs=1e-9)


def test_the_papers_form_matches_scipy():
    assert_matches_scipy(mixed())


def test_the_papers_form_matches_scipy_on_portalegre(data_dir):
    frame = pd.read_csv(data_dir / "portalegre" / "data.csv", sep=";")
    assert_matches_scipy(frame.iloc[:, :36:3].astype(float))


def test_the_sound_form_matches_scipy_on_fifths_and_on_raw_numbers():
    frame = mixed()
    pairs = associations(frame)
    fifths = {name: pd.qcut(frame[name], 5, labels=False) for name in ("ability", "absences")}
    for other, levels in (("absences", fifths["absences"]), ("course", frame["course"])):
        expected = by_scipy(fifths["ability"], levels)
        for name in SCIPY_METHODS:
            assert pair(pairs, "ability", other)[name] == pytest.approx(expected[name])
    for other in ("grade", "absences", "debtor"):
        expected = by_scipy(frame["ability"], frame[other])
        for name in ("pearson", "spearman"):
            assert pair(pairs, "ability", other)[name] == pytest.approx(expected[name])


def test_a_categorys_codes_mean_nothing_in_the_sound_form():
    frame = mixed()
    recoded = frame.assign(course=frame["course"].cat.rename_categories({"9500": "1", "33": "art"}))
    pd.testing.assert_frame_equal(associations(frame), associations(recoded))
    assert pair(associations(frame), "ability", "course")[["pearson", "spearman"]].isna().all()


def test_unrelated_columns_with_many_values_are_strongly_associated_only_in_the_papers_form():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(3000, 2)).round(2), columns=["a", "b"])
    frame["postcode"] = pd.Categorical(random.integers(0, 200, 3000).astype(str))
    sound, paper = associations(frame), associations(frame, "paper")
    assert sound["maximum"].max() < 0.2
    assert paper["maximum"].min() > 0.9
    for pairs in (sound, paper):
        assert pairs["chance"].to_numpy() == pytest.approx(pairs["maximum"].to_numpy(), abs=0.03)


@pytest.mark.parametrize("common", [0.0, 100.0])
def test_a_number_that_is_nearly_always_the_same_still_has_levels(common):
    rare = np.arange(1000) < 30
    frame = pd.DataFrame({"credits": np.where(rare, 1.0 + np.arange(1000), common), "transfer": rare * 1.0})
    assert associations(frame)["cramers_v"].item() == pytest.approx(1)


@pytest.mark.parametrize("form", ["sound", "paper"])
def test_a_constant_empty_or_sparse_column_has_no_measure(form):
    frame = mixed()
    odd = {
        "constant": 1.0,
        "empty": np.nan,
        "blank": pd.Categorical([None] * len(frame)),
        "sparse": frame["ability"][:29],
    }
    pairs = associations(frame.assign(**odd), form)
    assert pairs.loc[pairs["second"].isin(odd), [*MEASURES, "maximum"]].isna().all(axis=None)
    assert pairs.loc[~pairs["second"].isin(odd), "maximum"].notna().all()


def test_a_group_needs_every_pair_to_reach_the_threshold():
    strengths = {"ab": 0.95, "bc": 0.85, "ac": 0.3, "de": 0.8, "df": 0.9, "ef": 0.85, "ag": np.nan}
    pairs = pd.DataFrame([(*names, value) for names, value in strengths.items()])
    pairs.columns = ["first", "second", "maximum"]
    groups = redundant_groups(pairs, list("abcdefg"), 0.8)
    assert [(group.columns, group.weakest) for group in groups] == [
        (("d", "e", "f"), 0.8),
        (("a", "b"), 0.95),
    ]
    assert as_matrix(pairs, ["c", "a"]).to_numpy().tolist() == [[1, 0.3], [0.3, 1]]
    assert redundant_groups(pairs, ["a"], 0.8) == []
