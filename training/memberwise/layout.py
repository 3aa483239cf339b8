"""A member's input matrix, and which of its columns belong to each feature, branch and term."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from training.data import Dataset, Feature, branches_of
from training.encoding import CategoryCode, Encoder, NumberCode


@dataclass(frozen=True)
class Layout:
    """Scaled numbers and one-hot categories. The last column is always zero, and stands for "not there"."""

    features: tuple[Feature, ...]
    encoder: Encoder
    classes: int

    @classmethod
    def fit(cls, train: Dataset, robust: bool) -> Self:
        """Learn the codes from a member's training examples."""
        codes = dict(Encoder.fit(train, bins=1, robust=robust).codes)
        # A value must look the same in every term, because the terms share their weights.
        for by_step in _series(train.features):
            names = [feature.name for feature in by_step.values()]
            pooled = pd.concat([train.frame[name] for name in names], ignore_index=True)
            is_number = isinstance(codes[names[0]], NumberCode)
            students = np.tile(train.students, len(names))
            code = NumberCode.fit(pooled, 1, robust) if is_number else CategoryCode.fit(pooled, students)
            codes.update(dict.fromkeys(names, code))
        return cls(train.features, Encoder(codes), len(train.classes))

    @property
    def width(self) -> int:
        """The number of columns of the matrix."""
        return self.encoder.width + 1

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        """The matrix, shaped (rows, width)."""
        matrix = np.zeros((len(frame), self.width), dtype=np.float32)
        matrix[:, :-1] = self.encoder.encode(frame).T
        return matrix

    def columns(self, features: Iterable[Feature]) -> list[int]:
        """The positions of these features' columns."""
        positions = range(self.width)
        return [column for feature in features for column in positions[self.encoder.spans[feature.name]]]

    @property
    def branch_columns(self) -> list[list[int]]:
        """The positions of each branch's columns."""
        return [
            self.columns(feature for feature in self.features if feature.branch == branch)
            for branch in branches_of(self.features)
        ]

    @cached_property
    def term_columns(self) -> list[list[int]]:
        """Each term's columns, oldest first and in the same order of sources. Empty without history."""
        series = _series(self.features)
        oldest = max((step for by_step in series for step in by_step), default=0)
        terms: list[list[int]] = [[] for _ in range(oldest + 1)]
        for by_step in series:
            absent = [self.width - 1] * self.encoder.codes[next(iter(by_step.values())).name].width
            for step, columns in enumerate(terms):
                columns += self.columns([by_step[step]]) if step in by_step else absent
        return terms[::-1] if oldest and terms[0] else []

    def to_settings(self) -> dict[str, Any]:
        """The layout as values that JSON can hold."""
        features = [asdict(feature) for feature in self.features]
        return {"features": features, "encoder": self.encoder.to_settings(), "classes": self.classes}

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        """The layout that `to_settings` described."""
        features = tuple(Feature(**feature) for feature in settings["features"])
        return cls(features, Encoder.from_settings(settings["encoder"]), settings["classes"])


def _series(features: Iterable[Feature]) -> list[dict[int, Feature]]:
    """For each source that has a value per term, its feature at each step."""
    series: dict[tuple[str, str], dict[int, Feature]] = {}
    for feature in features:
        if feature.step is not None:
            series.setdefault((feature.source, feature.kind), {}).setdefault(feature.step, feature)
    return list(series.values())
