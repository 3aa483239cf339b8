"""Trains and tests each contender on the same splits, and tests the differences between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.model_selection import train_test_split

from training import metrics
from training.comparison.contenders import Contender, Progress
from training.data import Dataset
from training.errors import TooLittleData
from training.family import Curve

TEST_SHARE = 0.2
SIGNIFICANCE = 0.05
TITLES = {
    "accuracy": "Accuracy",
    "weighted_precision": "Weighted precision",
    "weighted_recall": "Weighted recall",
    "weighted_f1": "Weighted F1",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "macro_f1": "Macro F1",
    "log_loss": "Log-loss",
    "auc": "AUC",
}
LOWER_IS_BETTER = {"log_loss"}


@dataclass(frozen=True)
class Split:
    """One division into training and test examples, which every contender shares."""

    name: str
    # Given how many terms of history a contender reads, its training and test examples. The rows and the
    # classes are the same whatever that number is.
    examples: Callable[[int], tuple[Dataset, Dataset]]


def stratified_splits(dataset: Dataset, count: int) -> list[Split]:
    """Random 80/20 splits with seeds from 0. All of a student's examples fall on one side."""
    students = pd.factorize(dataset.students)[0]
    labels = dataset.labels[np.unique(students, return_index=True)[1]]
    sizes = np.bincount(labels, minlength=len(dataset.classes))
    if (sizes == 1).any():
        lone = dataset.classes[int(np.argmax(sizes == 1))]
        raise TooLittleData(
            f"Only one student is {lone!r}, and a split needs two of each outcome. Load more past students."
        )

    def examples(seed: int, _steps: int) -> tuple[Dataset, Dataset]:
        sides = train_test_split(range(len(labels)), test_size=TEST_SHARE, stratify=labels, random_state=seed)
        train, test = (dataset.take(pd.Index(students).get_indexer_for(side)) for side in sides)
        return train, test

    return [Split(f"seed {seed}", partial(examples, seed)) for seed in range(count)]


def measure(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """Every figure in TITLES. The AUC is the at-risk class's, and NaN unless both sides occur."""
    usual = metrics.summarise(labels, probabilities)
    figures = {name: np.nan if value is None else value for name, value in usual.items() if name in TITLES}
    for mean in ("weighted", "macro"):
        scores = metrics.class_means(labels, probabilities.argmax(axis=1), mean)
        figures |= {f"{mean}_{name}": value for name, value in scores.items()}
    return figures


@dataclass(frozen=True)
class PairedTest:
    """Two-sided. With fewer than two splits there is only the difference, and the rest is NaN."""

    difference: float
    plain_p: float
    corrected_p: float
    # The corrected 95% interval of the difference.
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        """Whether the corrected test is significant."""
        return self.corrected_p < SIGNIFICANCE


def paired_test(first: ArrayLike, second: ArrayLike, test_to_train: float) -> PairedTest:
    """Tests the mean of `first - second`, which hold one figure per split.

    Splits share training rows, so their differences vary less than independent ones would. Nadeau and
    Bengio's correction adds the ratio of test to training examples to the usual 1 / splits.
    """
    differences = np.subtract(first, second, dtype=float)
    differences = differences[~np.isnan(differences)]
    count = len(differences)
    mean = float(differences.mean()) if count else np.nan
    if count < 2:
        return PairedTest(mean, np.nan, np.nan, np.nan, np.nan)
    student_t = stats.t(count - 1)
    plain, corrected = np.sqrt(differences.var(ddof=1) * (1 / count + np.array([0, test_to_train])))

    def p_value(error: float) -> float:
        if np.isclose(error, 0, atol=1e-12):
            # Equal differences on every split leave no spread to judge by.
            return 1.0 if mean == 0 else np.nan
        return float(2 * student_t.sf(abs(mean) / error))

    margin = float(student_t.isf(SIGNIFICANCE / 2) * corrected)
    return PairedTest(mean, p_value(plain), p_value(corrected), mean - margin, mean + margin)


@dataclass(frozen=True)
class Trial:
    """One contender on one split."""

    figures: dict[str, float]
    confusion: np.ndarray
    class_f1: np.ndarray
    curves: Sequence[Curve]
    fit_seconds: float
    train_rows: int
    # Fewer than `train_rows` where a slow baseline took a sample.
    rows_used: int

    @property
    def test_rows(self) -> int:
        """The number of test examples."""
        return int(self.confusion.sum())


@dataclass(frozen=True)
class Result:
    """One contender on all the splits."""

    contender: Contender
    classes: tuple[str, ...]
    trials: tuple[Trial, ...]

    def values(self, figure: str) -> np.ndarray:
        """A figure of TITLES on each split."""
        return np.array([trial.figures[figure] for trial in self.trials])

    def mean(self, figure: str) -> float:
        """The figure's mean over the splits that have it."""
        return float(pd.Series(self.values(figure)).mean())

    def deviation(self, figure: str) -> float:
        """The figure's standard deviation over the splits that have it."""
        return float(pd.Series(self.values(figure)).std())

    @property
    def class_f1(self) -> list[float]:
        """Each class's mean F1."""
        return pd.DataFrame([trial.class_f1 for trial in self.trials]).mean().tolist()

    @property
    def confusion(self) -> np.ndarray:
        """The confusion matrices, summed."""
        return np.sum([trial.confusion for trial in self.trials], axis=0)

    @property
    def fit_seconds(self) -> float:
        """The mean time of one training."""
        return float(np.mean([trial.fit_seconds for trial in self.trials]))

    def against(self, other: "Result", figure: str) -> PairedTest:
        """This contender's figure less the other's."""
        ratio = float(np.mean([trial.test_rows / trial.train_rows for trial in self.trials]))
        return paired_test(self.values(figure), other.values(figure), ratio)

    def verdict(self, other: "Result", figure: str) -> str:
        """How this contender stands to the other, by the corrected test."""
        test = self.against(other, figure)
        if np.isnan(test.corrected_p):
            return "untested"
        if not test.is_clear:
            return "no clear difference"
        return "better" if (test.difference < 0) == (figure in LOWER_IS_BETTER) else "worse"


def evaluate(
    contender: Contender, splits: Sequence[Split], progress: Callable[[float], None] = lambda share: None
) -> Result:
    """`progress` gets the share done."""
    trials = []
    for done, split in enumerate(splits):

        def report(share: float, done: int = done) -> None:
            progress((done + share) / len(splits))

        train, test = split.examples(contender.steps)
        trials.append(run_trial(contender, train, test, seed=done, progress=report))
        report(1.0)
    return Result(contender, train.classes, tuple(trials))


def run_trial(contender: Contender, train: Dataset, test: Dataset, seed: int, progress: Progress) -> Trial:
    """The contender never sees a test example's label, and sees its values only once it is fitted."""
    started = perf_counter()
    fitted = contender.fit(train, seed, progress)
    seconds = perf_counter() - started
    probabilities = fitted.predict(test.frame)
    return Trial(
        measure(test.labels, probabilities),
        metrics.confusion_matrix(test.labels, probabilities),
        metrics.class_f1(test.labels, probabilities),
        fitted.curves,
        seconds,
        len(train),
        fitted.rows_used,
    )
