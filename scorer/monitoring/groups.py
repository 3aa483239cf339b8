"""Sorts students into protected groups, pooling those that the disclosure rule leaves unnamed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from scorer.config.columns import Column
from scorer.disclosure import SMALLEST_GROUP, unnamed, unnamed_cells
from scorer.targets import Examples

MOST_GROUPS = 20
NOT_KNOWN, SMALL_GROUPS, HIDDEN = "(not known)", "(smaller groups)", "(hidden)"
# A protected number with no more values than this is a code, and each value is a group.
MOST_CODES = 6
NO_GROUP = -1


@dataclass(frozen=True)
class Grouping:
    attribute: str
    names: list[str]
    # Each student's position in `names`, or NO_GROUP.
    codes: np.ndarray
    # Whether some groups were too small to show.
    hides_some: bool


def groupings(examples: Examples) -> Iterator[Grouping]:
    """Each protected column, then each declared pair."""
    config = examples.config
    singles = {
        name: _of_column(examples, name) for name, column in config.columns.items() if column.protected
    }
    yield from singles.values()
    for first, second in dict.fromkeys(config.monitoring.pairs):
        yield _of_pair(singles[first], singles[second])


def _of_column(examples: Examples, name: str) -> Grouping:
    column, values = examples.config.columns[name], examples.values(name)
    if column.kind == "number":
        records = examples.records
        everybody = records.student_values if column.record == "students" else records.enrolment_values
        codes, names = _ranges(values.to_numpy(), everybody[name].to_numpy(), column)
    else:
        codes, names = _categories(values, column)
    names.append(NOT_KNOWN)
    codes = np.where(codes < 0, len(names) - 1, codes)

    sizes = np.bincount(codes, minlength=len(names))
    beyond_most = np.argsort(np.argsort(-sizes, kind="stable")) >= MOST_GROUPS
    # A few students change the largest group's figures least.
    pooled = unnamed(sizes, beyond_most, host=np.argmax)
    hosts = np.flatnonzero(pooled & (sizes >= SMALLEST_GROUP) & ~beyond_most)
    shown = np.union1d(np.flatnonzero((sizes > 0) & ~pooled), hosts)
    names = [names[code] + " and smaller groups" * (code in hosts) for code in shown]
    destination = np.full(len(sizes), NO_GROUP)
    destination[shown] = np.arange(len(shown))
    too_few = 0 < sizes[pooled].sum() < SMALLEST_GROUP
    if len(hosts):
        destination[pooled] = destination[hosts[0]]
    elif pooled.any() and not too_few:
        destination[pooled] = len(names)
        names.append(SMALL_GROUPS)
    return Grouping(name, names, destination[codes], bool(too_few or len(hosts)))


def _categories(values: pd.Series, column: Column) -> tuple[np.ndarray, list[str]]:
    """Spellings that differ only in case, and codes that share a label, are one group."""
    codes, spellings = pd.factorize(values)
    labels = {code.casefold(): label for code, label in column.labels.items()}
    named = [labels.get(spelling.casefold(), spelling) for spelling in spellings]
    names = {name.casefold(): name for name in sorted(named, reverse=True)}
    position = {folded: place for place, folded in enumerate(sorted(names))}
    groups = np.array([*(position[name.casefold()] for name in named), NO_GROUP])
    return groups[codes], [names[folded] for folded in position]


def _ranges(values: np.ndarray, everybody: np.ndarray, column: Column) -> tuple[np.ndarray, list[str]]:
    """The config's ranges, else the quartiles of all the records, so that every cohort is cut alike."""
    cuts = sorted(set(column.groups))
    if not cuts:
        known = everybody[~np.isnan(everybody)]
        if len(pd.unique(known)) <= MOST_CODES:
            codes, numbers = pd.factorize(values, sort=True)
            spelt = pd.Categorical.from_codes(codes, [str(number).removesuffix(".0") for number in numbers])
            return _categories(pd.Series(spelt), column)
        quartiles = np.quantile(known, [0.25, 0.5, 0.75], method="higher")
        above_least = np.maximum(quartiles, known[known > known.min()].min())
        cuts = sorted({float(f"{cut:.4g}") for cut in above_least})
    between = [f"{low:g} to under {high:g}" for low, high in pairwise(cuts)]
    names = [f"under {cuts[0]:g}", *between, f"{cuts[-1]:g} and over"]
    codes = np.searchsorted(np.array(cuts, dtype=values.dtype), values, side="right")
    return np.where(np.isnan(values), NO_GROUP, codes), names


def _of_pair(first: Grouping, second: Grouping) -> Grouping:
    attribute = f"{first.attribute} & {second.attribute}"
    if not first.names or not second.names:
        return Grouping(attribute, [], np.full(len(first.codes), NO_GROUP), len(first.codes) > 0)
    shape = len(first.names), len(second.names)
    cells = np.ravel_multi_index((first.codes, second.codes), shape)
    sizes = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    hidden = unnamed_cells(sizes)
    shown = (sizes > 0) & ~hidden
    names = [f"{first.names[row]} & {second.names[column]}" for row, column in np.argwhere(shown)]
    codes = np.where(shown.ravel(), np.cumsum(shown) - 1, NO_GROUP)[cells]
    return Grouping(attribute, names, codes, bool(hidden.any()))
