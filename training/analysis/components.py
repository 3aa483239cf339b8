"""Principal components of the columns, and how much each column weighs in the leading ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import robust_scale, scale

from training.analysis.columns import Form, as_numbers, few_levels, is_ordered

# The leading components are the fewest that explain this share of the variance.
VARIANCE_KEPT = 0.85


@dataclass(frozen=True)
class Components:
    # Each component's eigenvalue, largest first.
    variances: np.ndarray
    kept: int
    # By column: the sum over the kept components of the eigenvalue times the size of the column's loading.
    importance: pd.Series

    @property
    def shares(self) -> np.ndarray:
        return self.variances / self.variances.sum()


def principal_components(frame: pd.DataFrame, form: Form = "sound") -> Components:
    """An empty or constant column has no importance. A missing number counts as the median."""
    importance = pd.Series(0.0, index=frame.columns)
    blocks = {name: _block(column, form) for name, column in frame.items() if column.nunique() > 1}
    blocks = {name: block for name, block in blocks.items() if block.any()}
    if not blocks:
        return Components(np.empty(0), 0, importance)
    fitted = PCA(svd_solver="covariance_eigh").fit(np.hstack(list(blocks.values())))
    variances = fitted.explained_variance_[fitted.explained_variance_ratio_ > 1e-10]
    kept = int(np.searchsorted(np.cumsum(variances) / variances.sum(), VARIANCE_KEPT)) + 1
    ends = np.cumsum([block.shape[1] for block in blocks.values()])
    for name, loadings in zip(blocks, np.split(fitted.components_[:kept], ends[:-1], axis=1), strict=True):
        importance[name] = variances[:kept] @ np.linalg.norm(loadings, axis=1)
    return Components(variances, kept, importance)


def _block(column: pd.Series, form: Form) -> np.ndarray:
    """The column as (rows, 1 or more). In the sound form every column brings the same variance."""
    if form == "paper" or is_ordered(column):
        numbers = as_numbers(column)
        filled = np.where(np.isnan(numbers), np.nanmedian(numbers), numbers)[:, None]
        # Where the interquartile range is 0, robust scaling leaves the column in its own units.
        return robust_scale(filled) if form == "paper" else scale(filled)
    levels = few_levels(column)
    flags = scale((levels[:, None] == np.arange(levels.max() + 1)).astype(float), with_std=False)
    return flags / (np.sqrt(flags.var(axis=0).sum()) or 1)
