"""Augmentation by two adversarial networks, whose training a tuna swarm tunes."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss, one_hot, softplus

from training.data import Dataset
from training.memberwise.layers import dense
from training.memberwise.training import seeded
from training.parts.augmentation import swarm
from training.parts.augmentation.codec import Codec

HIDDEN = 64
LATENT = 16
BATCH = 64
WARM_UP_STEPS = 100
TRIAL_STEPS = 5
FINAL_STEPS = 100
# With much less than this the swarm does no better than as many random points.
TUNA, ROUNDS = 8, 8
ROWS_COMPARED = 400


@dataclass(frozen=True)
class Tuning:
    """The four settings that the swarm searches."""

    rate: float
    temperature: float
    # The weight of each network's own loss beside the adversarial one.
    own_weight: float
    # The share of the rows that the divergence network makes.
    share: float

    @classmethod
    def at(cls, position: np.ndarray) -> Self:
        """The tuning at a point of the swarm's unit cube."""
        rate, temperature, own_weight, share = position.tolist()
        return cls(1e-3 * 8**rate, 0.1 + 0.4 * temperature, 0.5 * 8**own_weight, 0.2 + 0.6 * share)


class Gan(nn.Module):
    """A generator and a discriminator, both told the outcome, and a reader that serves `own_loss`."""

    def __init__(self, width: int, classes: int, read: int) -> None:
        super().__init__()
        self.classes = classes
        self.generator = dense(LATENT + classes, HIDDEN, width)
        self.discriminator = dense(width + classes, HIDDEN, 1)
        self.reader = dense(width, HIDDEN, read)

    def generate(self, latent: Tensor, labels: Tensor) -> Tensor:
        """Outputs for these latent vectors and outcomes, before any category is drawn."""
        return self.generator(_with_outcomes(latent, labels, self.classes))

    def own_loss(self, codec: Codec, real: Tensor, fake: Tensor, latent: Tensor, labels: Tensor) -> Tensor:
        """What this kind of GAN minimises beside the adversarial loss."""
        raise NotImplementedError

    def learn(self, codec: Codec, labels: Tensor, tuning: Tuning, steps: int) -> None:
        """Train on this many random batches."""
        making = [*self.generator.parameters(), *self.reader.parameters()]
        judging = list(self.discriminator.parameters())
        optimiser = torch.optim.Adam(self.parameters(), tuning.rate, betas=(0.5, 0.9), fused=True)
        for rows in torch.randint(len(labels), (steps, BATCH)):
            real, outcomes, latent = codec.vectors[rows], labels[rows], torch.randn(BATCH, LATENT)
            fake = codec.relax(self.generate(latent, outcomes), tuning.temperature)
            both = _with_outcomes(torch.cat([real, fake]), outcomes.repeat(2), self.classes)
            on_real, on_fake = self.discriminator(both).chunk(2)
            own_loss = self.own_loss(codec, real, fake, latent, outcomes)
            optimiser.zero_grad()
            (softplus(-on_real) + softplus(on_fake)).mean().backward(inputs=judging, retain_graph=True)
            (softplus(-on_fake).mean() + tuning.own_weight * own_loss).backward(inputs=making)
            optimiser.step()


class DivergenceGan(Gan):
    """Closes the gap between latent and observed: real rows are read as latent ones, and made again."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, classes, LATENT)

    def own_loss(self, codec: Codec, real: Tensor, fake: Tensor, latent: Tensor, labels: Tensor) -> Tensor:
        centres, logits = codec.split(self.generate(self.reader(real), labels))
        numbers, flags = codec.split(real)
        misfit = (centres - numbers).square().sum() - (flags * codec.log_softmax(logits)).sum()
        return misfit / real.numel() + mse_loss(self.reader(fake), latent)


class SuccessGan(Gan):
    """Keeps the link with success: made rows must tell of their outcome as clearly as real rows do."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, classes, classes)

    def own_loss(self, codec: Codec, real: Tensor, fake: Tensor, latent: Tensor, labels: Tensor) -> Tensor:
        on_real = cross_entropy(self.reader(real), labels)
        gap = (cross_entropy(self.reader(fake), labels) - on_real.detach()).square()
        class_gaps = one_hot(labels, self.classes).float().T @ (fake - real) / len(real)
        spread_gaps = fake.square().mean(dim=0) - real.square().mean(dim=0)
        return on_real + gap + class_gaps.square().sum() + spread_gaps.square().mean()


def synthesise(train: Dataset, templates: Dataset, generator: np.random.Generator) -> pd.DataFrame:
    """A new example for each template's outcome, from two GANs trained on `train`."""
    codec, labels, classes = Codec(train), torch.tensor(train.labels), len(train.classes)
    compared = torch.randperm(len(train))[:ROWS_COMPARED]
    real = _with_outcomes(codec.vectors[compared], labels[compared], classes)

    def trained(start: list[Gan], tuning: Tuning, steps: int) -> list[Gan]:
        gans = deepcopy(start)
        for gan in gans:
            gan.learn(codec, labels, tuning, steps)
        return gans

    def cost(position: np.ndarray) -> float:
        tuning = Tuning.at(position)
        # Every trial gets the same batches and noise, or the swarm would chase a lucky draw.
        with seeded(torch.initial_seed()):
            made = _draw(trained(warm, tuning, TRIAL_STEPS), codec, labels[compared], tuning)
        return energy_distance(real, _with_outcomes(made, labels[compared], classes))

    fresh = [DivergenceGan(codec.width, classes), SuccessGan(codec.width, classes)]
    warm = trained(fresh, Tuning.at(np.full(4, 0.7)), WARM_UP_STEPS)
    best = Tuning.at(swarm.minimise(cost, 4, TUNA, ROUNDS, generator))
    made = _draw(trained(warm, best, FINAL_STEPS), codec, torch.tensor(templates.labels), best)
    return codec.decode(made, generator)


def energy_distance(real: Tensor, made: Tensor) -> float:
    """Least when made rows are as near to real ones (quality) and as far apart (diversity) as real rows."""
    return float(2 * torch.cdist(real, made).mean() - torch.pdist(real).mean() - torch.pdist(made).mean())


@torch.no_grad()
def _draw(gans: list[Gan], codec: Codec, labels: Tensor, tuning: Tuning) -> Tensor:
    first, second = (gan.generate(torch.randn(len(labels), LATENT), labels) for gan in gans)
    outputs = torch.where(torch.rand(len(labels), 1) < tuning.share, first, second)
    return codec.relax(outputs, tuning.temperature)


def _with_outcomes(vectors: Tensor, labels: Tensor, classes: int) -> Tensor:
    return torch.cat([vectors, one_hot(labels, classes).float()], dim=1)
