"""What every model is given: a wide frame, a description of its columns, and labels."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

FeatureKind = Literal["number", "category", "text"]


@dataclass(frozen=True)
class Feature:
    """One column of the frame.

    Numbers are floats with NaN for missing. Categories are pandas categoricals of text, whose codes and
    unused categories mean nothing. Text is a string column.
    """

    name: str
    kind: FeatureKind
    branch: str
    # The record's column that this derives from. The features of one source make one reason.
    source: str
    # Set where this is the source's own value that many attended terms back; 0 is the term being scored.
    # Together these are the student's sequence of terms, missing before the first.
    step: int | None = None


@dataclass(frozen=True)
class Dataset:
    """Labelled examples. Class 0 is the at-risk class."""

    frame: pd.DataFrame
    features: tuple[Feature, ...]
    classes: tuple[str, ...]
    labels: np.ndarray
    # The id of each example's student. It decides the fold and is never an input.
    students: np.ndarray
    # With a calendar, the position of each example's term among the required terms.
    periods: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Self:
        """The examples at these positions, or under this mask."""
        return replace(
            self,
            frame=self.frame.iloc[rows].reset_index(drop=True),
            labels=self.labels[rows],
            students=self.students[rows],
            periods=None if self.periods is None else self.periods[rows],
        )
