"""Where the recipe's parts meet any family: what each member learns from, and how much it counts."""

from functools import partial

import numpy as np

from training.data import Dataset
from training.family import Job, Member
from training.folds import student_hashes
from training.metrics import row_log_loss
from training.recipe import Recipe
from training.scores import pool, to_probabilities

STUDENTS_PER_VALIDATION_STUDENT = 8
# The precision of a normal prior on the log of each weight, so that a few examples silence no member.
PULL_TO_EQUAL = 1.0


def plan_members(job: Job, folds: np.ndarray) -> tuple[Member, ...]:
    """One member per fold, with selection and augmentation fitted on its training rows alone."""
    count = int(folds.max()) + 1
    seeds = np.random.SeedSequence(abs(job.recipe.seed)).generate_state(count) >> 2
    free, features = ~validation_rows(job.recipe, job.dataset, folds), job.dataset.features
    members = [
        Member(int(seed), np.flatnonzero(free & (folds != fold)), np.flatnonzero(folds == fold), features)
        for fold, seed in enumerate(seeds)
    ]
    if job.recipe.selection == job.recipe.augmentation == "none":
        return tuple(members)
    planned = []
    for member in job.map(partial(_apply_parts, job.recipe, job.dataset), members):
        planned.append(member)
        job.progress(len(planned) / count)
    return tuple(planned)


def _apply_parts(recipe: Recipe, dataset: Dataset, member: Member) -> Member:
    train = dataset.take(member.train)
    features, synthetic = dataset.features, None
    if recipe.selection and recipe.selection != "none":
        from training.parts.selection import select

        features = select(train, recipe.selection, member.seed)
    if recipe.augmentation and recipe.augmentation != "none":
        from training.parts.augmentation import augment

        synthetic = augment(train, recipe.augmentation, member.seed)
    return Member(member.seed, member.train, member.held_out, features, synthetic)


def validation_rows(recipe: Recipe, dataset: Dataset, folds: np.ndarray) -> np.ndarray:
    """A mask of the examples that no member trains on, so that a weighted ensemble can be fitted to them.

    It marks none for a plain mean, or if a member would be left with only one side to learn from.
    """
    if recipe.ensemble != "weighted":
        return np.zeros(len(dataset), dtype=bool)
    # The low bits of the hash decide the fold.
    chosen = (student_hashes(dataset.students) >> 16) % STUDENTS_PER_VALIDATION_STUDENT == 0
    sides = (np.unique(dataset.labels[~chosen & (folds != fold)] == 0) for fold in np.unique(folds))
    return chosen & all(len(found) == 2 for found in sides)


def member_weights(scores: np.ndarray, labels: np.ndarray, snapshots: float = 1.0) -> np.ndarray:
    """The members' shares of the pooled scores that give these examples the least log-loss.

    `scores` is shaped (members, rows, classes), with `snapshots` rows for each case.
    With no rows the shares are equal.
    """
    if len(labels) == 0:
        return np.full(len(scores), 1 / len(scores))
    from scipy.optimize import minimize
    from scipy.special import softmax

    def loss(logits: np.ndarray) -> float:
        total = row_log_loss(labels, to_probabilities(pool(scores, softmax(logits)))).sum()
        return float(total / snapshots + PULL_TO_EQUAL * logits @ logits / 2)

    return softmax(minimize(loss, np.zeros(len(scores))).x)
