"""Sums up values by numbered group. On a term's many small tables, pandas's overhead is most of the time."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Groups:
    """Each method skips NaNs, and gives NaN for a group that has no other value."""

    # Each row's group, from 0 to under `count`.
    numbers: np.ndarray
    count: int

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Each group's total."""
        return np.where(self._sizes(values) > 0, self._totals(values), np.nan)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each group's mean."""
        sizes = self._sizes(values)
        return self._totals(values) / np.where(sizes > 0, sizes, np.nan)

    def min(self, values: np.ndarray) -> np.ndarray:
        """Each group's lowest value."""
        np.fmin.at(lowest := np.full(self.count, np.nan), self.numbers, values.astype(float))
        return lowest

    def max(self, values: np.ndarray) -> np.ndarray:
        """Each group's highest value."""
        return -self.min(-values.astype(float))

    def last(self, values: np.ndarray) -> np.ndarray:
        """Each group's last value."""
        rows = self.max(np.where(np.isnan(values), np.nan, np.arange(len(values))))
        return np.append(values, np.nan)[np.nan_to_num(rows, nan=-1).astype(int)]

    def _totals(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.numbers, np.where(np.isnan(values), 0, values), self.count)

    def _sizes(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.numbers[~np.isnan(values)], minlength=self.count)


def standing_within(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each value that is not NaN, the share of its group's that are lower. A tie counts as half."""
    known, standing = ~np.isnan(values), np.full(len(values), np.nan)
    groups, (levels, level) = groups[known].astype(np.int64), np.unique(values[known], return_inverse=True)
    _, place, ties = np.unique(groups * len(levels) + level, return_inverse=True, return_counts=True)
    sizes = np.bincount(groups)
    below = (np.cumsum(ties) - ties / 2)[place] - (np.cumsum(sizes) - sizes)[groups]
    standing[known] = below / sizes[groups]
    return standing
