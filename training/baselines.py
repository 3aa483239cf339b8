"""Simple models that any trained model should beat: base rate, best single column, logistic regression."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from training.data import Dataset, Feature, conform
from training.encoding import CategoryCode, Encoder
from training.folds import folds_of, in_standard_order

FOLDS = 5
# Such small models gain next to nothing from more examples than this.
MOST_ROWS = 20_000
COLUMN_BINS = 10
# Each bin's rates start from this many examples at the base rate.
PRIOR_EXAMPLES = 10
# The regression's weight on each example against its penalty. This is `C`, which scikit-learn is retiring.
EXAMPLE_WEIGHT = 0.3
CHUNK_ROWS = 50_000


def out_of_fold_baselines(dataset: Dataset) -> dict[str, np.ndarray]:
    """Each baseline's probabilities for every example, learnt from the other folds' students."""
    ordered = in_standard_order(dataset)
    ordered_folds, folds = folds_of(ordered.students, FOLDS), folds_of(dataset.students, FOLDS)
    found: dict[str, np.ndarray] = {}
    for fold in np.unique(folds):
        held_out = folds == fold
        train = np.flatnonzero(ordered_folds != fold)
        for name, probabilities in _baselines(ordered, train, dataset.frame[held_out]).items():
            found.setdefault(name, np.empty((len(dataset), len(dataset.classes))))[held_out] = probabilities
    return found


def forward_baselines(train: Dataset, frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each baseline's probabilities for the frame's rows, learnt from `train`."""
    return _baselines(in_standard_order(train), np.arange(len(train)), frame)


def _baselines(dataset: Dataset, rows: np.ndarray, frame: pd.DataFrame) -> dict[str, np.ndarray]:
    counts = np.bincount(dataset.labels[rows], minlength=len(dataset.classes)) + 0.5
    rates = counts / counts.sum()
    base_rate = np.tile(rates, (len(frame), 1))
    features = tuple(feature for feature in dataset.features if feature.kind != "text")
    sample = replace(dataset.take(np.random.default_rng(0).permutation(rows)[:MOST_ROWS]), features=features)
    frame = conform(frame, features)
    can_learn = len(features) > 0 and len(np.unique(sample.labels)) > 1
    return {
        "base_rate": base_rate,
        "best_column": _best_column(sample, frame, rates) if can_learn else base_rate,
        "logistic_regression": _logistic_regression(sample, frame, rates) if can_learn else base_rate,
    }


def _best_column(train: Dataset, frame: pd.DataFrame, rates: np.ndarray) -> np.ndarray:
    """The class rates by bin of the one feature with the least log-loss on a student who is left out."""
    students, prior = pd.factorize(train.students)[0], PRIOR_EXAMPLES * train.snapshots

    def table(feature: Feature) -> tuple[np.ndarray, np.ndarray]:
        bins, size = _bins(feature, train, train.frame)
        counts = np.bincount(bins * len(rates) + train.labels, minlength=size * len(rates))
        return counts.reshape(size, len(rates)) + prior * rates, bins

    def loss(feature: Feature) -> float:
        counts, bins = table(feature)
        cells = students * len(counts) + bins
        hits = counts[bins, train.labels] - _copies(cells * len(rates) + train.labels)
        return -np.log(hits / (counts.sum(axis=1)[bins] - _copies(cells))).mean()

    best = min(train.features, key=loss)
    counts, _ = table(best)
    return (counts / counts.sum(axis=1, keepdims=True))[_bins(best, train, frame)[0]]


def _copies(keys: np.ndarray) -> np.ndarray:
    """How often each key occurs."""
    codes = pd.factorize(keys)[0]
    return np.bincount(codes)[codes]


def _bins(feature: Feature, train: Dataset, frame: pd.DataFrame) -> tuple[np.ndarray, int]:
    """The bin of each of the frame's rows, and the number of bins. The last is for missing or rare values."""
    known, column = train.frame[feature.name], frame[feature.name]
    if feature.kind == "category":
        code = CategoryCode.fit(known, train.students)
        return code.read(column).astype(np.int64), code.width + 1
    edges = known.quantile(np.arange(COLUMN_BINS) / COLUMN_BINS).dropna().unique()
    return np.where(column.isna(), len(edges) + 1, np.searchsorted(edges, column)), len(edges) + 2


def _logistic_regression(train: Dataset, frame: pd.DataFrame, rates: np.ndarray) -> np.ndarray:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    encoder = Encoder.fit(train, bins=1)
    probabilities = np.tile(rates, (len(frame), 1))
    if encoder.width == 0:
        return probabilities
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        weights = np.full(len(train), EXAMPLE_WEIGHT / train.snapshots)
        model = LogisticRegression(tol=1e-3).fit(encoder.encode(train.frame).T, train.labels, weights)
    for start in range(0, len(frame), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        # A class with no training example keeps its small base rate.
        shares = model.predict_proba(encoder.encode(frame.iloc[rows]).T)
        probabilities[rows, model.classes_] = shares * rates[model.classes_].sum()
    return probabilities / probabilities.sum(axis=1, keepdims=True)
