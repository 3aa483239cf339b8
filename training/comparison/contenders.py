"""What can be compared: any family, and the baselines that the papers measure themselves against."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from training.data import Dataset, conform
from training.encoding import Encoder
from training.errors import TooLittleData
from training.families import steps_wanted
from training.family import Curve, Family
from training.folds import sample
from training.model import fit_model
from training.recipe import Recipe

Progress = Callable[[float], None]

# A tree or five neighbours will call an outcome impossible, and one such miss would swamp the log-loss.
SMALLEST_PROBABILITY = 1e-3
CHUNK_ROWS = 20_000


@dataclass(frozen=True)
class Classifier:
    """A classic baseline, with the papers' settings where they give any, and else the library's own."""

    description: str
    # From a seed to an unfitted estimator.
    make: Callable[[int], Any]
    # A method whose time or memory grows faster than the examples trains on a sample of this many.
    most_rows: int | None = None
    # A module that only an extra installs.
    needs: str | None = None


def _xgboost(seed: int) -> Any:
    from xgboost import XGBClassifier

    return XGBClassifier(random_state=seed)


CLASSIFIERS = {
    "majority": Classifier("The base rates, whoever the student is", lambda seed: DummyClassifier()),
    "logistic-regression": Classifier(
        "Multinomial, L2 penalty", lambda seed: LogisticRegression(max_iter=300)
    ),
    "knn": Classifier("Five nearest neighbours", lambda seed: KNeighborsClassifier(5), 50_000),
    "svc": Classifier(
        "RBF support vector classifier, Platt-scaled",
        lambda seed: CalibratedClassifierCV(SVC(), cv=3, ensemble=False),
        8_000,
    ),
    "decision-tree": Classifier("One unpruned tree", lambda seed: DecisionTreeClassifier(random_state=seed)),
    "bagging": Classifier("Ten unpruned trees", lambda seed: BaggingClassifier(random_state=seed), 100_000),
    "random-forest": Classifier(
        "A hundred unpruned trees", lambda seed: RandomForestClassifier(random_state=seed, n_jobs=-1), 100_000
    ),
    "xgboost": Classifier("Boosted trees, default settings", _xgboost, needs="xgboost"),
    # A flag that one class never raises has no variance there, and unsmoothed would overrule every column.
    "naive-bayes": Classifier("Gaussian, smoothed", lambda seed: GaussianNB(var_smoothing=0.1)),
    "lda": Classifier("Linear discriminant analysis", lambda seed: LinearDiscriminantAnalysis()),
    # One-hot columns make a covariance singular unless it is shrunk.
    "qda": Classifier(
        "Quadratic discriminant analysis",
        lambda seed: QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1, tol=0.0),
    ),
}


NETWORKS = {
    "mlp": "Perceptron with layers of 6, 16 and 6",
    "single-dnn": "mbdnn with every column in one branch",
    "single-cnn": "mbcnn with one branch in place of eight",
}
BASELINES = (*CLASSIFIERS, *NETWORKS)


@dataclass(frozen=True)
class Fitted:
    """A contender after training on one split."""

    # From a frame to probabilities, shaped (rows, classes).
    predict: Callable[[pd.DataFrame], np.ndarray]
    rows_used: int
    curves: Sequence[Curve] = ()


@dataclass(frozen=True)
class Contender:
    """A model that can be trained and tested on a split."""

    name: str
    description: str
    # Takes the training examples and the split's number, which is added to the seed.
    fit: Callable[[Dataset, int, Progress], Fitted]
    # How many terms of history it reads as a sequence.
    steps: int = 0


def family_contender(recipe: Recipe) -> Contender:
    """A family, trained as the nightly run trains it."""
    description = "A family, with the config's settings"
    return Contender(recipe.family, description, partial(_fit_family, recipe), steps_wanted(recipe.family))


def baseline_contender(name: str) -> Contender:
    """Imports what it needs now, to keep that out of its fit time. An absent extra is an ImportError."""
    if name in NETWORKS:
        from training.comparison.networks import FAMILIES

        fit = partial(_fit_family, Recipe(family=name), family_class=FAMILIES[name])
        return Contender(name, NETWORKS[name], fit)
    classifier = CLASSIFIERS[name]
    if classifier.needs:
        import_module(classifier.needs)
    return Contender(name, classifier.description, partial(_fit_classifier, classifier))


def _fit_family(
    recipe: Recipe, train: Dataset, seed: int, progress: Progress, family_class: type[Family] | None = None
) -> Fitted:
    seeded = recipe.model_copy(update={"seed": recipe.seed + seed})
    model = fit_model(seeded, train, progress, family_class=family_class)
    return Fitted(model.predict, len(train), model.curves)


def _fit_classifier(classifier: Classifier, train: Dataset, seed: int, progress: Progress) -> Fitted:
    train = sample(train, classifier.most_rows or len(train), seed)
    features = tuple(feature for feature in train.features if feature.kind != "text")
    known = conform(train.frame, features)
    encoder = Encoder.fit(replace(train, frame=known, features=features), bins=1)
    matrix = encoder.encode(known).T if features else np.empty((len(train), 0))
    if not np.ptp(matrix, axis=0).any():
        raise TooLittleData("No number or common category varies from one student to another.")
    seen, labels = np.unique(train.labels, return_inverse=True)
    with warnings.catch_warnings(action="ignore"):
        estimator = classifier.make(seed).fit(matrix, labels)

    def predict(frame: pd.DataFrame) -> np.ndarray:
        frame, probabilities = conform(frame, features), np.zeros((len(frame), len(train.classes)))
        for start in range(0, len(frame), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            probabilities[rows, seen] = estimator.predict_proba(encoder.encode(frame.iloc[rows]).T)
        floored = np.maximum(probabilities, SMALLEST_PROBABILITY)
        return floored / floored.sum(axis=1, keepdims=True)

    return Fitted(predict, len(train))
