"""Boosted trees whose predictions smooth a member's targets where examples are few. Scoring needs none."""

from dataclasses import dataclass

import numpy as np

from training.families.branchnet.settings import TeacherSettings


@dataclass(frozen=True)
class Lesson:
    """One member's training rows, with the features that it may use."""

    values: np.ndarray  # (rows, features); a category is its level's position
    categorical: list[int]
    labels: np.ndarray
    classes: int
    seed: int
    # Whether to split at random thresholds. Doing so for every other member makes the members differ more.
    random_splits: bool
    settings: TeacherSettings


def teach(lesson: Lesson) -> np.ndarray:
    """The teacher's probabilities for the lesson's rows."""
    import lightgbm

    settings = lesson.settings
    two_classes = lesson.classes == 2
    parameters = {
        "objective": "binary" if two_classes else "multiclass",
        "num_class": 1 if two_classes else lesson.classes,
        "learning_rate": settings.rate,
        "num_leaves": settings.leaves,
        "min_data_in_leaf": settings.leaf_rows,
        # A tree needs a few features at once to find an interaction.
        "feature_fraction": float(np.clip(3 / lesson.values.shape[1], 0.4, 1)),
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "lambda_l2": 1,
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
        parameters |= {"extra_trees": True, "learning_rate": 2 * settings.rate}
        parameters |= {"max_cat_to_onehot": 64, "min_data_per_group": 20}
    rows = lightgbm.Dataset(lesson.values, lesson.labels, categorical_feature=lesson.categorical)
    trees = lightgbm.train(parameters, rows, num_boost_round=settings.trees, keep_training_booster=True)
    found = []

    def keep(predicted: np.ndarray, _: lightgbm.Dataset) -> tuple[str, float, bool]:
        found.append(predicted.astype(np.float32))
        return "unused", 0.0, True

    # The booster already holds its predictions for these rows, and hands them only to a metric.
    trees.eval_train(keep)
    return np.column_stack([1 - found[0], found[0]]) if two_classes else found[0]
