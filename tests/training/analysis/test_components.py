import numpy as np
import pandas as pd
import pytest

from training.analysis.associations import principal_components


def numbers(rows=500):
    random = np.random.default_rng(0)
    shared = random.normal(size=(rows, 1))
    values = random.normal(size=(rows, 5)) + shared * [3, -3, 2, 0, 0]
    return pd.DataFrame(values * [1, 10, 100, 1000, 1], columns=list("abcde"))


def test_importance_is_eigenvalues_times_absolute_loadings():
    frame = numbers()
    variances, vectors = np.linalg.eigh(((frame - frame.mean()) / frame.std(ddof=0)).cov())
    variances, vectors = variances[::-1], vectors[:, ::-1]
    found = principal_components(frame)
    assert found.variances == pytest.approx(variances)
    assert found.shares[: found.kept].sum() >= 0.85 > found.shares[: found.kept - 1].sum()
    assert found.importance.to_numpy() == pytest.approx(
        np.abs(vectors[:, : found.kept]) @ variances[: found.kept]
    )


def test_large_codes_lead_only_in_the_papers_form():
    frame = numbers()
    # Most students share one code, so the interquartile range is 0.
    frame["nationality"] = pd.Categorical(np.resize(["1"] * 18 + ["41", "109"], len(frame)))
    paper, sound = principal_components(frame, "paper"), principal_components(frame)
    assert (paper.kept, paper.importance.idxmax()) == (1, "nationality")
    assert np.isfinite(paper.importance).all()
    assert sound.importance.idxmax() != "nationality"
    assert sound.variances.sum() == pytest.approx(6, rel=0.01)


@pytest.mark.parametrize("form", ["sound", "paper"])
def test_columns_that_do_not_vary_count_for_nothing(form):
    frame = numbers().assign(constant=3.0, empty=np.nan)
    frame.loc[:20, "a"] = np.nan
    found = principal_components(frame, form)
    assert found.importance[["constant", "empty"]].tolist() == [0, 0]
    assert (found.importance[list("abcde")] > 0).all()
    assert principal_components(frame[["constant", "empty"]], form).kept == 0
