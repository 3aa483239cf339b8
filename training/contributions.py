"""Branch contributions and source effects for any family, from its predictions alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np
import pandas as pd

from training.data import Dataset, Feature, Value, frame_of, stack_frames, typical_values
from training.scores import pool

Predict = Callable[[pd.DataFrame], np.ndarray]

MOST_BRANCHES_ENUMERATED = 6
SAMPLED_ORDERS = 8
BACKGROUND_ROWS = 4
ROWS_PER_PREDICTION = 8192


@dataclass(frozen=True)
class Reference:
    """What a student is compared with, frozen at training."""

    features: tuple[Feature, ...]
    branches: tuple[str, ...]
    # Each member's share of the pooled scores.
    weights: np.ndarray
    typical: dict[str, Value]
    # The typical values of a few equal groups of examples, from low risk to high. None is a student's row.
    background: list[dict[str, Value]]

    @classmethod
    def of(
        cls, examples: Dataset, branches: tuple[str, ...], weights: np.ndarray, log_odds: np.ndarray
    ) -> Self:
        """The reference of these training examples, given their log-odds."""
        groups = np.array_split(np.argsort(log_odds, kind="stable"), BACKGROUND_ROWS)
        background = [typical_values(examples.take(rows)) for rows in groups]
        return cls(examples.features, branches, weights, typical_values(examples), background)


@dataclass(frozen=True)
class Attribution:
    """Uncalibrated pooled scores, whose log-odds are the baseline plus the row's contributions."""

    scores: np.ndarray  # (rows, classes)
    baseline: float
    contributions: np.ndarray  # (rows, branches)
    effects: np.ndarray  # (rows, sources)


def attribute(
    predict: Predict, frame: pd.DataFrame, reference: Reference, sources: Sequence[str]
) -> Attribution:
    """Shapley values of the branches against the background, and each source's effect."""
    scores = pool(predict(frame), reference.weights)
    background = frame_of(reference.background, reference.features)
    baseline = float(pool(predict(background), reference.weights)[:, 0].mean())

    coalitions, shares = shapley_shares(len(reference.branches))
    branch_of = [reference.branches.index(feature.branch) for feature in reference.features]
    between = _mixed_log_odds(predict, frame, background, coalitions[1:-1][:, branch_of], reference)
    worth = [np.full(len(frame), baseline), *between, scores[:, 0]]
    contributions = pool(np.array(worth)[:, :, None], shares)

    effects = source_effects(predict, frame, reference, sources, scores[:, 0])
    return Attribution(scores, baseline, contributions, effects)


def source_effects(
    predict: Predict, frame: pd.DataFrame, reference: Reference, sources: Sequence[str], log_odds: np.ndarray
) -> np.ndarray:
    """How far the log-odds fall when each source's features are set to typical: (rows, sources)."""
    kept = np.array([[feature.source != source for feature in reference.features] for source in sources])
    typical = frame_of([reference.typical], reference.features)
    effects = np.zeros((len(frame), len(sources)))
    used = [position for position, row in enumerate(kept) if not row.all()]
    effects[:, used] = (log_odds - _mixed_log_odds(predict, frame, typical, kept[used], reference)).T
    return effects


def shapley_shares(players: int) -> tuple[np.ndarray, np.ndarray]:
    """Coalitions from empty to full, and the share of each one's worth that goes to each player.

    Both are (coalitions, players). Along any order of joining, the gains add up to the full worth less the
    empty one, so a sample of orders is as additive as all of them.
    """
    if players <= MOST_BRANCHES_ENUMERATED:
        orders = np.array(list(permutations(range(players))))
    else:
        generator = np.random.default_rng(0)
        orders = np.array([generator.permutation(players) for _ in range(SAMPLED_ORDERS // 2)])
        # An order and its reverse together are exact for every interaction of two players.
        orders = np.concatenate([orders, orders[:, ::-1]])
    turn = np.argsort(orders, axis=1)
    joined = turn[:, None, :] < np.arange(players + 1)[None, :, None]
    coalitions, index = np.unique(joined.reshape(-1, players), axis=0, return_inverse=True)
    index = index.reshape(len(orders), players + 1)
    shares = np.zeros(coalitions.shape)
    np.add.at(shares, (index[:, 1:], orders), 1 / len(orders))
    np.add.at(shares, (index[:, :-1], orders), -1 / len(orders))
    return coalitions, shares


def _mixed_log_odds(
    predict: Predict, frame: pd.DataFrame, stand_ins: pd.DataFrame, kept: np.ndarray, reference: Reference
) -> np.ndarray:
    """Mean log-odds (masks, rows) when the features outside each mask of `kept` come from a stand-in."""
    both = stack_frames(frame, stand_ins)
    shape = (len(kept), len(frame), len(stand_ins))
    log_odds = np.empty(np.prod(shape))
    for start in range(0, len(log_odds), ROWS_PER_PREDICTION):
        positions = np.arange(start, min(start + ROWS_PER_PREDICTION, len(log_odds)))
        mask, row, stand_in = np.unravel_index(positions, shape)
        mixed = {
            feature.name: both[feature.name].array.take(np.where(own[mask], row, len(frame) + stand_in))
            for feature, own in zip(reference.features, kept.T, strict=True)
        }
        log_odds[positions] = pool(predict(pd.DataFrame(mixed)), reference.weights)[:, 0]
    return log_odds.reshape(shape).mean(axis=2)
