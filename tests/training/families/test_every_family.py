"""What every family must do, whatever is inside it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import tomlkit

from scorer.demo.college import simulate_college
from scorer.store.versions import load_model
from tests.fixtures.college import Site, load_college
from tests.training.planted import SOURCES, log_odds, planted
from training.data import Dataset, Feature
from training.families import family_names
from training.families.multiview import Multiview
from training.metrics import auc, log_loss
from training.model import fit_model
from training.recipe import Recipe

every_family = pytest.mark.parametrize("family", family_names())
UNSEEN = planted(1000, seed=1)


@cache
def fitted(family):
    # The swarm has tests of its own at its full size.
    with patch.multiple("training.parts.augmentation.gan", TUNA=4, ROUNDS=3):
        return fit_model(Recipe(family=family), planted(450))


def plain(family):
    """Without the augmenters, which have tests of their own and take most of the time."""
    return Recipe(family=family, augmentation="none")


@pytest.fixture(scope="module")
def site(new_site):
    return new_site()


@every_family
def test_it_learns_round_trips_through_postgres_and_adds_up(family, site):
    model = fitted(family)
    probabilities = model.predict(UNSEEN.frame)
    base_rates = np.tile(np.bincount(UNSEEN.labels) / len(UNSEEN), (len(UNSEEN), 1))
    assert auc(UNSEEN.labels == 0, probabilities[:, 0]) > 0.82
    assert log_loss(UNSEEN.labels, probabilities) < 0.82 * log_loss(UNSEEN.labels, base_rates)
    assert probabilities[:, 0].mean() == pytest.approx((UNSEEN.labels == 0).mean(), abs=0.05)

    [(version,)] = site.query(
        "UPDATE scorer.model_versions SET artifact = %s WHERE status = 'champion' RETURNING model_version",
        [model.to_bytes()],
    )
    with site.connect() as connection:
        loaded = load_model(connection, version)
    np.testing.assert_array_equal(loaded.predict(UNSEEN.frame), probabilities)

    explained = loaded.explain(UNSEEN.frame[:100], SOURCES)
    total = loaded.baseline + explained.contributions.sum(axis=1)
    np.testing.assert_allclose(total, log_odds(probabilities[:100]), atol=1e-5)
    assert loaded.branches[np.abs(explained.contributions).mean(axis=0).argmax()] == "academic"
    assert SOURCES[np.abs(explained.effects).mean(axis=0).argmax()] == "grade"


@every_family
def test_a_student_scores_the_same_in_any_company(family):
    model = fitted(family)
    together = model.predict(UNSEEN.frame)
    for row in (0, 301, 999):
        np.testing.assert_allclose(model.predict(UNSEEN.frame[row : row + 1])[0], together[row], atol=1e-7)
    assert model.predict(UNSEEN.frame[:0]).shape == (0, 3)


@every_family
def test_two_classes_one_of_them_rare(family):
    common = planted(700, classes=2)
    at_risk = common.labels == 0
    rare = common.take(~at_risk | (np.cumsum(at_risk) <= 21))
    risk = fit_model(plain(family), rare).predict(UNSEEN.frame)[:, 0]
    assert auc(UNSEEN.labels == 0, risk) > 0.7
    assert np.median(risk[UNSEEN.labels != 0]) < 0.08


@every_family
def test_the_smallest_awkward_dataset_gives_one_model_on_any_workers(family):
    """A class of one student, a class of none, and a branch whose columns are empty, constant or unique."""
    small = planted(60, classes=2)
    small.labels[np.argmax(small.labels == 1)] = 3
    extra = {"empty": np.nan, "constant": 1.0, "locker": pd.Categorical(small.students)}
    kinds = {"empty": "number", "constant": "number", "locker": "category"}
    awkward = replace(
        small,
        frame=small.frame.assign(**extra),
        features=(*small.features, *(Feature(name, kind, "other", name) for name, kind in kinds.items())),
        classes=("dropout", "enrolled", "nobody", "graduate"),
    )
    model = fit_model(plain(family), awkward)
    probabilities = model.predict(awkward.frame)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[:, 2].mean() < 0.15
    assert small.students[7].encode() not in model.to_bytes()
    with ThreadPoolExecutor(2) as executor:
        again = fit_model(plain(family), awkward, executor=executor)
    np.testing.assert_array_equal(again.predict(awkward.frame), probabilities)


@pytest.mark.parametrize("family", ["attention-lstm", "multiview"])
def test_the_recurrent_families_read_the_order_of_terms(family):
    """Students at risk have the same marks as the others, but falling."""
    random = np.random.default_rng(0)
    labels = random.integers(2, size=400)
    marks = np.sort(random.normal(size=(400, 4)), axis=1)
    marks[labels == 1] = marks[labels == 1, ::-1]
    marks[random.random(400) < 0.3, 3] = np.nan
    features = tuple(Feature(f"mark {step}", "number", "academic", "mark", step) for step in range(4))
    frame = pd.DataFrame(marks, columns=[feature.name for feature in features])
    terms = Dataset(frame, features, ("falling", "rising"), labels, np.arange(400).astype(str))

    model = fit_model(plain(family), terms.take(np.arange(300)))
    assert auc(labels[300:] == 0, model.predict(frame[300:])[:, 0]) > 0.95
    assert b"embed_term" in model.to_bytes()


def test_a_night_with_a_recurrent_family_publishes_scores_that_add_up(cli, monkeypatch):
    monkeypatch.setattr(Multiview, "schedule", replace(Multiview.schedule, epochs=4))
    college = simulate_college(100)
    load_college(cli.url, college)
    site, document = Site(cli.url, college, cli), tomlkit.parse(college.config_text)
    document.setdefault("model", {})["augmentation"] = "none"
    (cli.folder / "scorer.toml").write_text(tomlkit.dumps(document))
    site.cli.ok("run", "--family", "multiview")

    assert site.query("SELECT family, status FROM student_risk.model_versions") == [("multiview", "champion")]
    [(students, gap)] = site.query(
        """
        SELECT count(*), max(abs(baseline + total - ln(risk / (1 - risk))))
        FROM student_risk.current_scores JOIN (
            SELECT student_id, sum(contribution) AS total FROM student_risk.branch_contributions GROUP BY 1
        ) AS totals USING (student_id)
        """
    )
    assert students == 100
    assert gap < 1e-4
    assert site.query("SELECT 1 FROM student_risk.reasons")
