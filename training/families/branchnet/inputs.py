"""The encoded examples as training reads them: centred, scaled, and without inputs that add nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from training.encoding import CategoryCode, Encoder
from training.families.branchnet.settings import Settings
from training.families.branchnet.weights import Weights
from training.threads import side_by_side

ENCODING_BATCH = 2048
# An input that varies in none of so many examples could teach nothing.
ROWS_EXAMINED = 40_000


@dataclass(frozen=True)
class Inputs:
    """A linear map from the encoder's matrix to the network's inputs, which `restore` undoes."""

    encoder: Encoder
    # For each of the network's inputs: its row of the encoder's matrix, its branch, its mean and its scale.
    kept: np.ndarray
    branches: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(
        cls,
        encoder: Encoder,
        columns: Sequence[np.ndarray],
        spans: Sequence[slice],
        usable: np.ndarray,
        settings: Settings,
    ) -> Self:
        """Keep each input that varies and is no copy. `usable` (members, inputs) says who may read it."""
        columns = [column[:: max(1, len(column) // ROWS_EXAMINED)] for column in columns]
        first = encoder.expand([column[:1] for column in columns])
        totals, fingerprints = np.zeros(encoder.width), np.zeros(encoder.width)
        generator = np.random.default_rng(0)
        for rows in _batches(len(columns[0])):
            block = encoder.expand([column[rows] for column in columns])
            totals += block.sum(axis=1)
            block -= first
            block *= generator.random(block.shape[1], dtype=np.float32) + 1
            fingerprints += block.sum(axis=1, dtype=np.float64)
        branches = np.repeat(np.arange(len(spans)), [span.stop - span.start for span in spans])
        copies = pd.DataFrame(np.vstack([fingerprints, branches, usable]).T).duplicated().to_numpy()
        # An input that never varied would keep its random weights, and move scores once it did vary.
        kept = np.flatnonzero((fingerprints != 0) & ~copies)
        centre = (totals[kept] / len(columns[0])).astype(np.float32)
        return cls(encoder, kept, branches[kept], centre, _scales(encoder, settings)[kept])

    def encode(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """The inputs, shaped (examples, inputs), in half precision to save memory."""
        import torch

        inputs = torch.empty((len(columns[0]), len(self.kept)), dtype=torch.float16)

        def fill(rows: slice) -> None:
            block = self.encoder.expand([column[rows] for column in columns])[self.kept]
            block -= self.centre[:, None]
            block *= self.scale[:, None]
            # NumPy converts to half precision many times more slowly.
            inputs[rows] = torch.from_numpy(block).half().T

        list(side_by_side(fill, _batches(len(inputs))))
        return inputs.numpy()

    def restore(self, weights: Weights) -> Weights:
        """The same network, reading the encoder's matrix."""
        centres = np.eye(weights.first_bias.shape[1], dtype=np.float32)[self.branches] * self.centre[:, None]

        def widen(narrow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            wide = np.zeros((*narrow.shape[:2], self.encoder.width), dtype=np.float32)
            wide[..., self.kept] = narrow * self.scale
            return wide, np.einsum("mhw,wb->mbh", narrow * self.scale, centres)

        (first, first_shift), (skip, skip_shift) = widen(weights.first), widen(weights.skip)
        second_bias = weights.second_bias.copy()
        second_bias[..., : skip.shape[1]] -= skip_shift
        first_bias = weights.first_bias - first_shift
        return replace(weights, first=first, skip=skip, first_bias=first_bias, second_bias=second_bias)


def _scales(encoder: Encoder, settings: Settings) -> np.ndarray:
    scales = np.ones(encoder.width, dtype=np.float32)
    for name, code in encoder.codes.items():
        if isinstance(code, CategoryCode):
            scales[encoder.spans[name]] = settings.flag_scale
        elif code.knots:
            scales[encoder.spans[name].start] = settings.z_scale
    return scales


def _batches(rows: int) -> list[slice]:
    return [slice(start, start + ENCODING_BATCH) for start in range(0, rows, ENCODING_BATCH)]
