"""Feature selection by correlation and by boosted-tree importance."""

import lightgbm
import numpy as np
import pandas as pd
from scipy.stats.contingency import association, crosstab

from training.data import Dataset, Feature
from training.encoding import CategoryCode
from training.folds import sample

LARGEST_CORRELATION = 0.65
IMPORTANCE_KEPT = 0.99
MOST_ROWS = 20_000
TREES = 60


def select(train: Dataset, method: str, seed: int) -> tuple[Feature, ...]:
    """The features worth keeping, in their own order. There is always at least one."""
    train = sample(train, MOST_ROWS, seed)
    table = _as_numbers(train)
    importance = _importance(table, train, list(train.features), seed)
    kept = sorted(train.features, key=lambda feature: -importance[feature])
    if method in ("correlation", "both"):
        kept = _without_repeats(table, kept)
    if method == "both":
        # A survivor inherits the importance of the features that it stands for.
        importance = _importance(table, train, kept, seed)
        kept.sort(key=lambda feature: -importance[feature])
    if method in ("importance", "both") and any(importance.values()):
        running = np.cumsum([importance[feature] for feature in kept])
        kept = kept[: np.searchsorted(running, IMPORTANCE_KEPT * running[-1]) + 1]
    return tuple(feature for feature in train.features if feature in kept)


def _as_numbers(train: Dataset) -> pd.DataFrame:
    """Categories become codes, with the rare ones pooled so that an id-like column matches nothing."""
    table = train.frame[[feature.name for feature in train.features]]
    for feature in train.features:
        if feature.kind == "category":
            column = table[feature.name]
            table[feature.name] = CategoryCode.fit(column, train.students).read(column)
    return table


def _importance(
    table: pd.DataFrame, train: Dataset, features: list[Feature], seed: int
) -> dict[Feature, float]:
    """The loss that each feature's splits remove."""
    settings = {
        "objective": "multiclass",
        "num_class": len(train.classes),
        "num_leaves": 8,
        "min_data_in_leaf": 10,
        "min_data_per_group": 10,
        "seed": seed,
        "num_threads": 1,
        "verbose": -1,
    }
    rows = lightgbm.Dataset(
        table[[feature.name for feature in features]].to_numpy(dtype=np.float64),
        train.labels,
        categorical_feature=[index for index, feature in enumerate(features) if feature.kind == "category"],
    )
    gains = lightgbm.train(settings, rows, TREES).feature_importance("gain")
    return dict(zip(features, gains.tolist(), strict=True))


def _without_repeats(table: pd.DataFrame, ranked: list[Feature]) -> list[Feature]:
    """Drop each feature that is constant, or that moves with a better one of its kind."""
    correlation = table[[feature.name for feature in ranked if feature.kind == "number"]].corr().abs()

    def strength(first: Feature, second: Feature) -> float:
        if first.kind == "number":
            return correlation.at[first.name, second.name]
        return association(crosstab(table[first.name], table[second.name]).count, method="cramer")

    kept: list[Feature] = []
    for feature in ranked:
        alike = (better for better in kept if better.kind == feature.kind)
        if table[feature.name].nunique(dropna=False) > 1 and not any(
            strength(feature, better) > LARGEST_CORRELATION for better in alike
        ):
            kept.append(feature)
    return kept or ranked[:1]
