"""Five measures of how two columns go together, their maximum, and the groups of columns that it finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from training.analysis.columns import Form, as_numbers, distinct_levels, few_levels, is_ordered

MEASURES = ["pearson", "spearman", "contingency", "cramers_v", "tschuprows_t"]
# With fewer rows in common a measure is mostly noise, and says too much about those few students.
FEWEST_ROWS = 30


@dataclass(frozen=True)
class RedundantGroup:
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
    phi_squared = max(float((counts**2 / (row_totals[row] * column_totals[column])).sum()) - 1, 0)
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
