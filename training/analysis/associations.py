"""How columns go together: five pairwise measures, redundant groups, and principal components."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from scipy.stats import chisquare
from sklearn.decomposition import PCA
from sklearn.preprocessing import robust_scale, scale

from training.data import FEWEST_PER_LEVEL

# The paper reads every column as the numbers in its file. The sound form respects what kind each one is.
Form = Literal["sound", "paper"]

NUMBER_BINS = 5
MOST_LEVELS = 20
MEASURES = ["pearson", "spearman", "contingency", "cramers_v", "tschuprows_t"]
# With fewer rows in common a measure is mostly noise, and says too much about those few students.
FEWEST_ROWS = 30
# The leading components are the fewest that explain this share of the variance.
VARIANCE_KEPT = 0.85


def is_category(column: pd.Series) -> bool:
    """Whether the column is a pandas categorical."""
    return isinstance(column.dtype, pd.CategoricalDtype)


def as_numbers(column: pd.Series) -> np.ndarray:
    """A category gives its own codes where they are all numbers, else its place in the alphabet."""
    if not is_category(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    column = column.cat.remove_unused_categories()
    names = pd.Series(column.cat.categories.astype("str"))
    codes = pd.to_numeric(names, errors="coerce").astype(float)
    if not (np.isfinite(codes).all() and codes.is_unique):
        codes = names.rank() - 1
    return np.append(codes, np.nan)[column.cat.codes]


def is_ordered(column: pd.Series) -> bool:
    """Whether a correlation with it means anything. Any two values are in some order."""
    return not is_category(column) or column.nunique() <= 2


def distinct_levels(column: pd.Series) -> np.ndarray:
    """A level from 0 for each distinct value, and -1 where it is missing."""
    return pd.factorize(as_numbers(column), sort=True)[0]


def few_levels(column: pd.Series) -> np.ndarray:
    """Numbers cut into fifths, and categories with the rare ones pooled. Missing is -1.

    Chi-square grows with the number of cells even where two columns are unrelated.
    """
    levels = distinct_levels(column)
    known = levels >= 0
    sizes = np.bincount(levels[known])
    if len(sizes) <= 2:
        return levels
    if is_category(column):
        most = int(np.clip(np.sqrt(known.sum()) / 4, NUMBER_BINS, MOST_LEVELS))
        place = np.argsort(np.argsort(-sizes, kind="stable"))
        pooled = np.where(sizes >= FEWEST_PER_LEVEL, np.minimum(place, most - 1), most - 1)
    elif len(sizes) > NUMBER_BINS:
        # Equal values stay together, in the fifth that holds their middle.
        pooled = ((np.cumsum(sizes) - sizes / 2) / known.sum() * NUMBER_BINS).astype(int)
    else:
        return levels
    return np.append(pd.factorize(pooled, sort=True)[0], -1)[levels]


@dataclass(frozen=True)
class RedundantGroup:
    """Columns that all say much the same."""

    columns: tuple[str, ...]
    # The smallest maximum of any two of them.
    weakest: float


def associations(
    frame: pd.DataFrame, form: Form = "sound", progress: Callable[[float], None] = lambda share: None
) -> pd.DataFrame:
    """One row for each pair of columns, from the rows that have both.

    Its columns are `first`, `second`, `n`, the measures, `maximum`, and `chance`: about what the maximum
    would be if the two were unrelated. A measure that does not apply, or of a constant column, is NaN.
    """
    cut = few_levels if form == "sound" else distinct_levels
    levels = {name: cut(column) for name, column in frame.items()}
    names = list(combinations(frame.columns, 2))
    rows = []
    for first, second in names:
        rows.append({"first": first, "second": second, **_by_chi_square(levels[first], levels[second])})
        progress(len(rows) / len(names))
    pairs = pd.DataFrame(rows, columns=["first", "second", "n", *MEASURES, "maximum", "chance"])

    ordered = [name for name, column in frame.items() if form == "paper" or is_ordered(column)]
    numbers = pd.DataFrame({name: as_numbers(frame[name]) for name in ordered})
    for measure in ("pearson", "spearman"):
        matrix = numbers.corr(measure, FEWEST_ROWS).reindex(index=frame.columns, columns=frame.columns)
        pairs[measure] = matrix.to_numpy(float)[np.triu_indices(len(matrix), 1)].clip(-1, 1)
    return pairs.assign(maximum=pairs[MEASURES].astype(float).abs().max(axis=1))


def _by_chi_square(first: np.ndarray, second: np.ndarray) -> dict[str, float]:
    both = (first >= 0) & (second >= 0)
    first, second = first[both], second[both]
    row_totals, column_totals = np.bincount(first), np.bincount(second)
    n, rows, columns = len(first), np.count_nonzero(row_totals), np.count_nonzero(column_totals)
    if n < FEWEST_ROWS or min(rows, columns) < 2:
        return {"n": n}
    # Only the filled cells are visited: two unbinned columns make a vast, nearly empty table.
    cells, counts = np.unique(first * len(column_totals) + second, return_counts=True)
    row, column = np.divmod(cells, len(column_totals))
    expected = row_totals[row] * column_totals[column] / n
    if len(cells) < rows * columns:
        # Pooled into one cell, the empty ones add the same to chi-square.
        counts, expected = np.append(counts, 0), np.append(expected, n - expected.sum())
    phi_squared = float(chisquare(counts, expected).statistic) / n
    freedom = (rows - 1) * (columns - 1)
    return {
        "n": n,
        "contingency": np.sqrt(phi_squared / (1 + phi_squared)),
        "cramers_v": min(np.sqrt(phi_squared / (min(rows, columns) - 1)), 1),
        "tschuprows_t": min(np.sqrt(phi_squared / np.sqrt(freedom)), 1),
        # Between unrelated columns, chi-square is about its degrees of freedom.
        "chance": max(np.sqrt(freedom / (n + freedom)), np.sqrt((max(rows, columns) - 1) / n)),
    }


def as_matrix(pairs: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The maximum of every two of these columns, with 1 on the diagonal."""
    one_way = pairs.pivot(index="first", columns="second", values="maximum")
    matrix = one_way.reindex(index=names, columns=names).to_numpy(float)
    matrix = np.fmax(matrix, matrix.T)
    np.fill_diagonal(matrix, 1)
    return pd.DataFrame(matrix, index=names, columns=names)


def redundant_groups(pairs: pd.DataFrame, names: Sequence[str], threshold: float) -> list[RedundantGroup]:
    """Groups of these columns in which every pair's maximum reaches the threshold, largest first."""
    if len(names) < 2:
        return []
    matrix = as_matrix(pairs, names).fillna(0)
    tree = hierarchy.linkage(squareform(1 - matrix.to_numpy()), method="complete")
    clusters = hierarchy.fcluster(tree, 1 - threshold + 1e-9, criterion="distance")
    members = (matrix.index[clusters == cluster] for cluster in pd.unique(clusters))
    groups = [
        RedundantGroup(tuple(columns), float(matrix.loc[columns, columns].min(axis=None)))
        for columns in members
        if len(columns) > 1
    ]
    return sorted(groups, key=lambda group: (-len(group.columns), -group.weakest))


@dataclass(frozen=True)
class Components:
    """The principal components of a frame."""

    # Each component's eigenvalue, largest first.
    variances: np.ndarray
    kept: int
    # By column: the sum over the kept components of the eigenvalue times the size of the column's loading.
    importance: pd.Series

    @property
    def shares(self) -> np.ndarray:
        """Each component's share of the variance."""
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
