"""Finds columns that give the outcome away, and so cannot have been known in time."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from scorer.statistics import quantile_bins

BY_VALUE, BY_EMPTINESS = "by its value", "by whether it is empty"
# Honest columns reach 0.96 for the at-risk class, and more for one such as the top grade.
AT_RISK_AUC, OTHER_CLASS_AUC = 0.99, 0.999
# With fewer examples than these, an honest column can separate the classes by luck.
LEAST_OF_CLASS, LEAST_PAIRS = 10, 1_000
# Being empty, or filled, must mark this much of a class, with no more than this share of exceptions.
LEAST_MARKED, MOST_EXCEPTIONS = 0.5, 0.01
SAMPLE_OF_CLASS = 2_000
BINS = 16


def gives_away(column: pd.Series, labels: np.ndarray) -> str | None:
    """How one column gives the labels away, if it does. Labels count from 0, the at-risk class."""
    return GiveAwayCheck(labels).gives_away(column)


class GiveAwayCheck:
    """Judges columns against one set of labels. Give `students` where one can have several examples."""

    def __init__(self, labels: np.ndarray, students: np.ndarray | None = None) -> None:
        self.labels = np.asarray(labels, dtype=np.intp)
        self.sizes = np.bincount(self.labels, minlength=1)
        others = len(self.labels) - self.sizes
        enough = (np.minimum(self.sizes, others) >= LEAST_OF_CLASS) & (self.sizes * others >= LEAST_PAIRS)
        self.classes = np.flatnonzero(enough)
        # Term by term, credits earned honestly tell who is about to graduate.
        self.classes_by_value = self.classes if students is None else self.classes[self.classes == 0]
        self.sample = np.concatenate(
            [
                np.flatnonzero(self.labels == label)[:: size // SAMPLE_OF_CLASS + 1]
                for label, size in enumerate(self.sizes)
            ]
        )
        order = np.arange(len(self.sample)) if students is None else pd.factorize(students[self.sample])[0]
        self.first_half = order % 2 == 0

    def gives_away(self, column: pd.Series) -> str | None:
        """How this column gives the labels away, if it does."""
        if not len(self.classes):
            return None
        if self._by_emptiness(column.isna().to_numpy()):
            return BY_EMPTINESS
        return BY_VALUE if self._by_value(column.iloc[self.sample]) else None

    def _by_emptiness(self, empty: np.ndarray) -> bool:
        among_empty = np.bincount(self.labels[empty], minlength=len(self.sizes))
        for side in (among_empty, self.sizes - among_empty):
            marked, sizes = side[self.classes], self.sizes[self.classes]
            allowed = MOST_EXCEPTIONS * np.minimum(side.sum(), len(self.labels) - sizes)
            covers = marked >= np.maximum(LEAST_MARKED * sizes, LEAST_OF_CLASS)
            # Where the other classes are few, they can all fall on one side by chance.
            unlikely = (1 - side.sum() / len(self.labels)) ** (len(self.labels) - sizes) < 1e-6
            if (covers & unlikely & (side.sum() - marked <= allowed)).any():
                return True
        return False

    def _by_value(self, column: pd.Series) -> bool:
        known = column.notna().to_numpy()
        if not known.any():
            return False
        rankings = []
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(float, na_value=np.nan)
            codes = np.where(known, quantile_bins(values, values[known], BINS) + 1, 0)
            ends = (-np.inf,) if known.all() else (-np.inf, np.inf)
            rankings = [rankdata(np.where(known, values, end)) for end in ends]
        else:
            codes = pd.factorize(column)[0] + 1
        for label in self.classes_by_value:
            in_class = self.labels[self.sample] == label
            ordered = [abs(_auc(in_class, ranks) - 0.5) + 0.5 for ranks in rankings]
            unordered = _auc(in_class, rankdata(self._rates_in_other_half(codes, in_class)))
            if max([unordered, *ordered]) >= (AT_RISK_AUC if label == 0 else OTHER_CLASS_AUC):
                return True
        return False

    def _rates_in_other_half(self, codes: np.ndarray, in_class: np.ndarray) -> np.ndarray:
        """The class's rate among other students with the same code, so that unique codes tell nothing."""
        rates, size = np.empty(len(codes)), codes.max() + 1
        for half in (self.first_half, ~self.first_half):
            hits = np.bincount(codes[~half], in_class[~half], size) + in_class.mean()
            rates[half] = (hits / (np.bincount(codes[~half], minlength=size) + 1))[codes[half]]
        return rates


def _auc(in_class: np.ndarray, ranks: np.ndarray) -> float:
    """From ranks, which serve every class. A night takes hundreds, and scikit-learn's is far slower."""
    hits = np.count_nonzero(in_class)
    return float((ranks[in_class].mean() - (hits + 1) / 2) / (len(ranks) - hits))
