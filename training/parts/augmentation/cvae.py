"""Augmentation by a variational autoencoder that is conditioned on the outcome."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from training.data import Dataset
from training.memberwise.layers import dense
from training.parts.augmentation.codec import Codec

HIDDEN = 64
LATENT = 8
STEPS = 400
BATCH = 128
RATE = 5e-3


class Autoencoder(nn.Module):
    """An encoder and a decoder that are both told the outcome."""

    def __init__(self, codec: Codec, classes: int) -> None:
        super().__init__()
        self.codec = codec
        self.encoder = dense(codec.width + classes, HIDDEN, 2 * LATENT)
        self.decoder = dense(LATENT + classes, HIDDEN, codec.width)
        self.log_deviation = nn.Parameter(torch.full(codec.split(codec.vectors)[0].shape[1:], -0.7))

    def loss(self, vectors: Tensor, outcomes: Tensor) -> Tensor:
        """The negative of the conditional evidence lower bound, per example."""
        mean, log_variance = self.encoder(torch.cat([vectors, outcomes], dim=1)).chunk(2, dim=1)
        latent = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        centres, logits = self.codec.split(self.decoder(torch.cat([latent, outcomes], dim=1)))
        numbers, flags = self.codec.split(vectors)
        misfit = (((numbers - centres) / self.log_deviation.exp()).square() / 2 + self.log_deviation).sum()
        misfit = misfit - (flags * self.codec.log_softmax(logits)).sum()
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
        return (misfit + divergence) / len(vectors)

    @torch.no_grad()
    def draw(self, outcomes: Tensor) -> Tensor:
        """A new vector for each one-hot outcome."""
        outputs = self.decoder(torch.cat([torch.randn(len(outcomes), LATENT), outcomes], dim=1))
        centres, logits = self.codec.split(outputs)
        numbers = centres + torch.randn_like(centres) * self.log_deviation.exp()
        return self.codec.relax(torch.cat([numbers, logits], dim=1), temperature=1.0)


def synthesise(train: Dataset, templates: Dataset, generator: np.random.Generator) -> pd.DataFrame:
    """A new example for each template's outcome, from an autoencoder trained on `train`."""
    codec, classes = Codec(train), len(train.classes)
    outcomes = one_hot(torch.tensor(train.labels), classes).float()
    autoencoder = Autoencoder(codec, classes)
    optimiser = torch.optim.Adam(autoencoder.parameters(), RATE, fused=True)
    for rows in torch.randint(len(train), (STEPS, BATCH)):
        optimiser.zero_grad()
        autoencoder.loss(codec.vectors[rows], outcomes[rows]).backward()
        optimiser.step()
    return codec.decode(autoencoder.draw(one_hot(torch.tensor(templates.labels), classes).float()), generator)
