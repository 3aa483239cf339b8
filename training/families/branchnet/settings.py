"""The one set of defaults, scaled by the number of examples."""

from dataclasses import dataclass

import numpy as np

FEW_ROWS, MANY_ROWS = 4_000, 150_000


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
    input_l1: float
    pair_l1: float
    # How slowly the kept weights follow the trained ones.
    averaging: float
    # The teacher's share of each target.
    soft_share: float
    trees: int
    tree_rate: float
    leaves: int
    leaf_rows: int


def settings_for(rows: int) -> Settings:
    size = float(np.clip(np.log(rows / FEW_ROWS) / np.log(MANY_ROWS / FEW_ROWS), 0, 1))

    def between(few: float, many: float) -> float:
        return few * (many / few) ** size

    members = 8 if size < 0.5 else 4
    return Settings(
        members=members,
        crew_size=8 if size < 0.5 else 2,
        bins=round(between(6, 16)),
        hidden=8 * round(between(4, 8)),
        vector=4 * round(between(2, 4)),
        batch=min(64 * round(between(4, 8)), max(rows // 4, 16)),
        epochs=round(between(40, 8)),
        patience=round(between(6, 2)),
        learning_rate=between(6e-3, 3e-3),
        weight_decay=0.01,
        input_l1=between(1e-4, 2e-6),
        pair_l1=between(1e-4, 2e-6),
        averaging=1 - between(0.03, 0.004) if rows > 1000 else 0.9,
        soft_share=between(0.9, 0.5),
        trees=round(between(150, 150) * min(1, rows / 3000) ** 0.5),
        tree_rate=between(0.06, 0.08),
        leaves=round(between(12, 24)) if rows > 1000 else 6,
        leaf_rows=round(between(20, 100)) if rows > 1000 else 10,
    )
