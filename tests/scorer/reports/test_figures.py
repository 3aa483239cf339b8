from dataclasses import replace

import numpy as np
import pytest

from scorer.config.settings import ListSettings
from scorer.disclosure import share
from scorer.reports.figures import evaluate, past_capacity, tabulate
from scorer.targets import open_target
from scorer.targets.examples import TRANSFERRED


def judged(college, most=None, **settings):
    """Examples of known terms, and their rows under risks that fall with the example's position."""
    config = college.config.model_copy(update={"list": ListSettings(**settings)})
    examples = open_target(college.records(), config).examples("term_end")
    examples = examples.take(np.isin(examples.terms, [6, 7])).take(slice(most))
    examples = replace(examples, labels=np.where(np.arange(len(examples)) % 50, examples.labels, TRANSFERRED))
    risk = np.linspace(0.9, 0.1, len(examples))
    probabilities = np.column_stack([risk, (1 - risk) / 2, (1 - risk) / 2])
    return examples, tabulate(
        examples, config.target.outcome_names, {"model": probabilities}, past_capacity(config)
    )


def test_each_terms_list_is_cut_before_the_unlabelled_are_left_out(college):
    examples, tables = judged(college, capacity=150)
    listed = np.concatenate([np.flatnonzero(examples.terms == term)[:150] for term in (6, 7)])
    labels = examples.labels[listed]
    figures = evaluate(tables).models["model"]
    assert figures.precision.value == share((labels == 0).sum(), (labels >= 0).sum())
    assert figures.recall.value == share((labels == 0).sum(), (examples.labels == 0).sum())


def test_places_for_each_adviser_are_not_taken_for_the_whole_list(college):
    _, tables = judged(college, capacity=2, per="adviser")
    assert tables["model"]["listed"].mean() == pytest.approx(0.1, abs=0.01)


def test_small_bands_are_merged_and_a_small_list_has_no_figures(college):
    _, tables = judged(college, most=160)
    evaluation = evaluate(tables)
    assert [band.name for band in evaluation.bands] == [
        "Contact first + Contact soon + Keep in view",
        "Routine",
    ]
    assert sum(band.examples for band in evaluation.bands) == evaluation.overall.examples
    assert evaluation.models["model"].precision is None
    assert evaluation.models["model"].recall is None
