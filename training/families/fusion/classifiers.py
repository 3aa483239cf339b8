"""Fitted scikit-learn classifiers as plain arrays that predict the same without them.

Each class has `of`, which copies a fitted estimator, and `probabilities`, shaped (rows, classes).
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from training.memberwise.family import fit_link


@dataclass(frozen=True)
class NaiveBayes:
    """Gaussian naive Bayes."""

    means: np.ndarray  # (classes, width)
    variances: np.ndarray
    priors: np.ndarray

    @classmethod
    def of(cls, fitted: GaussianNB) -> Self:
        return cls(fitted.theta_, fitted.var_, fitted.class_prior_)

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        distances = ((matrix[:, None] - self.means) ** 2 / self.variances).sum(axis=2)
        return softmax(np.log(self.priors) - (distances + np.log(self.variances).sum(axis=1)) / 2, axis=1)


@dataclass(frozen=True)
class LinearDiscriminant:
    """Linear discriminant analysis."""

    weights: np.ndarray  # (classes, width)
    biases: np.ndarray

    @classmethod
    def of(cls, fitted: LinearDiscriminantAnalysis) -> Self:
        # With two classes there is one line, the second's.
        first = len(fitted.classes_) - len(fitted.coef_)
        return cls(np.pad(fitted.coef_, ((first, 0), (0, 0))), np.pad(fitted.intercept_, (first, 0)))

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return softmax(matrix @ self.weights.T + self.biases, axis=1)


@dataclass(frozen=True)
class QuadraticDiscriminant:
    """Quadratic discriminant analysis."""

    means: np.ndarray  # (classes, width)
    whiteners: np.ndarray  # (classes, width, width)
    biases: np.ndarray

    @classmethod
    def of(cls, fitted: QuadraticDiscriminantAnalysis) -> Self:
        variances = np.array(fitted.scalings_)
        whiteners = np.array(fitted.rotations_) / np.sqrt(variances[:, None])
        return cls(fitted.means_, whiteners, np.log(fitted.priors_) - np.log(variances).sum(axis=1) / 2)

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        distances = (((matrix - self.means[:, None]) @ self.whiteners) ** 2).sum(axis=2)
        return softmax(self.biases - distances.T / 2, axis=1)


@dataclass(frozen=True)
class Trees:
    """One tree or a forest, with all their nodes in one table. A leaf's children are itself."""

    roots: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray  # (nodes, 2)
    shares: np.ndarray  # (nodes, classes)

    @classmethod
    def of(cls, fitted: list[DecisionTreeClassifier]) -> Self:
        trees = [estimator.tree_ for estimator in fitted]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum(sizes) - sizes
        below = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
        return cls(
            roots,
            np.concatenate([tree.feature for tree in trees]).clip(min=0),
            np.concatenate([tree.threshold for tree in trees]),
            np.where(below < 0, np.arange(len(below))[:, None], below + np.repeat(roots, sizes)[:, None]),
            np.concatenate([tree.value[:, 0] for tree in trees]),
        )

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        rows = np.arange(len(matrix))
        nodes = np.repeat(self.roots[:, None], len(matrix), axis=1)
        while (self.children[nodes, 0] != nodes).any():
            right = matrix[rows, self.columns[nodes]] > self.thresholds[nodes]
            nodes = self.children[nodes, right.astype(np.intp)]
        return self.shares[nodes].mean(axis=0)


@dataclass(frozen=True)
class SupportVectors:
    """An RBF machine for each pair of classes, and a link from their margins to probabilities."""

    vectors: np.ndarray  # (vectors, width): students' rows
    gamma: np.ndarray
    coefficients: np.ndarray  # (vectors, pairs)
    intercepts: np.ndarray
    link_weights: np.ndarray
    link_biases: np.ndarray

    @classmethod
    def of(cls, fitted: SVC, matrix: np.ndarray, labels: np.ndarray) -> Self:
        """`fitted` gives one-versus-one margins, and the link is fitted to them on these rows."""
        classes = len(fitted.classes_)
        owner = np.repeat(np.arange(classes), fitted.n_support_)
        coefficients = [
            fitted.dual_coef_[second - 1] * (owner == first) + fitted.dual_coef_[first] * (owner == second)
            for first, second in combinations(range(classes), 2)
        ]
        margins = fitted.decision_function(matrix).reshape(len(matrix), -1)
        return cls(
            fitted.support_vectors_.astype(np.float32),
            np.array([fitted.gamma], dtype=np.float32),
            np.column_stack(coefficients).astype(np.float32),
            fitted.intercept_,
            *fit_link(margins, labels, classes),
        )

    def margins(self, matrix: np.ndarray) -> np.ndarray:
        """Each pair's margin, shaped (rows, pairs)."""
        rows = matrix.astype(np.float32)
        exponents = (2 * self.gamma * rows) @ self.vectors.T
        exponents -= self.gamma * np.einsum("ij,ij->i", self.vectors, self.vectors)
        exponents -= self.gamma * np.einsum("ij,ij->i", rows, rows)[:, None]
        return np.exp(exponents, out=exponents) @ self.coefficients + self.intercepts

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return softmax(self.margins(matrix) @ self.link_weights.T + self.link_biases, axis=1)
