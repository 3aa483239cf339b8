"""A sense of direction: if raising a column clearly lowers most risks, it should raise nobody's.

Training compares examples with copies of themselves in which one column is raised. Once a member has learnt
which way each column leans, a copy whose risk moves the other way is penalised. A column that tells much by
itself leans the way that it does alone, even where a column like it carries most of its effect.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from training.data import Dataset, Feature
from training.families.branchnet.inputs import Inputs

FEWEST_PAIRS, MOST_PAIRS = 4_000, 30_000
# A column's direction is clear if the moves one way, less those the other way, are this share of all.
CLEAR_SHARE = 0.6
FEWEST_JUDGED = 20
# By itself, a column tells much if the risk falls or rises over its thirds, and they differ by these odds.
TELLING_ODDS = 1.35
# The largest rise of a column, in standard deviations.
LARGEST_RISE = 1.5


@dataclass(frozen=True)
class Pairs:
    """Examples, each beside a copy in which one source column is raised. They are in random order."""

    rows: np.ndarray
    # A number for the column that was raised.
    sources: np.ndarray
    raised: np.ndarray  # (pairs, inputs)
    # For each of those numbers, 1 or -1 where the column by itself plainly raises or lowers the risk.
    leanings: np.ndarray

    @classmethod
    def draw(cls, dataset: Dataset, columns: dict[str, np.ndarray], inputs: Inputs) -> Self:
        """`columns` holds each feature's values, as the encoder reads them."""
        generator, groups = np.random.default_rng(0), _moving_together(dataset.features)
        examples = len(dataset)
        count = int(np.clip(examples, FEWEST_PAIRS, MOST_PAIRS)) if groups else 0
        rows, sources = generator.integers(examples, size=count), generator.integers(len(groups), size=count)
        copies = {name: values[rows] for name, values in columns.items()}
        for source, group in enumerate(groups):
            chosen = sources == source
            values = pd.DataFrame({each.name: copies[each.name] for each in group})
            for name, raised in zip(values, _raise(values, group, chosen, generator).T, strict=True):
                copies[name][chosen] = raised
        leanings = np.array(
            [_leaning(columns[group[0].name], dataset.labels == 0) for group in groups] or [0]
        )
        return cls(rows, sources, inputs.encode(list(copies.values())), leanings)


def clear_directions(changes: np.ndarray, sources: np.ndarray, count: int) -> np.ndarray:
    """For each member and each of `count` sources, 1 or -1 if the risk clearly rises or falls, else 0.

    `changes` (members, pairs) is how far each pair's risk rose, and `sources` says what was raised.
    """
    of_source = sources[:, None] == np.arange(count)
    net, total = changes @ of_source, np.abs(changes) @ of_source
    return np.sign(net) * (np.abs(net) > CLEAR_SHARE * total) * (of_source.sum(axis=0) >= FEWEST_JUDGED)


def _leaning(values: np.ndarray, at_risk: np.ndarray) -> int:
    known = ~np.isnan(values)
    if known.sum() < 3 * FEWEST_JUDGED:
        return 0
    thirds = np.searchsorted(np.quantile(values[known], [1 / 3, 2 / 3]), values[known])
    hits, sizes = np.bincount(thirds, at_risk[known], 3), np.bincount(thirds, minlength=3)
    # A few made-up students at the usual rate keep chance from looking like a direction.
    rates = (hits + FEWEST_JUDGED * at_risk.mean()) / (sizes + FEWEST_JUDGED)
    steps = np.diff(np.log(rates / (1 - rates))[sizes > 0])
    steady = abs(steps.sum()) >= max(np.log(TELLING_ODDS), 0.7 * np.abs(steps).sum())
    return int(np.sign(steps.sum())) if steady else 0


def _moving_together(features: Sequence[Feature]) -> list[list[Feature]]:
    """For each numeric source: its latest value, its summaries, and the differences that subtract it."""
    groups: dict[str, list[Feature]] = {}
    for feature in features:
        if feature.kind == "number":
            groups.setdefault(feature.source, []).append(feature)
    for feature in features:
        if feature.minus in groups:
            groups[feature.minus].append(feature)
    return [[each for each in group if each.step in (None, group[0].step)] for group in groups.values()]


def _raise(
    values: pd.DataFrame, group: list[Feature], chosen: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    """The chosen rows with the first column raised, and the others moved along, all within their ranges.

    How far a summary follows depends on the student's history, so each gets a share at random.
    """
    low, high = values.quantile(0.002).to_numpy(), values.quantile(0.998).to_numpy()
    tame = values.clip(low, high)
    with np.errstate(all="ignore"):
        signs, spreads = np.sign(tame.corr().iloc[0].fillna(0).to_numpy()), tame.std().fillna(0).to_numpy()
    # A difference moves in the column's own units, and the other way where it subtracts the column.
    sides = np.array([(-1 if each.minus == group[0].source else 1) * bool(each.minus) for each in group])
    along = np.where(sides != 0, sides * spreads[0], signs * spreads)
    before = tame.to_numpy()[chosen]
    shares = generator.uniform(-0.5, 1.5, before.shape).clip(0)
    shares[:, 0] = 1
    rises = generator.uniform(0, LARGEST_RISE, (len(before), 1))
    return values.to_numpy()[chosen] + (before + rises * shares * along).clip(low, high) - before
