"""SMVMED's solver, against a generic optimiser of the dual that the method is defined by."""

import numpy as np
import pytest
from scipy.optimize import minimize

from training.families.multiview.smvmed import fit_views, solve_view

PENALTY = 2.0


@pytest.fixture
def problem():
    random = np.random.default_rng(0)
    signs = np.where(np.arange(30) < 11, 1.0, -1.0)
    clear, blurred = (random.normal(size=(30, 3)) + shift * signs[:, None] for shift in (0.8, 0.2))
    return (clear, blurred), signs


def by_generic_optimiser(view, signs, rates):
    def negated(multipliers):
        weights = (multipliers * signs) @ view
        return weights @ weights / 2 - (multipliers + np.log(1 - multipliers / rates)).sum()

    found = minimize(
        negated,
        np.zeros(len(signs)),
        method="SLSQP",
        bounds=[(0, rate - 1e-6) for rate in rates],
        constraints={"type": "eq", "fun": lambda multipliers: multipliers @ signs},
        options={"ftol": 1e-12, "maxiter": 500},
    )
    assert found.success
    return found.x, -found.fun


def test_one_view_matches_a_generic_optimiser(problem):
    (view, _), signs = problem
    rates = np.linspace(1.5, 6, len(signs))
    multipliers, objective = by_generic_optimiser(view, signs, rates)
    solution = solve_view(view, signs, rates)
    assert solution.objective == pytest.approx(objective, abs=1e-6)
    np.testing.assert_allclose(solution.multipliers, multipliers, atol=1e-3)
    np.testing.assert_allclose(solution.weights, (multipliers * signs) @ view, atol=1e-3)
    # Where a multiplier is positive, the margin equals its posterior mean. That fixes the bias.
    bound = multipliers > 0.01
    margins = signs * (view @ solution.weights + solution.bias)
    np.testing.assert_allclose(margins[bound], (1 - 1 / (rates - multipliers))[bound], atol=1e-2)


def test_the_alternation_matches_one_by_a_generic_optimiser(problem):
    views, signs = problem
    consistency, posterior_rates = 0.4, np.full(len(signs), PENALTY)
    for _ in range(6):
        expected = []
        for view in views:
            rates = (1 - consistency) * PENALTY + consistency * posterior_rates
            multipliers, _ = by_generic_optimiser(view, signs, rates)
            posterior_rates = rates - multipliers
            expected.append((multipliers * signs) @ view)
    solutions = fit_views(views, signs, PENALTY, consistency)
    np.testing.assert_allclose([solution.weights for solution in solutions], expected, atol=5e-3)


def test_only_consistency_ties_the_views(problem):
    views, signs = problem
    alone = solve_view(views[0], signs, np.full(len(signs), PENALTY)).weights
    np.testing.assert_allclose(fit_views(views, signs, PENALTY, 0.0)[0].weights, alone)
    assert np.abs(fit_views(views, signs, PENALTY, 0.5)[0].weights - alone).max() > 0.02


def test_a_view_that_says_nothing_leans_to_the_larger_class(problem):
    _, signs = problem
    solution = solve_view(np.zeros((30, 2)), signs, np.full(30, PENALTY))
    assert solution.bias < 0
    assert not solution.weights.any()
