"""The one set of defaults, scaled by the amount of data."""

from dataclasses import dataclass

import numpy as np

# A setting is given at these numbers of cases, and runs geometrically between them.
SIZES = (400, 3_500, 30_000, 150_000)
# The teacher's share of each target falls to nothing between these numbers of cases.
TEACHER_FADES = (5_000, 25_000)
# From this many examples, training in two groups side by side saves more than it costs.
LARGE = 10_000
MEMBERS = 8


@dataclass(frozen=True)
class TeacherSettings:
    """The boosted trees that smooth the labels of a small college."""

    # The teacher's share of each target.
    share: float
    trees: int
    rate: float
    leaves: int
    leaf_rows: int


@dataclass(frozen=True)
class Settings:
    """The size of the network, and how it is trained."""

    # Members that train as one batched network, and stop at the same epoch.
    members_per_group: int
    bins: int
    # Adam moves every weight at one pace, so an input's scale sets how readily it is used. With examples
    # enough, a category's flags deserve more, and a z-score says little that its ramps do not.
    flag_scale: float
    z_scale: float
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
    # The weight of the penalty on a risk that moves against a column's clear direction.
    direction_penalty: float
    # A batch has one raised copy, for that penalty, to so many examples.
    rows_per_pair: int
    teacher: TeacherSettings | None


def settings_for(rows: int, snapshots: float = 1.0) -> Settings:
    """The settings for so many examples, which hold `snapshots` of each student's term on average.

    Snapshots of one term share its outcome, so they count as one case.
    """

    def scaled(*values: float) -> float:
        return float(np.exp(np.interp(np.log(rows / snapshots), np.log(SIZES), np.log(values))))

    teacher = TeacherSettings(
        share=float(np.interp(np.log(rows / snapshots), np.log(TEACHER_FADES), (0.9, 0))),
        trees=round(scaled(50, 75, 75, 75)),
        rate=scaled(0.2, 0.12, 0.12, 0.12),
        leaves=round(scaled(6, 12, 18, 18)),
        leaf_rows=min(round(scaled(10, 20, 50, 50) * snapshots), rows // 12),
    )
    return Settings(
        members_per_group=MEMBERS // 2 if rows >= LARGE else MEMBERS,
        bins=round(scaled(12, 8, 6, 6)),
        flag_scale=scaled(1, 1.7, 2, 2),
        z_scale=scaled(1, 0.4, 0.3, 0.3),
        hidden=8 * round(scaled(4, 3, 3, 3)),
        vector=round(scaled(4, 4, 6, 8)),
        batch=min(round(scaled(96, 256, 256, 768) * snapshots**0.5), rows // 4),
        epochs=round(scaled(30, 24, 9, 4) / snapshots**0.5),
        patience=6,
        learning_rate=scaled(1.5e-2, 8e-3, 5e-3, 9e-3),
        weight_decay=scaled(0.01, 0.01, 0.2, 0.2),
        l1=scaled(1e-3, 1e-4, 1e-5, 1e-6),
        averaging=1 - scaled(0.1, 0.04, 0.02, 0.015),
        direction_penalty=scaled(2, 2, 12, 12),
        rows_per_pair=round(scaled(8, 8, 8, 16)),
        teacher=teacher if teacher.share > 0 else None,
    )
