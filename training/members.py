"""Where the recipe's parts meet any family: what each member learns from, and how much it counts."""

from functools import partial

import numpy as np

from training.data import Dataset
from training.family import Job, Member
from training.recipe import Recipe


def plan_members(job: Job, folds: np.ndarray) -> tuple[Member, ...]:
    """One member per fold, with selection and augmentation fitted on its training rows alone."""
    count = int(folds.max()) + 1
    seeds = np.random.SeedSequence(abs(job.recipe.seed)).generate_state(count) >> 2
    members = [
        Member(int(seed), np.flatnonzero(folds != fold), np.flatnonzero(folds == fold), job.dataset.features)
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


def weigh_members(
    recipe: Recipe, labels: np.ndarray, probabilities: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Each member's share of the pooled scores, given the out-of-fold probabilities."""
    if recipe.ensemble == "weighted":
        from training.parts.ensemble import member_weights

        return member_weights(labels, probabilities, folds)
    count = int(folds.max()) + 1
    return np.full(count, 1 / count)
