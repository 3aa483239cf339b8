"""Numbers and categories as the rows of a float matrix, by rules learnt from training examples."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from training.data import Dataset, common_levels

LARGEST_Z = 4.0
MOST_LEVELS = 128
# Quantiles alone would blur a long tail, or the step from an eighth term to a ninth. So a knot goes at each
# tail, or at each value of a column with no more than `MOST_STEPS`, where enough examples can teach it.
TAIL_SHARE, MOST_STEPS, FEWEST_PER_KNOT = 0.03, 30, 300


@dataclass(frozen=True)
class NumberCode:
    """A clipped z-score, a ramp from 0 to 1 across each quantile bin, and a flag if values were missing."""

    median: float
    centre: float
    spread: float
    knots: list[float]
    flags_missing: bool

    @classmethod
    def fit(cls, column: pd.Series, bins: int, robust: bool) -> Self:
        """The code for these values. `robust` scales by the median and the interquartile range."""
        values = np.sort(column.dropna().to_numpy())
        if len(values) == 0:
            return cls(0.0, 0.0, 1.0, [], False)
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
        # A few wild values, such as 999 for unknown, must not flatten the rest.
        tame = np.clip(values, *np.quantile(values, [0.002, 0.998]))
        centre, spread = (median, high - low) if robust and high > low else (tame.mean(), tame.std())
        knots = _knots(tame, bins)
        return cls(
            float(median),
            float(centre),
            float(spread) if np.ptp(tame) > 0 else 1.0,
            knots.tolist() if len(knots) > 2 else [],
            len(values) < len(column),
        )

    @property
    def width(self) -> int:
        """The number of rows that it writes."""
        return 1 + len(self.knots[1:]) + self.flags_missing

    def read(self, column: pd.Series) -> np.ndarray:
        """The values, as `write` takes them."""
        return column.to_numpy()

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, which is shaped (width, examples)."""
        missing = np.isnan(values)
        filled = np.where(missing, self.median, values)
        out[0] = ((filled - self.centre) / self.spread).clip(-LARGEST_Z, LARGEST_Z)
        if self.knots:
            knots = np.array(self.knots)[:, None]
            ramps = np.subtract(filled.clip(knots[0], knots[-1]), knots[:-1], out=out[1 : len(knots)])
            ramps /= np.diff(knots, axis=0).astype(np.float32)
            ramps.clip(0, 1, out=ramps)
        if self.flags_missing:
            out[-1] = missing


def _knots(values: np.ndarray, bins: int) -> np.ndarray:
    """Where one ramp ends and the next begins. `values` are in rising order."""
    knots = np.quantile(values, np.linspace(0, 1, bins + 1), method="nearest")
    if bins > 1:
        distinct, counts = np.unique(values, return_counts=True)
        if len(distinct) <= MOST_STEPS:
            knots = np.append(knots, distinct[counts >= FEWEST_PER_KNOT])
        elif (tail := int(TAIL_SHARE * len(values))) >= FEWEST_PER_KNOT:
            knots = np.append(knots, values[[tail, -1 - tail]])
    return np.unique(knots)


@dataclass(frozen=True)
class CategoryCode:
    """One flag per common level. A rare or unseen level raises none."""

    # None stands for a missing value.
    levels: list[str | None]

    @classmethod
    def fit(cls, column: pd.Series, students: np.ndarray) -> Self:
        """The code for this column's most common levels. `students` says whose each value is."""
        levels = common_levels(column, students)
        return cls([level for place, level in enumerate(levels) if place < MOST_LEVELS or level is None])

    @property
    def width(self) -> int:
        """The number of rows that it writes."""
        return len(self.levels)

    def read(self, column: pd.Series) -> np.ndarray:
        """Each value's position among the levels. A rare one comes after them all."""
        position = {level: index for index, level in enumerate(self.levels)}
        # The code of a missing value is -1, which picks the last entry.
        lookup = [position.get(level, self.width) for level in [*column.cat.categories.tolist(), None]]
        return np.array(lookup, dtype=np.int16)[column.cat.codes.to_numpy()]

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, which is shaped (width, examples)."""
        out[:] = values == np.arange(self.width, dtype=np.int16)[:, None]


@dataclass(frozen=True)
class Encoder:
    """A code for each feature, in the order of the matrix's rows."""

    codes: dict[str, NumberCode | CategoryCode]

    @classmethod
    def fit(cls, examples: Dataset, bins: int, robust: bool = False) -> Self:
        """Learn each code from the examples, with up to `bins` ramps for a number."""
        frame, students = examples.frame, pd.factorize(examples.students)[0]
        return cls(
            {
                feature.name: NumberCode.fit(frame[feature.name], bins, robust)
                if feature.kind == "number"
                else CategoryCode.fit(frame[feature.name], students)
                for feature in examples.features
            }
        )

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each feature's rows of the matrix."""
        edges = pairwise(accumulate((code.width for code in self.codes.values()), initial=0))
        return {name: slice(*edge) for name, edge in zip(self.codes, edges, strict=True)}

    @property
    def width(self) -> int:
        """The number of rows of the matrix."""
        return sum(code.width for code in self.codes.values())

    def read(self, frame: pd.DataFrame) -> list[np.ndarray]:
        """One compact array per feature, for `expand`."""
        return [code.read(frame[name]) for name, code in self.codes.items()]

    def expand(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """The matrix, shaped (width, examples)."""
        matrix = np.empty((self.width, len(columns[0])), dtype=np.float32)
        for (name, code), values in zip(self.codes.items(), columns, strict=True):
            code.write(values, matrix[self.spans[name]])
        return matrix

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        """The frame's matrix, shaped (width, examples)."""
        return self.expand(self.read(frame))

    def to_settings(self) -> dict[str, Any]:
        """The codes as values that JSON can hold."""
        return {name: asdict(code) for name, code in self.codes.items()}

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        """The encoder that `to_settings` described."""
        return cls(
            {
                name: (CategoryCode if "levels" in code else NumberCode)(**code)
                for name, code in settings.items()
            }
        )
