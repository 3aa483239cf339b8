"""Boosted trees whose predictions become a member's soft targets. Scoring does not need them."""

from dataclasses import dataclass

import lightgbm
import numpy as np

from training.families.branchnet.settings import Settings


@dataclass(frozen=True)
class Lesson:
    """One member's training rows, with the features that it may use."""

    values: np.ndarray  # (rows, features); a category is its level's position
    categorical: list[int]
    labels: np.ndarray
    classes: int
    seed: int
    random_splits: bool
    settings: Settings


def teach(lesson: Lesson) -> np.ndarray:
    """The teacher's probabilities for the lesson's rows."""
    settings = lesson.settings
    two_classes = lesson.classes == 2
    parameters = {
        "objective": "binary" if two_classes else "multiclass",
        "num_class": 1 if two_classes else lesson.classes,
        "learning_rate": settings.tree_rate,
        "num_leaves": settings.leaves,
        "min_data_in_leaf": settings.leaf_rows,
        # A tree needs a few features at once to find an interaction.
        "feature_fraction": float(np.clip(3 / lesson.values.shape[1], 0.4, 1)),
        "bagging_fraction": settings.tree_sample,
        "bagging_freq": 1,
        "lambda_l2": settings.leaf_l2,
        "max_bin": 63,
        "seed": lesson.seed,
        # One thread gives the same trees on every machine. Members are taught side by side instead.
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    if lesson.random_splits:
        # Each such tree learns less, so it takes a longer step.
        parameters |= {"extra_trees": True, "learning_rate": 2 * settings.tree_rate}
        parameters |= {"max_cat_to_onehot": 64, "min_data_per_group": 20}
    rows = lightgbm.Dataset(lesson.values, lesson.labels, categorical_feature=lesson.categorical)
    trees = lightgbm.train(parameters, rows, num_boost_round=settings.trees)
    predicted = np.asarray(trees.predict(lesson.values, num_threads=1), dtype=np.float32)
    return np.column_stack([1 - predicted, predicted]) if two_classes else predicted
