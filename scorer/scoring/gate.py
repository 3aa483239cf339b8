"""Trains a candidate, and decides whether it replaces the champion.

Advisers stop trusting a list that churns, so a retrained model must earn its place.
"""

from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from scorer.progress import step
from scorer.targets.training import TrainingExamples
from training.data import Dataset
from training.families import steps_wanted
from training.metrics import calibration_bins, paired_interval, row_log_loss, summarise
from training.model import Model, fit_model

# A share of the champion's log-loss within which two models count as equally good.
TOLERANCE = 0.005
# The share of the examples that makes a category common, and that lies beyond each end of a scale.
COMMON = 0.05


@dataclass(frozen=True)
class Candidate:
    """A newly trained model, with its out-of-fold figures."""

    model: Model
    # Each training example's out-of-fold log-loss.
    losses: np.ndarray
    metrics: dict[str, Any]


def train_candidate(training: TrainingExamples, family: str, cluster: Executor | None) -> Candidate:
    """Trains one family, here or on the cluster."""
    dataset, examples = training.dataset(steps_wanted(family)), training.examples
    with step(f"Training {family} for {examples.checkpoint} on {len(dataset):,} examples") as progress:
        model = fit_model(examples.config.model.recipe(family), dataset, progress, cluster)
        predicted, labels = training.out_of_fold(model), dataset.labels
        metrics: dict[str, Any] = {
            **summarise(labels, predicted),
            "calibration": [asdict(part) for part in calibration_bins(labels == 0, predicted[:, 0])],
            "learnt_from": describe_inputs(dataset),
            "baselines": {name: summarise(labels, found) for name, found in training.baselines.items()},
        }
    return Candidate(model, row_log_loss(labels, predicted), metrics)


def describe_inputs(dataset: Dataset) -> dict[str, list[Any]]:
    """Each column's common categories, or its low, middle and high number. None of it is one student's."""
    described = {}
    for source, values in _columns(dataset).items():
        if values.dtype == "category":
            counts = values.value_counts()
            described[source] = counts.index[counts >= max(50, COMMON * len(values))].tolist()
        elif len(values) >= 200:
            described[source] = [float(f"{each:.3g}") for each in values.quantile([COMMON, 0.5, 1 - COMMON])]
    return described


def why_unreadable(learnt_from: dict[str, list[Any]], dataset: Dataset) -> str | None:
    """Whether the categories or scales that `describe_inputs` gave for a model are gone."""
    for source, values in _columns(dataset).items():
        if not (before := learnt_from.get(source)):
            continue
        if values.dtype == "category":
            gone = (
                values.empty
                or values.value_counts(normalize=True).reindex(before).fillna(0).min() < COMMON / 10
            )
        else:
            (low, middle, high), (new_low, new_middle, new_high) = (
                before,
                values.quantile([COMMON, 0.5, 1 - COMMON]),
            )
            spans, margin = sorted([high - low, new_high - new_low]), abs(middle) / 100
            overlap = (
                low - margin <= new_middle <= high + margin
                and new_low - margin <= middle <= new_high + margin
            )
            gone = not overlap or 0 < 3 * spans[0] < spans[1]
        if gone:
            return f"the values of {source!r} that it learnt from are gone"
    return None


def _columns(dataset: Dataset) -> dict[str, pd.Series]:
    """The known values of the first feature of each config column. Other sources are in brackets."""
    features = [each for each in reversed(dataset.features) if each.kind != "text" and each.source[0] != "["]
    names = {each.source: each.name for each in features}
    return {
        source: dataset.frame[name][:: len(dataset) // 50_000 + 1].dropna() for source, name in names.items()
    }


@dataclass(frozen=True)
class Verdict:
    """What the gate decided, why, and on which figures."""

    promoted: bool
    reason: str
    figures: dict[str, float]


def judge(
    candidate: np.ndarray,
    base_rate: np.ndarray,
    champion: np.ndarray | None,
    students: np.ndarray,
    newer_labels: bool = False,
    same_recipe: bool = False,
    pinned: bool = False,
) -> Verdict:
    """Takes out-of-fold log-losses of the same examples. `champion` is None unless one is eligible."""
    figures = {"candidate_log_loss": float(candidate.mean()), "base_rate_log_loss": float(base_rate.mean())}
    if champion is not None:
        difference, low, high = paired_interval(candidate, champion, students)
        figures |= {"champion_log_loss": float(champion.mean()), "difference": difference}
        figures |= {"difference_low": low, "difference_high": high}
    if not candidate.mean() < base_rate.mean():
        return Verdict(False, "it is no better than the base rate", figures)
    if champion is None:
        return Verdict(True, "it beats the base rate, and no champion is eligible", figures)
    if pinned:
        return Verdict(False, "the champion is pinned", figures)
    tolerance = TOLERANCE * champion.mean()
    # Training one recipe twice gives a small difference that the interval can take for a real one.
    if high < 0 and not (same_recipe and difference > -tolerance):
        return Verdict(True, "it is clearly better than the champion", figures)
    if not newer_labels:
        return Verdict(False, "it is not clearly better, and holds no newer labels", figures)
    if difference <= tolerance:
        return Verdict(True, f"it holds newer labels, and is within {TOLERANCE:.1%} of the champion", figures)
    return Verdict(False, f"it is more than {TOLERANCE:.1%} worse than the champion", figures)
