"""Synthetic training examples, by noise, by a conditional autoencoder or by two adversarial networks."""

from dataclasses import replace

import numpy as np

from training.data import Dataset
from training.memberwise.training import seeded
from training.parts.augmentation import cvae, gan, noise
from training.sampling import sample, sample_rows

METHODS = {"noise": noise.synthesise, "cvae": cvae.synthesise, "gan": gan.synthesise}
MOST_SYNTHETIC_ROWS = 2000
MOST_ROWS_IMITATED = 20_000


def augment(train: Dataset, method: str, seed: int) -> Dataset:
    """As many synthetic examples as real ones, up to a limit.

    Each takes the label of one real example, so the classes keep their shares: rebalancing inflates risk.
    """
    train = sample(train, MOST_ROWS_IMITATED, seed)
    templates = train.take(sample_rows(train.labels, MOST_SYNTHETIC_ROWS, seed))
    with seeded(seed):
        frame = METHODS[method](train, templates, np.random.default_rng(seed))
    return replace(templates, frame=frame)
