"""Augmentation by noise: copies of real examples whose numbers are slightly moved."""

import numpy as np
import pandas as pd

from training.data import Dataset

NOISE_IN_DEVIATIONS = 0.1


def synthesise(train: Dataset, templates: Dataset, generator: np.random.Generator) -> pd.DataFrame:
    """Numbers stay within their range, and missing if they were. Categories are copied."""
    frame = templates.frame.copy()
    for feature in train.features:
        if feature.kind == "number":
            real = train.frame[feature.name]
            # A few wild values, such as 999 for unknown, must not set the size of the noise.
            deviation = real.clip(real.quantile(0.01), real.quantile(0.99)).std(ddof=0)
            noise = generator.standard_normal(len(frame)) * NOISE_IN_DEVIATIONS * deviation
            frame[feature.name] = (frame[feature.name] + noise).clip(real.min(), real.max())
    return frame
