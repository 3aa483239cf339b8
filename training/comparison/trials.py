"""Trains and tests every contender on every split, and sums up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np
import pandas as pd

from training.comparison.contenders import Contender, Progress
from training.comparison.figures import LOWER_IS_BETTER, by_class, confusion_matrix, measure
from training.comparison.significance import PairedTest, paired_test
from training.comparison.splits import Split
from training.data import Dataset
from training.family import Curve


@dataclass(frozen=True)
class Trial:
    """One contender on one split."""

    figures: dict[str, float]
    confusion: np.ndarray
    curves: Sequence[Curve]
    fit_seconds: float
    train_rows: int
    # Fewer than `train_rows` where a slow baseline took a sample.
    rows_used: int

    @property
    def test_rows(self) -> int:
        return int(self.confusion.sum())


@dataclass(frozen=True)
class Result:
    """One contender on all the splits."""

    contender: Contender
    classes: tuple[str, ...]
    trials: tuple[Trial, ...]

    def values(self, figure: str) -> np.ndarray:
        return np.array([trial.figures[figure] for trial in self.trials])

    def mean(self, figure: str) -> float:
        return float(pd.Series(self.values(figure)).mean())

    def deviation(self, figure: str) -> float:
        return float(pd.Series(self.values(figure)).std())

    @property
    def class_f1(self) -> list[float]:
        return pd.DataFrame([by_class(trial.confusion)["f1"] for trial in self.trials]).mean().tolist()

    @property
    def confusion(self) -> np.ndarray:
        return np.sum([trial.confusion for trial in self.trials], axis=0)

    @property
    def fit_seconds(self) -> float:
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
        confusion_matrix(test.labels, probabilities),
        fitted.curves,
        seconds,
        len(train),
        fitted.rows_used,
    )
