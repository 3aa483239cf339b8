"""Gradient descent for a crew: members that train as one batched network, each blind to its own fold."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from training.families.branchnet.network import Network
from training.families.branchnet.settings import Settings
from training.families.branchnet.weights import Weights
from training.family import Curve

EVALUATION_BATCH = 2048
MOST_EVALUATED = 40_000


@dataclass(frozen=True)
class Crew:
    inputs: np.ndarray  # (rows, inputs)
    centre: np.ndarray
    spans: list[slice]
    labels: np.ndarray
    # All zero where the member may not learn from the row.
    targets: np.ndarray  # (rows, members, classes)
    held_out: np.ndarray  # (rows, members)
    usable: np.ndarray  # (members, inputs)
    seed: int
    settings: Settings

    def batch(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(self.inputs[rows]).float().sub_(torch.tensor(self.centre))


def train_crew(crew: Crew) -> tuple[Weights, list[Curve]]:
    """The averaged weights of the epoch with the least held-out loss, and each member's curve."""
    with _one_thread():
        settings, generator = crew.settings, torch.Generator().manual_seed(crew.seed)
        counts = torch.tensor(crew.targets.sum(axis=0)) + 0.5
        rates = counts / counts.sum(dim=1, keepdim=True)
        network = Network(crew.spans, torch.tensor(crew.usable), rates, settings, generator)
        averaged = deepcopy(network).requires_grad_(False)
        optimiser = torch.optim.AdamW(
            network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        shuffler = np.random.default_rng(crew.seed)
        rows = np.flatnonzero(crew.targets.any(axis=(1, 2)))
        watched = shuffler.permutation(np.flatnonzero(crew.held_out.any(axis=1)))[:MOST_EVALUATED]
        curves = [Curve([], []) for _ in rates]
        least_loss, best_epoch, best = np.inf, 0, averaged.export(crew.centre)
        for epoch in range(settings.epochs):
            optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - epoch / settings.epochs)
            batches = np.array_split(shuffler.permutation(rows), -(-len(rows) // settings.batch))
            train = np.mean([_step(crew, batch, network, averaged, optimiser) for batch in batches], axis=0)
            totals, sizes = _held_out_loss(crew, watched, averaged)
            for member, curve in enumerate(curves):
                curve.train.append(float(train[member]))
                curve.validation.append(float(totals[member] / max(sizes[member], 1)))
            if totals.sum() < least_loss:
                least_loss, best_epoch, best = totals.sum(), epoch, averaged.export(crew.centre)
            if epoch - best_epoch >= settings.patience:
                break
        return best, curves


def _step(
    crew: Crew, rows: np.ndarray, network: Network, averaged: Network, optimiser: torch.optim.Optimizer
) -> np.ndarray:
    """Learn from one batch. Returns each member's log-loss on the true labels."""
    settings = crew.settings
    targets = torch.from_numpy(crew.targets[rows]).permute(1, 2, 0)
    log_probabilities = network(crew.batch(rows))
    optimiser.zero_grad()
    (-(targets * log_probabilities).sum() / len(rows)).backward()
    with torch.no_grad():
        for weights in (network.first, network.pairs):
            assert weights.grad is not None
            weights.grad.add_(weights.sign(), alpha=settings.l1)
        optimiser.step()
        for kept, trained in zip(averaged.parameters(), network.parameters(), strict=True):
            kept.lerp_(trained, 1 - settings.averaging)
    seen = targets.sum(dim=1).numpy()
    return (_losses(log_probabilities, crew.labels[rows]) * seen).sum(axis=1) / seen.sum(axis=1).clip(1e-9)


def _held_out_loss(crew: Crew, rows: np.ndarray, network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Each member's total log-loss on those of the rows that are in its fold, and their number."""
    batches = np.array_split(rows, -(-len(rows) // EVALUATION_BATCH))
    losses = [_losses(network(crew.batch(batch)), crew.labels[batch]) for batch in batches]
    held_out = crew.held_out[rows].T
    return (np.concatenate(losses, axis=1) * held_out).sum(axis=1), held_out.sum(axis=1)


def _losses(log_probabilities: Tensor, labels: np.ndarray) -> np.ndarray:
    return -log_probabilities.detach().numpy()[:, labels, np.arange(len(labels))]


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums split over threads round differently, so a model would depend on the machine's cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    # L1 drives weights so near zero that arithmetic on them slows many times over.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
