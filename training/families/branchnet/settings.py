"""The one set of defaults, scaled by the number of examples."""

from dataclasses import dataclass

import numpy as np

# A setting is given at these numbers of examples, and runs geometrically between them.
SIZES = (400, 3_500, 150_000)
LARGE = 25_000


@dataclass(frozen=True)
class Settings:
    members: int
    # Members that train as one batched network, and stop at the same epoch.
    crew_size: int
    bins: int
    hidden: int
    vector: int
    batch: int
    epochs: int
    patience: int
    learning_rate: float
    weight_decay: float
    # On the weights of the inputs and of the pairs.
    l1: float
    # How slowly the kept weights follow the trained ones.
    averaging: float
    # The teacher's share of each target.
    soft_share: float
    trees: int
    tree_rate: float
    tree_sample: float
    leaves: int
    leaf_rows: int
    leaf_l2: float
    # Whether every other member's teacher splits at random thresholds, which makes the members differ more.
    varied_trees: bool


def settings_for(rows: int) -> Settings:
    def scaled(*values: float) -> float:
        return float(np.exp(np.interp(np.log(rows), np.log(SIZES), np.log(values))))

    large = rows >= LARGE
    return Settings(
        members=4 if large else 8,
        crew_size=2 if large else 8,
        bins=round(scaled(12, 8, 8)),
        hidden=8 * round(scaled(4, 4, 6)),
        vector=8,
        batch=min(round(scaled(96, 256, 512)), rows // 4),
        epochs=round(scaled(30, 30, 6)),
        patience=6,
        learning_rate=scaled(1.5e-2, 8e-3, 5e-3),
        weight_decay=scaled(0.01, 0.01, 0.3),
        l1=scaled(1e-3, 1e-4, 2e-6),
        averaging=1 - scaled(0.1, 0.03, 0.01),
        soft_share=scaled(0.9, 0.9, 0.3),
        trees=round(scaled(100, 150, 90)),
        tree_rate=scaled(0.1, 0.06, 0.14),
        tree_sample=scaled(0.8, 0.8, 0.5),
        leaves=round(scaled(6, 12, 24)),
        leaf_rows=min(round(scaled(10, 20, 100)), rows // 12),
        leaf_l2=scaled(1, 1, 10),
        varied_trees=not large,
    )
