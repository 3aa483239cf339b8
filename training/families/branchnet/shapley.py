"""Exact branch contributions and source effects, from one forward pass.

Shapes use B branches, M members, H hidden units, U vector length, W inputs and R rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from training.families.branchnet.weights import Activations, Weights


@dataclass(frozen=True)
class Background:
    """Means over the training examples: all that the Shapley values need to know of them."""

    mean_vectors: np.ndarray  # (M, U, B)
    mean_fields: np.ndarray  # (M, U, B)
    # A branch's own log-odds plus half of each of its pair terms. Their sum is the member's baseline.
    mean_shares: np.ndarray  # (M, B)

    def baseline(self, shares: np.ndarray) -> float:
        """The mean log-odds over the training examples, pooled by the members' `shares`."""
        return float(shares @ self.mean_shares.sum(axis=1, dtype=np.float64))

    def contributions(self, found: Activations, shares: np.ndarray) -> np.ndarray:
        """Each branch's Shapley value of the log-odds pooled by the members' `shares`: (R, B).

        A pair term f gives branch g half of f(u_g, mean u_h) - mean f + f(u_g, u_h) - f(mean u_g, u_h).
        """
        joined_last = np.einsum(
            "mubr,mubr->mbr", found.vectors - self.mean_vectors[..., None], found.fields[:, :, 0]
        )
        joined_first = np.einsum("mubr,mub->mbr", found.vectors, self.mean_fields)
        own = found.own[:, :, 0].transpose(1, 0, 2) - self.mean_shares[..., None]
        return np.einsum("m,mbr->rb", shares, own + (joined_first + joined_last) / 2)


def totals(found: Activations, rows: slice) -> tuple[np.ndarray, ...]:
    """The sums over these rows whose means are the fields of `Background`."""
    vectors, fields = found.vectors[..., rows], found.fields[:, :, 0, :, rows]
    shares = found.own[:, :, 0, rows].transpose(1, 0, 2) + (vectors * fields).sum(axis=1) / 2
    return vectors.sum(axis=-1), fields.sum(axis=-1), shares.sum(axis=-1)


@dataclass(frozen=True)
class Source:
    """A source whose features all lie in one branch, with the weights that read them."""

    branch: int
    inputs: np.ndarray
    first: np.ndarray  # (M * H, inputs)
    skip: np.ndarray  # (inputs,), pooled over the members


def effects(
    weights: Weights,
    found: Activations,
    shares: np.ndarray,
    departures: np.ndarray,
    sources: Sequence[Source],
) -> np.ndarray:
    """How far the pooled log-odds fall when each source is set to typical: (R, sources).

    `departures` (W, R) is the inputs less the typical ones. With the other branches fixed, the log-odds are
    linear in a branch's hidden units, so only the first layer needs another look.
    """
    rows, classes = departures.shape[1], weights.skip.shape[1]
    falls = np.empty((len(sources), rows), dtype=np.float32)
    scratch = np.empty((len(weights.all_units), rows), dtype=np.float32)
    for branch in {source.branch for source in sources}:
        second = (weights.second[:, branch] * shares[:, None, None]).astype(np.float32).transpose(0, 2, 1)
        slopes = second[:, :, classes:] @ found.fields[:, :, 0, branch]
        slopes += second[:, :, :1]
        slopes, hidden = slopes.reshape(-1, rows), found.hidden[branch].reshape(-1, rows)
        # relu(z) - relu(z - d) is min(z, d) - min(z, 0), which takes fewer passes over memory.
        unchanged = np.einsum("hr,hr->r", slopes, hidden.clip(-np.inf, 0, out=scratch))
        for position, source in enumerate(sources):
            if source.branch == branch:
                departure = departures[source.inputs]
                np.minimum(hidden, np.dot(source.first, departure, out=scratch), out=scratch)
                falls[position] = np.einsum("hr,hr->r", slopes, scratch) - unchanged + source.skip @ departure
    return falls.T
