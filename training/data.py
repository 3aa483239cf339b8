"""What every model is given: a wide frame, a description of its columns, and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

FeatureKind = Literal["number", "category", "text"]
Value = float | str | None

# In students, however many examples each has.
FEWEST_PER_LEVEL = 10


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
    # For a difference, the source that is subtracted. It is no part of a model's signature.
    minus: str | None = field(default=None, repr=False, compare=False)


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

    @cached_property
    def snapshots(self) -> float:
        """The mean number of examples of one student in one term. They share an outcome, so count as one."""
        cases = pd.DataFrame({"student": self.students, "period": self.periods}).drop_duplicates()
        return len(self) / len(cases) if len(self) else 1.0

    def take(self, rows: np.ndarray) -> Self:
        """The examples at these positions, or under this mask."""
        return replace(
            self,
            frame=self.frame.iloc[rows].reset_index(drop=True),
            labels=self.labels[rows],
            students=self.students[rows],
            periods=None if self.periods is None else self.periods[rows],
        )


def branches_of(features: Sequence[Feature]) -> tuple[str, ...]:
    """The branches in order of first appearance."""
    return tuple(dict.fromkeys(feature.branch for feature in features))


def stack_frames(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The first frame's columns, with the second's rows below. Categories stay categorical."""
    stacked = pd.concat([first, second[first.columns]], ignore_index=True)
    return stacked.astype(dict.fromkeys(first.select_dtypes("category").columns, "category"))


def concatenate(first: Dataset, second: Dataset) -> Dataset:
    """Both sets of examples. Where the second has no periods, it counts as the first's latest."""
    periods = first.periods
    if periods is not None:
        added = np.full(len(second), periods.max()) if second.periods is None else second.periods
        periods = np.concatenate([periods, added])
    return replace(
        first,
        frame=stack_frames(first.frame, second.frame),
        labels=np.concatenate([first.labels, second.labels]),
        students=np.concatenate([first.students, second.students]),
        periods=periods,
    )


def common_levels(column: pd.Series, students: np.ndarray) -> list[str | None]:
    """A category's levels that enough different students have, commonest first. None is a blank.

    A rarer level could identify a student, and a stored model must hold none.
    """
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    owners = pd.factorize(students)[0]
    holders = np.bincount(pd.unique(owners * len(levels) + codes) % len(levels), minlength=len(levels))
    names = [None if pd.isna(level) else str(level) for level in levels]
    counted = zip(names, np.bincount(codes, minlength=len(levels)), holders, strict=True)
    common = {name: rows for name, rows, held_by in counted if held_by >= FEWEST_PER_LEVEL}
    return sorted(common, key=lambda name: (name is None, -common[name], name))


def typical_values(dataset: Dataset) -> dict[str, Value]:
    """Each number's median and each category's most common value. None for text, and where blank is usual."""
    students = pd.factorize(dataset.students)[0]
    return {
        each.name: _typical_value(dataset.frame[each.name], each.kind, students) for each in dataset.features
    }


def _typical_value(column: pd.Series, kind: FeatureKind, students: np.ndarray) -> Value:
    if kind == "text" or column.isna().mean() > 0.5:
        return None
    if kind == "number":
        return float(column.median())
    return next(iter(common_levels(column, students)), None)


def frame_of(rows: Sequence[dict[str, Value]], features: Sequence[Feature]) -> pd.DataFrame:
    """A frame from plain values, where None is missing."""

    def column(feature: Feature) -> ArrayLike:
        values = [row.get(feature.name) for row in rows]
        if feature.kind == "number":
            return np.array(values, dtype=np.float64)
        return _conform_column(pd.Series(values, dtype=object), feature.kind)

    return pd.DataFrame({feature.name: column(feature) for feature in features}, copy=False)


def conform(frame: pd.DataFrame, features: Sequence[Feature]) -> pd.DataFrame:
    """Just these features' columns, each of its kind's type. An infinite number counts as missing."""
    absent = [feature.name for feature in features if feature.name not in frame.columns]
    if absent:
        raise ValueError(f"The model needs columns that the examples lack: {', '.join(absent)}.")
    columns = {feature.name: _conform_column(frame[feature.name], feature.kind) for feature in features}
    return pd.DataFrame(columns, index=pd.RangeIndex(len(frame)), copy=False)


def _conform_column(column: pd.Series, kind: FeatureKind) -> ArrayLike:
    if kind == "number":
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
        infinite = np.isinf(values)
        return np.where(infinite, np.nan, values) if infinite.any() else values
    if kind == "text":
        return column.astype("str").array
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype == "str":
        return column.array
    return column.astype("str").astype("category").array
