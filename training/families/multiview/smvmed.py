"""SMVMED: maximum entropy discrimination in two views, whose margins are drawn towards each other.

The weights have a standard normal prior and the bias a flat one. Example t's margin g has the prior
exp(-c (1 - g)) on g <= 1. Mixing that with the other view's posterior gives the same form with another rate,
so each view in turn maximises

    J(m) = sum_t [m_t + log(1 - m_t / rate_t)] - |sum_t m_t y_t x_t|^2 / 2,   m >= 0,  sum_t m_t y_t = 0.

That has one multiplier per example. Its primal has one unknown per feature, so it is what we solve.
"""

from dataclasses import dataclass

import numpy as np

TOLERANCE = 1e-4
MOST_ROUNDS = 20
MOST_NEWTON_STEPS = 100


@dataclass(frozen=True)
class Solution:
    """One view's mean discriminant, with the multipliers and the value of J that go with it."""

    weights: np.ndarray
    bias: float
    multipliers: np.ndarray
    objective: float


def fit_views(
    views: tuple[np.ndarray, np.ndarray], signs: np.ndarray, penalty: float, consistency: float
) -> list[Solution]:
    """Solve the views in turn until neither objective moves. `signs` are the labels, as -1 and 1.

    `penalty` is the paper's c, and `consistency` its alpha: at 0 the views are independent.
    """
    other_rates = np.full(len(signs), penalty)
    before = np.full(2, np.inf)
    for _ in range(MOST_ROUNDS):
        solutions = []
        for view in views:
            rates = (1 - consistency) * penalty + consistency * other_rates
            solutions.append(solve_view(view, signs, rates))
            other_rates = rates - solutions[-1].multipliers
        objectives = np.array([solution.objective for solution in solutions])
        if np.allclose(before, objectives, rtol=TOLERANCE):
            break
        before = objectives
    return solutions


def solve_view(view: np.ndarray, signs: np.ndarray, rates: np.ndarray) -> Solution:
    """Maximise J, by Newton's method on the primal."""
    signed = signs[:, None] * np.column_stack([view, np.ones(len(view))])
    prior = np.append(np.ones(view.shape[1]), 0.0)

    def shortfalls(line: np.ndarray) -> np.ndarray:
        """How far each margin is below 1, in units of 1 / rate. Up to one unit costs nothing."""
        return np.maximum(rates * (1 - signed @ line), 1.0)

    def primal(line: np.ndarray) -> float:
        short = shortfalls(line)
        return prior @ line**2 / 2 + (short - 1 - np.log(short)).sum()

    line = np.zeros(len(prior))
    for _ in range(MOST_NEWTON_STEPS):
        short, value = shortfalls(line), primal(line)
        gradient = prior * line - (rates - rates / short) @ signed
        curvature = np.where(short > 1, (rates / short) ** 2, 0.0)
        # The small ridge matters only if no example is short, when nothing else fixes the bias.
        step = np.linalg.solve(np.diag(prior + 1e-9) + (signed.T * curvature) @ signed, gradient)
        if gradient @ step <= 1e-12 * (1 + value):
            break
        while primal(line - step) > value - gradient @ step / 4:
            step /= 2
        line -= step
    return Solution(line[:-1], float(line[-1]), rates - rates / shortfalls(line), float(primal(line)))
