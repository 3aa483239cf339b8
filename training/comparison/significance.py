"""Paired t-tests over splits: the papers' plain one, and one that allows for the splits' overlap."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

LEVEL = 0.05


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
        return self.corrected_p < LEVEL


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

    margin = float(student_t.isf(LEVEL / 2) * corrected)
    return PairedTest(mean, p_value(plain), p_value(corrected), mean - margin, mean + margin)
