"""The fusion of seven classic classifiers: the mean of their probabilities."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from torch import Tensor, nn

from training.families.fusion.classifiers import (
    LinearDiscriminant,
    NaiveBayes,
    QuadraticDiscriminant,
    SupportVectors,
    Trees,
)
from training.family import Curve
from training.folds import sample_rows
from training.memberwise.family import Arrays, NetworkFamily, Predictor, nested, under
from training.memberwise.layout import Layout
from training.memberwise.training import Network, Rows, Schedule
from training.scores import SMALLEST_PROBABILITY

CLASSIFIERS: dict[str, Any] = {
    "gnb": NaiveBayes,
    "svm": SupportVectors,
    "dt": Trees,
    "rf": Trees,
    "lda": LinearDiscriminant,
    "qda": QuadraticDiscriminant,
}
MOST_ROWS = 30_000
# A support vector machine takes quadratic time to fit, and every vector slows every prediction.
MOST_SVM_ROWS = 3000
# One-hot columns make each class's covariance singular.
QDA_SHRINKAGE = 0.1


class Perceptron(Network):
    """Three tanh layers of 6, 16 and 6 units."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Linear(layout.width, 6), nn.Tanh()),
            *(nn.Linear(6, 16), nn.Tanh()),
            *(nn.Linear(16, 6), nn.Tanh()),
            nn.Linear(6, layout.classes),
        )

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layers(inputs)


class Fusion(NetworkFamily):
    """The perceptron is the family's network. The other six vote beside it."""

    holds_rows = True
    parts: ClassVar[Mapping[str, str]] = {"selection": "both"}
    network = Perceptron
    schedule = Schedule(rate=0.001, decay=1e-4, epochs=1100, patience=10)

    @classmethod
    def learn(cls, layout: Layout, train: Rows, held_out: Rows) -> tuple[Arrays, Curve]:
        perceptron, curve = super().learn(layout, train, held_out)
        arrays = nested("mlp", perceptron)
        seed = torch.initial_seed()
        rows = sample_rows(train.labels.numpy(), MOST_ROWS, seed)
        arrays["seen"], labels = np.unique(train.labels.numpy()[rows], return_inverse=True)
        for name, classifier in fit_classifiers(train.inputs[rows].double().numpy(), labels, seed).items():
            arrays |= nested(name, asdict(classifier))
        return arrays, curve

    @classmethod
    def predictor(cls, layout: Layout, arrays: Arrays) -> Predictor:
        perceptron = super().predictor(layout, under("mlp", arrays))
        voters = [kind(**own) for name, kind in CLASSIFIERS.items() if (own := under(name, arrays))]
        return partial(_vote, perceptron, voters, arrays["seen"])


def estimators(seed: int) -> dict[str, Any]:
    """The six scikit-learn classifiers, unfitted, with the paper's settings."""
    return {
        "gnb": GaussianNB(),
        "svm": SVC(decision_function_shape="ovo"),
        "dt": DecisionTreeClassifier(random_state=seed),
        "rf": RandomForestClassifier(max_depth=2, random_state=seed),
        "lda": LinearDiscriminantAnalysis(),
        "qda": QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=QDA_SHRINKAGE, tol=0.0),
    }


def fit_classifiers(matrix: np.ndarray, labels: np.ndarray, seed: int) -> dict[str, Any]:
    """The classifiers that these rows can support. Labels run from 0 with no gap."""
    unfitted = estimators(seed)
    fitted: dict[str, Any] = {
        "dt": Trees.of([unfitted["dt"].fit(matrix, labels)]),
        "rf": Trees.of(unfitted["rf"].fit(matrix, labels).estimators_),
    }
    # The others estimate a spread, which a class of identical rows, or of one row, does not have.
    varies = [bool(np.ptp(matrix[labels == label], axis=0).any()) for label in range(labels.max() + 1)]
    if any(varies):
        few = sample_rows(labels, MOST_SVM_ROWS, seed)
        machine = unfitted["svm"].set_params(gamma=1 / (matrix.shape[1] * matrix.var()))
        fitted["svm"] = SupportVectors.of(machine.fit(matrix[few], labels[few]), matrix[few], labels[few])
        fitted["gnb"] = NaiveBayes.of(unfitted["gnb"].fit(matrix, labels))
        fitted["lda"] = LinearDiscriminant.of(unfitted["lda"].fit(matrix, labels))
    if all(varies):
        fitted["qda"] = QuadraticDiscriminant.of(unfitted["qda"].fit(matrix, labels))
    return fitted


def _vote(perceptron: Predictor, voters: list[Any], seen: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    votes, precise = softmax(perceptron(matrix), axis=1), matrix.astype(np.float64)
    for voter in voters:
        votes[:, seen] += voter.probabilities(precise)
    return np.log(np.maximum(votes / (len(voters) + 1), SMALLEST_PROBABILITY))
