"""Tuna swarm optimisation: a search of the unit cube by spiral and parabolic foraging."""

from collections.abc import Callable

import numpy as np

# How strongly a tuna follows the leader at the start, rather than the tuna ahead of it.
FOLLOWING = 0.7
RESTART_CHANCE = 0.05


def minimise(
    cost: Callable[[np.ndarray], float],
    dimensions: int,
    tuna: int,
    rounds: int,
    generator: np.random.Generator,
) -> np.ndarray:
    """The cheapest position found, after `tuna * rounds` calls of `cost`. A tuna moves only if it gains."""
    school = generator.random((tuna, dimensions))
    costs = np.array([cost(position) for position in school])
    for finished in range(1, rounds):
        for index, own in enumerate(school):
            best = school[costs.argmin()]
            if generator.random() < RESTART_CHANCE:
                moved = generator.random(dimensions)
            elif generator.random() < 0.5:
                moved = _spiral(own, school[max(index - 1, 0)], best, finished / rounds, generator)
            else:
                moved = _parabola(own, best, finished / rounds, generator)
            moved = moved.clip(0, 1)
            if (found := cost(moved)) < costs[index]:
                school[index], costs[index] = moved, found
    return school[costs.argmin()]


def _spiral(
    own: np.ndarray, ahead: np.ndarray, best: np.ndarray, elapsed: float, generator: np.random.Generator
) -> np.ndarray:
    """Circle a random point early on and the best one later, while trailing the tuna ahead."""
    centre = best if generator.random() < elapsed else generator.random(len(own))
    turn = generator.random()
    radius = np.exp(turn * np.exp(3 * np.cos(np.pi * (1 - elapsed)))) * np.cos(2 * np.pi * turn)
    pull = FOLLOWING + (1 - FOLLOWING) * elapsed
    return pull * (centre + radius * np.abs(centre - own)) + (1 - pull) * ahead


def _parabola(
    own: np.ndarray, best: np.ndarray, elapsed: float, generator: np.random.Generator
) -> np.ndarray:
    """Close on the best point, or search around oneself, in a narrowing arc."""
    arc = generator.choice([-1, 1]) * (1 - elapsed) ** (2 * elapsed)
    if generator.random() < 0.5:
        return best + (generator.random(len(own)) + arc) * (best - own)
    return 0.5 + arc * (own - 0.5)
