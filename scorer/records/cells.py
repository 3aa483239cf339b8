"""Sorts a column's values into a few cells, so that one test serves numbers, categories and blanks alike."""

import numpy as np
import pandas as pd

# The share of the usual values from which one has a cell to itself.
COMMON_NUMBER, COMMON_CATEGORY = 0.05, 0.01
# So have tonight's commonest few, since a fault often writes one value for everybody.
COMMONEST, LEAST_COMMON = 3, 10
# A number counts as a single value within this share of the usual span, so that new decimals are no change.
NEAR = 0.05


def as_numbers(values: pd.Series) -> np.ndarray:
    """A column as floats, with NaN for a blank. A category is a hash of its name, in any letter case."""
    if pd.api.types.is_numeric_dtype(values):
        return values.to_numpy(float, na_value=np.nan)
    if not isinstance(values.dtype, pd.CategoricalDtype):
        # Free text is only there or not.
        return np.where(values.isna(), np.nan, 0.0)
    spelt = pd.Categorical(values)
    names = spelt.categories.astype("str").str.casefold().to_numpy(object)
    return np.append(pd.util.hash_array(names) >> np.uint64(24), np.nan)[spelt.codes]


class Cells:
    """In order: the ranges between the usual values' deciles, single values, and the blank.

    Of a number's ranges, the first lies below all usual values and the last above. Categories have one
    range, which holds those that are rare or new.
    """

    def __init__(self, usual: np.ndarray, tonight: np.ndarray, ordered: bool, near: float = NEAR) -> None:
        known = usual[~np.isnan(usual)]
        values, counts = np.unique(known, return_counts=True)
        common = values[counts >= (COMMON_NUMBER if ordered else COMMON_CATEGORY) * len(known)]
        values, counts = np.unique(tonight[~np.isnan(tonight)], return_counts=True)
        most = np.argsort(-counts, kind="stable")[:COMMONEST]
        self.edges, self.reach = np.empty(0), 0.0
        if ordered and len(known):
            self.edges = np.unique(np.quantile(known, np.linspace(0, 1, 11), method="nearest"))
            self.reach = near * np.ptp(np.quantile(known, [0.05, 0.95]))
        self.points = np.unique([*common, *self.edges[:1], *self.edges[-1:]])
        commonest = values[most[counts[most] >= LEAST_COMMON]]
        self.points = np.union1d(self.points, commonest[self._point(commonest) < 0])
        self.first_point = len(self.edges) + 1
        self.blank = self.first_point + len(self.points)
        self.count = self.blank + 1

    def of(self, values: np.ndarray) -> np.ndarray:
        """Each value's cell."""
        point = self._point(values)
        cells = np.where(point >= 0, self.first_point + point, np.searchsorted(self.edges, values))
        return np.where(np.isnan(values), self.blank, cells)

    def _point(self, values: np.ndarray) -> np.ndarray:
        """The position of the nearest single value, or -1 where none is within reach."""
        if not len(self.points):
            return np.full(len(values), -1)
        nearest = np.searchsorted((self.points[1:] + self.points[:-1]) / 2, values)
        return np.where(np.abs(self.points[nearest] - values) <= self.reach, nearest, -1)

    def counts(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """How many of the values are in each cell."""
        return np.bincount(self.of(values), weights, self.count)


def far_above(
    share: np.ndarray, n: np.ndarray, usual: np.ndarray, usual_n: np.ndarray, odds: float
) -> np.ndarray:
    """Whether each share has `odds` times the odds of the usual one, and is above it beyond all chance."""
    n, usual_n = np.maximum(n, 1e-9), np.maximum(usual_n, 1e-9)
    # Anscombe's transform. A night makes thousands of these tests, hence the z of 4.75: one in a million.
    first, second = ((part * size + 3 / 8) / (size + 3 / 4) for part, size in ((share, n), (usual, usual_n)))
    z = 2 * (np.arcsin(np.sqrt(first)) - np.arcsin(np.sqrt(second))) / np.sqrt(1 / n + 1 / usual_n)
    return (z >= 4.75) & (first * (1 - second) >= odds * second * (1 - first))


def disagreement(before: np.ndarray, after: np.ndarray, ordered: bool) -> tuple[float, float]:
    """How far students' values differ from their earlier ones, and how much of that is a change of the mix.

    Both are 0 for the same values. The first is about 1 where the values were dealt out among the students
    afresh, and the second is then 0. Neither array may hold a NaN.
    """
    if ordered:
        furthest = 3 * before.std() or 1.0
        apart = [after - before, np.sort(after) - np.sort(before), np.roll(before, len(before) // 2) - before]
        own, mix, chance = (np.minimum(np.abs(gaps), furthest).mean() for gaps in apart)
    else:
        codes = np.unique([before, after], return_inverse=True)[1].reshape(2, -1)
        then, now = (np.bincount(side, minlength=codes.max() + 1) / len(side) for side in codes)
        own, mix, chance = (before != after).mean(), np.abs(now - then).sum() / 2, 1 - then @ then
    return (float(own / chance), float(mix / chance)) if chance else (0.0, 0.0)
