"""The trained network as arrays, and its forward pass in numpy, so that scoring never imports torch.

Shapes use B branches, M members, H hidden units, U vector length, K classes, W inputs and R rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Activations:
    """What a forward pass found, from which the scores and the explanations follow."""

    hidden: np.ndarray  # (B, M, H, R), before the ReLU
    own: np.ndarray  # (B, M, K, R): each branch's own scores
    vectors: np.ndarray  # (M, U, B, R)
    # The gradient of the scores in each branch's vector. It depends on the other branches alone.
    fields: np.ndarray  # (M, U, K, B, R)

    def scores(self) -> np.ndarray:
        """Each member's scores: (M, R, K)."""
        paired = np.einsum("mukbr,mubr->mkr", self.fields, self.vectors)
        return (self.own.sum(axis=0) + paired / 2).transpose(0, 2, 1)


@dataclass(frozen=True)
class Weights:
    """All members' weights. A stored model holds these arrays under these names."""

    first: np.ndarray  # (M, H, W)
    skip: np.ndarray  # (M, K, W)
    first_bias: np.ndarray  # (M, B, H)
    second: np.ndarray  # (M, B, K + U, H)
    second_bias: np.ndarray  # (M, B, K + U)
    pairs: np.ndarray  # (M, U, K, B, B), symmetric with a zero diagonal

    @classmethod
    def join(cls, groups: Sequence[Self]) -> Self:
        """The members of all these groups."""
        return cls(*(np.concatenate([getattr(each, part.name) for each in groups]) for part in fields(cls)))

    def forward(self, inputs: np.ndarray, spans: Sequence[slice]) -> Activations:
        """`inputs` is (W, R), and `spans` holds each branch's rows of it."""
        members, vector, classes, branches, _ = self.pairs.shape
        rows = inputs.shape[1]
        hidden = np.empty((branches, *self.first.shape[:2], rows), dtype=np.float32)
        outputs = np.empty((branches, members, classes + vector, rows), dtype=np.float32)
        for branch, span in enumerate(spans):
            np.matmul(self.all_units[:, span], inputs[span], out=hidden[branch].reshape(-1, rows))
            hidden[branch] += self.first_bias[:, branch, :, None]
            np.matmul(self.second[:, branch], hidden[branch].clip(0, np.inf), out=outputs[branch])
            outputs[branch] += self.second_bias[:, branch, :, None]
            outputs[branch, :, :classes] += self.skip[:, :, span] @ inputs[span]
        vectors = outputs[:, :, classes:].transpose(1, 2, 0, 3)
        gradients = self.pairs.reshape(members, vector, -1, branches) @ vectors
        shape = (members, vector, classes, branches, rows)
        return Activations(hidden, outputs[:, :, :classes], vectors, gradients.reshape(shape))

    @property
    def all_units(self) -> np.ndarray:
        """The first layer of all members as one matrix: (M * H, W)."""
        members, units, inputs = self.first.shape
        return self.first.reshape(members * units, inputs)
