"""Turns a column into what a statistic needs: numbers, or a few levels."""

from typing import Literal

import numpy as np
import pandas as pd

# The paper reads every column as the numbers in its file. The sound form respects what kind each one is.
Form = Literal["sound", "paper"]

NUMBER_BINS = 5
MOST_LEVELS = 20
FEWEST_PER_LEVEL = 10


def is_category(column: pd.Series) -> bool:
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
