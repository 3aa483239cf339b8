"""Synthetic training examples, by noise, by a conditional autoencoder or by two adversarial networks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from training.data import Dataset
from training.folds import sample, sample_rows
from training.memberwise.training import seeded
from training.parts.augmentation import cvae, gan

MOST_SYNTHETIC_ROWS = 2000
MOST_ROWS_IMITATED = 20_000
NOISE_IN_DEVIATIONS = 0.1


def augment(train: Dataset, method: str, seed: int) -> Dataset:
    """As many synthetic examples as real ones, up to a limit.

    Each takes the label of one real example, so the classes keep their shares: rebalancing inflates risk.
    """
    train = sample(train, MOST_ROWS_IMITATED, seed)
    templates = train.take(sample_rows(train.labels, MOST_SYNTHETIC_ROWS, seed))
    with seeded(seed):
        frame = METHODS[method](train, templates, np.random.default_rng(seed))
    return replace(templates, frame=frame)


def noisy_copies(train: Dataset, templates: Dataset, generator: np.random.Generator) -> pd.DataFrame:
    """The templates with their numbers slightly moved, within their range. A blank stays blank."""
    frame = templates.frame.copy()
    for feature in train.features:
        if feature.kind == "number":
            real = train.frame[feature.name]
            # A few wild values, such as 999 for unknown, must not set the size of the noise.
            deviation = real.clip(real.quantile(0.01), real.quantile(0.99)).std(ddof=0)
            noise = generator.standard_normal(len(frame)) * NOISE_IN_DEVIATIONS * deviation
            frame[feature.name] = (frame[feature.name] + noise).clip(real.min(), real.max())
    return frame


METHODS = {"noise": noisy_copies, "cvae": cvae.synthesise, "gan": gan.synthesise}
