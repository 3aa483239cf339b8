"""The training loop of every paper's network: Adam, restarts and early stopping."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from training.family import Curve

MOST_ROWS_PER_EPOCH = 16_384
BATCHES_PER_EPOCH = 24
SMALLEST_BATCH, LARGEST_BATCH = 32, 256
TRIAL_EPOCHS = 4
LEAST_GAIN = 1e-3

_torch_state = threading.RLock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make torch repeatable, and put its process-wide state back afterwards.

    One thread is also the fastest for networks this small.
    """
    with _torch_state, torch.random.fork_rng(devices=[]):
        threads = torch.get_num_threads()
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


@dataclass(frozen=True)
class Rows:
    """Encoded examples and their labels."""

    inputs: Tensor  # (rows, width)
    labels: Tensor


@dataclass(frozen=True)
class Schedule:
    """How fast and for how long a network is trained."""

    rate: float
    # The L2 penalty, as Adam's weight decay.
    decay: float
    epochs: int
    # Training stops after this many epochs without a gain on the held-out rows.
    patience: int
    # How many initialisations get a few epochs each. The best on the held-out rows goes on.
    starts: int = 1


class Network(nn.Module):
    """Maps (rows, width) to logits."""

    def loss(self, inputs: Tensor, labels: Tensor) -> Tensor:
        """What training minimises on one batch."""
        return cross_entropy(self(inputs), labels)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The weights, by name."""
        return {name: values.numpy() for name, values in self.state_dict().items()}

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take the weights that `to_arrays` gave, ready to predict."""
        self.load_state_dict({name: torch.tensor(values) for name, values in arrays.items()})
        self.eval()

    @torch.no_grad()
    def logits(self, matrix: np.ndarray) -> np.ndarray:
        """The logits for an encoded matrix, shaped (rows, classes)."""
        return self(torch.from_numpy(matrix)).double().numpy()


Trained = TypeVar("Trained", bound=Network)


def train_network(
    build: Callable[[], Trained], train: Rows, held_out: Rows, schedule: Schedule
) -> tuple[Trained, Curve]:
    """The network as it was at its best epoch, and its log-loss after each."""
    attempts = [_Attempt(build(), train, held_out, schedule) for _ in range(schedule.starts)]
    for attempt in attempts:
        attempt.run_until(TRIAL_EPOCHS)
    best = min(attempts, key=lambda attempt: attempt.least_loss)
    best.run_until(schedule.epochs)
    best.network.load_state_dict(best.best_state)
    return best.network.eval(), best.curve


class _Attempt(Generic[Trained]):
    """The training of one initialisation."""

    def __init__(self, network: Trained, train: Rows, held_out: Rows, schedule: Schedule) -> None:
        self.network, self.train, self.held_out, self.patience = network, train, held_out, schedule.patience
        self.optimiser = torch.optim.Adam(
            network.parameters(), schedule.rate, weight_decay=schedule.decay, fused=True
        )
        self.curve = Curve([], [])
        self.best_state = deepcopy(network.state_dict())
        self.least_loss, self.idle_epochs = np.inf, 0

    def run_until(self, epochs: int) -> None:
        while len(self.curve.train) < epochs and self.idle_epochs < self.patience:
            self.curve.train.append(self._train_epoch())
            self.network.eval()
            with torch.no_grad():
                loss = cross_entropy(self.network(self.held_out.inputs), self.held_out.labels).item()
            self.curve.validation.append(loss)
            self.idle_epochs = 0 if loss < self.least_loss - LEAST_GAIN else self.idle_epochs + 1
            if loss < self.least_loss:
                self.least_loss, self.best_state = loss, deepcopy(self.network.state_dict())

    def _train_epoch(self) -> float:
        self.network.train()
        order = torch.randperm(len(self.train.labels))[:MOST_ROWS_PER_EPOCH]
        size = min(max(len(order) // BATCHES_PER_EPOCH, SMALLEST_BATCH), LARGEST_BATCH)
        losses = []
        # Even batches, because batch normalisation cannot take a last one of a single row.
        for rows in order.tensor_split(max(len(order) // size, 1)):
            self.optimiser.zero_grad()
            loss = self.network.loss(self.train.inputs[rows], self.train.labels[rows])
            loss.backward()
            self.optimiser.step()
            losses.append(loss.item())
        return float(np.mean(losses))
