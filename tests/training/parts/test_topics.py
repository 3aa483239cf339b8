"""Topics of a text column, as a branch."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

from tests.training.planted import log_odds, planted
from training.data import Feature
from training.metrics import auc
from training.model import Model, fit_model
from training.parts.topics import TopicModel, Topics
from training.recipe import Recipe

WORRIED = ["rent", "debt", "shifts", "tired", "alone", "leaving"]
CONTENT = ["friends", "enjoy", "seminar", "library", "project", "football"]


def surveyed(rows, seed=0):
    """Only the text tells who is at risk. A tenth wrote nothing."""
    dataset, random = planted(rows, seed), np.random.default_rng(seed)
    texts = [" ".join(random.choice(CONTENT if label else WORRIED, 6)) for label in dataset.labels]
    frame = dataset.frame.assign(survey=pd.Series(texts, dtype="str").mask(random.random(rows) < 0.1))
    features = (Feature("noise", "number", "other", "noise"), Feature("survey", "text", "voice", "survey"))
    return replace(dataset, frame=frame[["noise", "survey"]], features=features)


@pytest.mark.parametrize("family", ["branchnet", "mbdnn"])
def test_text_is_a_branch_of_a_stored_model(family):
    model = fit_model(Recipe(family=family, topics=3), surveyed(250))
    unseen = surveyed(200, seed=1)
    explained = Model.from_bytes(model.to_bytes()).explain(unseen.frame, ["noise", "survey"])

    np.testing.assert_allclose(explained.probabilities, model.predict(unseen.frame), atol=1e-6)
    assert auc(unseen.labels == 0, explained.probabilities[:, 0]) > 0.95
    other, voice = np.abs(explained.contributions).mean(axis=0)
    assert voice > 3 * other
    total = model.baseline + explained.contributions.sum(axis=1)
    np.testing.assert_allclose(total, log_odds(explained.probabilities), atol=1e-5)


def test_a_name_is_not_stored_however_many_terms_repeat_it():
    dataset = surveyed(200)
    dataset.students[:40] = "one student"
    dataset.frame.loc[:39, "survey"] = [f"Zofia Wojcik, note {term}: rent" for term in range(40)]
    dataset.frame.loc[40:, "survey"] += " 07700900123"
    [(_, words)] = Topics.fit(dataset, 3, seed=0).save().settings["words"]
    assert words == sorted(WORRIED + CONTENT)


def test_shares_match_scikit_learn():
    texts = surveyed(80).frame["survey"].dropna() + " rent friends"
    counts = CountVectorizer(vocabulary=WORRIED + CONTENT).transform(texts)
    allocation = LatentDirichletAllocation(2, random_state=0).fit(counts)
    shares = TopicModel(WORRIED + CONTENT, allocation.exp_dirichlet_component_.T).shares(texts)
    np.testing.assert_allclose(shares, allocation.transform(counts), atol=5e-3)


def test_no_text_is_missing_and_unknown_words_say_nothing():
    topics = Topics.fit(surveyed(150), 2, seed=0)
    shares = topics.transform(pd.DataFrame({"survey": pd.Series([None, "", "Καλημέρα"], dtype="str")}))
    np.testing.assert_allclose(shares, [[np.nan, np.nan], [0.5, 0.5], [0.5, 0.5]])


@pytest.mark.parametrize("written", [0, 5])
def test_too_little_text_gives_empty_topics(written):
    dataset = surveyed(60)
    dataset.frame.loc[written:, "survey"] = None
    assert Topics.fit(dataset, 2, seed=0).transform(dataset.frame).drop(columns="noise").isna().all(axis=None)
