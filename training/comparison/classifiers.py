"""The classic baselines, with the papers' settings where they give any, and else the libraries' own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier


@dataclass(frozen=True)
class Classifier:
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
