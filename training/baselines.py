"""Simple models that any trained model should beat: base rate, best single column, logistic regression."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from training.data import Dataset, Feature, conform
from training.encoding import CategoryCode, Encoder
from training.folds import folds_of, in_standard_order
from training.threads import side_by_side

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
    baselines = _Baselines(dataset, MOST_ROWS * FOLDS // (FOLDS - 1))
    sampled_folds, folds = folds_of(baselines.sample.students, FOLDS), folds_of(dataset.students, FOLDS)

    def of_fold(fold: int) -> dict[str, np.ndarray]:
        return baselines.predict(sampled_folds != fold, dataset.frame[folds == fold])

    found: dict[str, np.ndarray] = {}
    present = np.unique(folds).tolist()
    with _quiet():
        for fold, predicted in zip(present, side_by_side(of_fold, present), strict=True):
            for name, own in predicted.items():
                found.setdefault(name, np.empty((len(dataset), len(dataset.classes))))[folds == fold] = own
    return found


def forward_baselines(train: Dataset, frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each baseline's probabilities for the frame's rows, learnt from `train`."""
    baselines = _Baselines(train, MOST_ROWS)
    with _quiet():
        return baselines.predict(np.ones(len(baselines.sample), bool), frame)


def _quiet() -> warnings.catch_warnings:
    from sklearn.exceptions import ConvergenceWarning

    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


class _Baselines:
    """A sample of the examples, encoded once for all folds. Its best column is chosen once too."""

    def __init__(self, dataset: Dataset, most: int) -> None:
        features = tuple(feature for feature in dataset.features if feature.kind != "text")
        rows = np.random.default_rng(0).permutation(len(dataset))[:most]
        self.sample = replace(in_standard_order(dataset).take(rows), features=features)
        self.encoder = Encoder.fit(self.sample, bins=1)
        self.inputs = np.ascontiguousarray(self.encoder.encode(self.sample.frame).T)
        self.students = pd.factorize(self.sample.students)[0]
        self.best = min(features, key=self._loss, default=None)

    def predict(self, rows: np.ndarray, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        """From the sample's rows under this mask."""
        rates, frame = self._rates(rows), conform(frame, self.sample.features)
        base_rate = np.tile(rates, (len(frame), 1))
        found = dict.fromkeys(("base_rate", "best_column", "logistic_regression"), base_rate)
        if self.best and len(np.unique(self.sample.labels[rows])) > 1:
            counts, _ = self._table(self.best, rows)
            bins, _ = _bins(self.best, self.sample, frame)
            found["best_column"] = (counts / counts.sum(axis=1, keepdims=True))[bins]
            if self.encoder.width:
                found["logistic_regression"] = self._regression(rows, frame, rates)
        return found

    def _rates(self, rows: np.ndarray | slice) -> np.ndarray:
        counts = np.bincount(self.sample.labels[rows], minlength=len(self.sample.classes)) + 0.5
        return counts / counts.sum()

    def _table(self, feature: Feature, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """Each bin's count of each class among these rows, and every row's bin."""
        (bins, size), rates = _bins(feature, self.sample, self.sample.frame), self._rates(rows)
        counts = np.bincount((bins * len(rates) + self.sample.labels)[rows], minlength=size * len(rates))
        return counts.reshape(size, len(rates)) + PRIOR_EXAMPLES * self.sample.snapshots * rates, bins

    def _loss(self, feature: Feature) -> float:
        """The log-loss of the class rates by bin, on a student who is left out."""
        (counts, bins), labels = self._table(feature, slice(None)), self.sample.labels
        cells = self.students * len(counts) + bins
        hits = counts[bins, labels] - _copies(cells * counts.shape[1] + labels)
        return -np.log(hits / (counts.sum(axis=1)[bins] - _copies(cells))).mean()

    def _regression(self, rows: np.ndarray, frame: pd.DataFrame, rates: np.ndarray) -> np.ndarray:
        from sklearn.linear_model import LogisticRegression

        inputs, labels = self.inputs[rows], self.sample.labels[rows]
        # Centred inputs give the same model in fewer steps.
        inputs -= (centre := inputs.mean(axis=0))
        weights = np.full(len(labels), EXAMPLE_WEIGHT / self.sample.snapshots)
        model = LogisticRegression(tol=1e-3).fit(inputs, labels, weights)
        probabilities = np.tile(rates, (len(frame), 1))
        for start in range(0, len(frame), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            # A class with no training example keeps its small base rate.
            shares = model.predict_proba(self.encoder.encode(frame.iloc[chunk]).T - centre)
            probabilities[chunk, model.classes_] = shares * rates[model.classes_].sum()
        return probabilities / probabilities.sum(axis=1, keepdims=True)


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
