"""The interface of a model family: fit, predict, contributions, save, load."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd

from training.contributions import Attribution, Reference, attribute
from training.data import Dataset, Feature, concatenate
from training.recipe import Recipe

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Curve:
    """One member's log-loss after each epoch."""

    train: list[float]
    validation: list[float]


@dataclass(frozen=True)
class Stored:
    """A fitted thing as plain data: numeric arrays, and settings that JSON can hold."""

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Member:
    """What one member of the ensemble may learn from. The recipe's parts are already applied."""

    seed: int
    # Positions in the job's dataset. The held-out rows are the member's own fold.
    train: np.ndarray
    held_out: np.ndarray
    # The features that selection kept, and the rows that augmentation made, from `train` alone.
    features: tuple[Feature, ...]
    synthetic: Dataset | None = None


@dataclass(frozen=True)
class Job:
    """A request to fit one member per fold.

    The dataset holds only numbers and categories, and every part of the recipe is set. Each member's rows
    hold both at-risk and other examples, but may lack another class. Its fold may hold only one class.
    """

    dataset: Dataset
    members: tuple[Member, ...]
    recipe: Recipe
    progress: Callable[[float], None]
    executor: Executor | None = None

    def split(self, member: Member) -> tuple[Dataset, Dataset]:
        """The member's training examples, synthetic ones last, and its held-out examples."""
        train = self.dataset.take(member.train)
        if member.synthetic is not None:
            train = concatenate(train, member.synthetic)
        held_out = self.dataset.take(member.held_out)
        return replace(train, features=member.features), replace(held_out, features=member.features)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Results in order, from the executor if there is one. Pass a module-level function."""
        return (self.executor.map if self.executor else map)(function, items)


class Family(ABC):
    """A fitted ensemble of one kind of model, with one member per fold."""

    # How many earlier terms the family wants as features with a `step`.
    steps: ClassVar[int] = 0
    # Whether the stored model contains students' rows, as support vectors do.
    holds_rows: ClassVar[bool] = False
    # The parts that the family's paper uses, by the recipe's field names.
    parts: ClassVar[Mapping[str, str]] = {}

    # Set by `fit` where the family trains in epochs. The wrapper stores them.
    curves: Sequence[Curve] = ()

    @classmethod
    def fold_count(cls, rows: int) -> int:
        """How many members to fit on this many examples."""
        return 5

    @classmethod
    @abstractmethod
    def fit(cls, job: Job) -> Self:
        """Fit every member. The same job must give the same model."""

    @abstractmethod
    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """Each member's scores (see `training.scores`), shaped (members, rows, classes)."""

    def contributions(self, frame: pd.DataFrame, reference: Reference, sources: Sequence[str]) -> Attribution:
        """Split the pooled log-odds among the branches. Override this only with a closed form."""
        return attribute(self.predict, frame, reference, sources)

    @abstractmethod
    def save(self) -> Stored:
        """Everything that `load` needs."""

    @classmethod
    @abstractmethod
    def load(cls, stored: Stored) -> Self:
        """The family that `save` stored."""
