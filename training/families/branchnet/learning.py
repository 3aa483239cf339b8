"""Gradient descent for a group of members. They train as one batched network, each blind to its own fold."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.optim.adamw import adamw

from training.families.branchnet.direction import Pairs, clear_directions
from training.families.branchnet.network import Network
from training.families.branchnet.settings import Settings
from training.families.branchnet.weights import Weights
from training.family import Curve

EVALUATION_BATCH = 1024
MOST_EVALUATED = 12_000
MOST_PAIRS_JUDGED, PAIRS_WATCHED = 6_000, 256
# Directions are judged once this share of the epochs has passed.
FREE_SHARE = 1 / 6


@dataclass(frozen=True)
class Examples:
    """The examples of all members, as arrays."""

    inputs: np.ndarray  # (rows, inputs)
    # The number of inputs of each branch.
    widths: list[int]
    labels: np.ndarray
    # How many terms each example lies before the recent ones.
    ages: np.ndarray
    pairs: Pairs


@dataclass(frozen=True)
class Group:
    """Members that train together, and what each may learn from."""

    examples: Examples
    # All zero where the member may not learn from the row.
    targets: np.ndarray  # (rows, members, classes)
    held_out: np.ndarray  # (rows, members)
    usable: np.ndarray  # (members, inputs)
    seed: int
    settings: Settings


def train_group(group: Group) -> tuple[Weights, list[Curve]]:
    """The averaged weights of the epoch with the least held-out loss and penalty, and each member's curve."""
    with _one_thread():
        settings, trainer = group.settings, _Trainer(group)
        rows = np.flatnonzero(group.targets.any(axis=(1, 2)))
        watched = trainer.generator.permutation(np.flatnonzero(group.held_out.any(axis=1)))[:MOST_EVALUATED]
        curves = [Curve([], []) for _ in group.usable]
        least_loss, best_epoch, best = np.inf, 0, trainer.averaged.export()
        for epoch in range(settings.epochs):
            if epoch == np.ceil(FREE_SHARE * settings.epochs):
                trainer.find_directions()
                least_loss = np.inf
            batches = np.array_split(trainer.generator.permutation(rows), -(-len(rows) // settings.batch))
            done = (epoch + np.arange(len(batches)) / len(batches)) / settings.epochs
            train = np.mean(list(map(trainer.step, batches, settings.learning_rate * (1 - done))), axis=0)
            totals, sizes = trainer.held_out_loss(watched)
            for member, curve in enumerate(curves):
                curve.train.append(float(train[member]))
                curve.validation.append(float(totals[member] / max(sizes[member], 1)))
            # Without the penalty, the epoch that has obeyed it least could win.
            if (loss := totals.sum() / max(sizes.sum(), 1) + trainer.mean_penalty()) < least_loss:
                least_loss, best_epoch, best = loss, epoch, trainer.averaged.export()
            if epoch - best_epoch >= settings.patience:
                break
        return best, curves


class _Trainer:
    """A group's network, the moving average of its weights, and the state of its optimiser."""

    def __init__(self, group: Group) -> None:
        self.group, self.examples = group, group.examples
        self.generator = np.random.default_rng(group.seed)
        counts = torch.tensor(group.targets.sum(axis=0)) + 0.5
        self.network = Network(
            self.examples.widths,
            counts / counts.sum(dim=1, keepdim=True),
            int(self.examples.ages.max()),
            group.settings,
            torch.Generator().manual_seed(group.seed),
        )
        self.usable = torch.tensor(group.usable[:, None, :]).float()
        self.network.first.data *= self.usable
        self.averaged = deepcopy(self.network).requires_grad_(False)
        self.weights: list[Tensor] = list(self.network.parameters())
        self.means, self.squares = ([torch.zeros_like(each) for each in self.weights] for _ in range(2))
        self.steps = [torch.zeros(()) for _ in self.weights]
        # Each member's direction for each source, and the pairs for which some member has one.
        self.directions = np.zeros((len(counts), len(self.examples.pairs.leanings)), np.float32)
        self.directed = np.arange(0)

    def step(self, rows: np.ndarray, rate: float) -> np.ndarray:
        """Learn from one batch. Returns each member's log-loss on the true labels."""
        settings, targets = self.group.settings, self.group.targets[rows].transpose(1, 2, 0)
        count = min(len(rows) // settings.rows_per_pair, len(self.directed))
        pairs = self.directed[self.generator.integers(len(self.directed), size=count)]
        log_probabilities, changes = self._run(self.network, rows, pairs)
        penalty = settings.rows_per_pair * self._penalties(changes, pairs).sum()
        self._descend((penalty - (torch.from_numpy(targets) * log_probabilities).sum()) / len(rows), rate)
        seen = targets.sum(axis=1)
        return (self._losses(log_probabilities, rows) * seen).sum(axis=1) / seen.sum(axis=1).clip(1e-9)

    def find_directions(self) -> None:
        """Judge which way each source leans. From now on, steps penalise moves the other way."""
        sources = self.examples.pairs.sources
        judged = np.arange(min(len(sources), MOST_PAIRS_JUDGED))
        if len(judged) == 0:
            return
        changes = np.hstack([self._run(self.averaged, judged[:0], part)[1] for part in _batches(judged)])
        leanings = self.examples.pairs.leanings
        learnt = clear_directions(changes, sources[judged], len(leanings))
        self.directions[:] = np.where(leanings != 0, leanings, learnt)
        self.directed = np.flatnonzero(self.directions[:, sources].any(axis=0))

    def held_out_loss(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each member's total log-loss on those of the rows that are in its fold, and their number."""
        losses = [self._losses(self._run(self.averaged, part, part[:0])[0], part) for part in _batches(rows)]
        held_out = self.group.held_out[rows].T
        return (np.hstack(losses) * held_out).sum(axis=1), held_out.sum(axis=1)

    def mean_penalty(self) -> float:
        """What the averaged weights pay for moves against a clear direction, by member and pair."""
        pairs = self.directed[:PAIRS_WATCHED]
        if len(pairs) == 0:
            return 0.0
        _, changes = self._run(self.averaged, pairs[:0], pairs)
        return float(self._penalties(changes, pairs).mean())

    def _penalties(self, changes: Tensor, pairs: np.ndarray) -> Tensor:
        against = changes * torch.from_numpy(-self.directions[:, self.examples.pairs.sources[pairs]])
        return self.group.settings.direction_penalty * against.relu()

    def _run(self, network: Network, rows: np.ndarray, pairs: np.ndarray) -> tuple[Tensor, Tensor]:
        """The rows' log-probabilities (M, K, rows), and how far each pair's risk rises (M, pairs)."""
        examples = self.examples
        plain = examples.inputs[np.concatenate([rows, examples.pairs.rows[pairs]])]
        inputs = torch.from_numpy(np.concatenate([plain, examples.pairs.raised[pairs]])).float()
        ages = torch.from_numpy(np.concatenate([examples.ages[rows], np.zeros(2 * len(pairs), np.int64)]))
        own, before, after = network(inputs, ages).split([len(rows), len(pairs), len(pairs)], dim=2)
        return own, after[:, 0].exp() - before[:, 0].exp()

    def _descend(self, loss: Tensor, rate: float) -> None:
        settings, network = self.group.settings, self.network
        network.zero_grad()
        loss.backward()
        gradients = [each.grad for each in self.weights if each.grad is not None]
        with torch.no_grad():
            for weights, gradient in zip(self.weights, gradients, strict=True):
                if weights is network.first or weights is network.pairs:
                    gradient.add_(weights.sign(), alpha=settings.l1)
                if weights is network.first:
                    gradient.mul_(self.usable)
            # The class `AdamW` would import torch's compiler, which takes longer than a small training.
            adamw(
                *(self.weights, gradients, self.means, self.squares, [], self.steps),
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=float(rate),
                weight_decay=settings.weight_decay,
                eps=1e-8,
                maximize=False,
            )
            for kept, trained in zip(self.averaged.parameters(), self.weights, strict=True):
                kept.lerp_(trained, 1 - settings.averaging)

    def _losses(self, log_probabilities: Tensor, rows: np.ndarray) -> np.ndarray:
        return -log_probabilities.detach().numpy()[:, self.examples.labels[rows], np.arange(len(rows))]


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, -(-len(rows) // EVALUATION_BATCH))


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
