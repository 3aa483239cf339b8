"""Examples as the vectors that a generator learns, and its vectors as examples again."""

import numpy as np
import pandas as pd
import torch
from scipy.special import ndtr, ndtri
from torch import Tensor

from training.data import Dataset
from training.encoding import CategoryCode


class Codec:
    """A vector is each number's normal score, then one group of flags for each choice.

    The choices are the categories, with their rare levels pooled, and whether each number is missing.
    Decoding draws on the values seen in training, so a count stays whole and a mark stays in range.
    """

    def __init__(self, train: Dataset) -> None:
        self._frame = train.frame[[feature.name for feature in train.features]]
        self._numbers = [feature.name for feature in train.features if feature.kind == "number"]
        self._choices: dict[str, np.ndarray] = {}
        for feature in train.features:
            column = self._frame[feature.name]
            if feature.kind == "category":
                levels = CategoryCode.fit(column, train.students).read(column)
                self._choices[feature.name] = pd.factorize(levels)[0]
            elif column.hasnans:
                self._choices[feature.name] = pd.factorize(column.isna())[0]
        self._sizes = [int(chosen.max()) + 1 for chosen in self._choices.values()]
        self._group = torch.from_numpy(np.repeat(np.arange(len(self._sizes)), self._sizes))

        numbers = self._frame[self._numbers]
        scores = ndtri(((numbers.rank() - 0.5) / numbers.count()).fillna(0.5).to_numpy(dtype=np.float64))
        flags = [np.eye(chosen.max() + 1, dtype=bool)[chosen] for chosen in self._choices.values()]
        self.vectors = torch.from_numpy(np.hstack([scores, *flags], dtype=np.float32))

    @property
    def width(self) -> int:
        """The length of a vector."""
        return self.vectors.shape[1]

    def split(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """The numbers' part and the choices' part."""
        return vectors[:, : len(self._numbers)], vectors[:, len(self._numbers) :]

    def log_softmax(self, logits: Tensor) -> Tensor:
        """Log-probabilities within each choice's group of flags."""
        blank = logits.new_zeros(len(logits), len(self._sizes))
        group = self._group.expand_as(logits)
        largest = blank.scatter_reduce(1, group, logits.detach(), "amax", include_self=False)
        shifted = logits - largest.gather(1, group)
        return shifted - blank.scatter_add(1, group, shifted.exp()).log().gather(1, group)

    def relax(self, outputs: Tensor, temperature: float) -> Tensor:
        """Draw every choice by Gumbel-softmax, which lets gradients through the draw."""
        numbers, logits = self.split(outputs)
        gumbel = -(-torch.rand_like(logits).clamp(min=1e-9).log()).log()
        return torch.cat([numbers, self.log_softmax((logits + gumbel) / temperature).exp()], dim=1)

    def decode(self, vectors: Tensor, generator: np.random.Generator) -> pd.DataFrame:
        """The examples that these vectors stand for. Each choice is its group's largest flag."""
        numbers, flags = self.split(vectors)
        columns = {}
        for name, group in zip(self._choices, flags.split(self._sizes, dim=1), strict=True):
            donors = _donors(self._choices[name], group.argmax(dim=1).numpy(), generator)
            columns[name] = self._frame[name].array.take(donors)
        for name, scores in zip(self._numbers, numbers.T.numpy(), strict=True):
            seen = self._frame[name].dropna()
            if len(seen):
                values = np.quantile(seen, ndtr(scores), method="inverted_cdf")
                columns[name] = np.where(pd.isna(columns.get(name, values)), np.nan, values)
        return pd.DataFrame(columns)[self._frame.columns]


def _donors(real: np.ndarray, wanted: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """For each wanted choice, a random real example that made it."""
    counts = np.bincount(real)
    starts = np.cumsum(counts) - counts
    return np.argsort(real, kind="stable")[starts[wanted] + generator.integers(counts[wanted])]
