"""Families whose members are fitted one at a time, each with its own features and scaling."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import torch

from training.data import Dataset
from training.family import Curve, Family, Job, Member, Stored
from training.folds import sample, sample_rows
from training.memberwise.layout import Layout
from training.memberwise.training import Network, Rows, Schedule, seeded, train_network
from training.scores import from_logits
from training.threads import side_by_side

Arrays = dict[str, np.ndarray]
# From a layout's matrix to logits, shaped (rows, classes).
Predictor = Callable[[np.ndarray], np.ndarray]

MOST_TRAINING_ROWS = 100_000
MOST_HELD_OUT_ROWS = 5000
BLOCK_ROWS = 256
# The logit of a class that a member never saw.
UNSEEN_LOGIT = -20.0


class MemberwiseFamily(Family):
    """A member is only ever its layout and its arrays, so a loaded model is the fitted one."""

    # Few, because every member is run on each of the many rows that explain one student.
    folds: ClassVar[int] = 3

    def __init__(self, members: Sequence[tuple[Layout, Arrays]]) -> None:
        self._members = members
        self._predictors = [self.predictor(layout, arrays) for layout, arrays in members]

    @classmethod
    def fold_count(cls, rows: int) -> int:
        return cls.folds

    @classmethod
    @abstractmethod
    def learn(cls, layout: Layout, train: Rows, held_out: Rows) -> tuple[Arrays, Curve]:
        """Fit one member. Torch's random state is already seeded for it."""

    @classmethod
    @abstractmethod
    def predictor(cls, layout: Layout, arrays: Arrays) -> Predictor:
        """The member that `learn` returned, ready to predict."""

    @classmethod
    def fit(cls, job: Job) -> Self:
        # The callback and the executor cannot be sent to a worker.
        portable = replace(job, members=(), progress=_ignore, executor=None)
        members, curves = [], []
        for layout, arrays, curve in job.map(partial(_fit_member, cls, portable), job.members):
            members.append((layout, arrays))
            curves.append(curve)
            job.progress(len(members) / len(job.members))
        family = cls(members)
        family.curves = curves
        return family

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        matrices = [layout.encode(frame) for layout, _ in self._members]
        with seeded(0):
            pairs = list(zip(self._predictors, matrices, strict=True))
            return from_logits(np.array(list(side_by_side(lambda pair: in_blocks(*pair), pairs))))

    def save(self) -> Stored:
        arrays: Arrays = {}
        for position, (_, own) in enumerate(self._members):
            arrays |= nested(str(position), own)
        return Stored(arrays, {"layouts": [layout.to_settings() for layout, _ in self._members]})

    @classmethod
    def load(cls, stored: Stored) -> Self:
        return cls(
            [
                (Layout.from_settings(layout), under(str(position), stored.arrays))
                for position, layout in enumerate(stored.settings["layouts"])
            ]
        )


class NetworkFamily(MemberwiseFamily):
    """A family whose member is one network. A subclass names the network and its schedule."""

    # Builds an untrained network from a `Layout`.
    network: ClassVar[Callable[..., Network]]
    schedule: ClassVar[Schedule]

    @classmethod
    def learn(cls, layout: Layout, train: Rows, held_out: Rows) -> tuple[Arrays, Curve]:
        network, curve = train_network(partial(cls.network, layout), train, held_out, cls.schedule)
        return network.to_arrays(), curve

    @classmethod
    def predictor(cls, layout: Layout, arrays: Arrays) -> Predictor:
        # Building a network draws random weights, which must not disturb a member that is training.
        with seeded(0):
            network = cls.network(layout)
        network.load_arrays(arrays)
        return network.logits


def nested(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The arrays with this prefix on their names."""
    return {f"{prefix}.{name}": values for name, values in arrays.items()}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The arrays that were `nested` under this prefix."""
    start = f"{prefix}."
    return {name.removeprefix(start): values for name, values in arrays.items() if name.startswith(start)}


def in_blocks(predictor: Predictor, matrix: np.ndarray) -> np.ndarray:
    """Predict in padded blocks of one size, so that rounding does not depend on who else is scored."""
    outputs = []
    for start in range(0, max(len(matrix), 1), BLOCK_ROWS):
        rows = matrix[start : start + BLOCK_ROWS]
        block = np.zeros((BLOCK_ROWS, matrix.shape[1]), dtype=matrix.dtype)
        block[: len(rows)] = rows
        outputs.append(predictor(block)[: len(rows)])
    return np.concatenate(outputs)


def _fit_member(family: type[MemberwiseFamily], job: Job, member: Member) -> tuple[Layout, Arrays, Curve]:
    real = member.train[sample_rows(job.dataset.labels[member.train], MOST_TRAINING_ROWS, member.seed)]
    train, held_out = job.split(replace(member, train=real))
    # Only real students may set the scaling, or make a category common enough to be stored.
    layout = Layout.fit(train.take(np.arange(len(real))), robust=job.recipe.scaling == "robust")

    def rows(examples: Dataset) -> Rows:
        return Rows(torch.from_numpy(layout.encode(examples.frame)), torch.tensor(examples.labels))

    with seeded(member.seed):
        learnt = family.learn(layout, rows(train), rows(sample(held_out, MOST_HELD_OUT_ROWS, member.seed)))
    return layout, *learnt


def _ignore(share: float) -> None:
    pass


def fit_link(margins: np.ndarray, labels: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights (classes, margins) and biases that turn margins into logits, by logistic regression."""
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(max_iter=1000).fit(margins, labels)
    weights, biases = np.zeros((classes, margins.shape[1])), np.zeros(classes)
    # With two classes there is one line, the second's.
    fitted = regression.classes_[-len(regression.coef_) :]
    weights[fitted], biases[fitted] = regression.coef_, regression.intercept_
    biases[np.setdiff1d(np.arange(classes), regression.classes_)] = UNSEEN_LOGIT
    return weights, biases
