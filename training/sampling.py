"""Samples of the examples, for methods that cannot afford them all."""

import numpy as np

from training.data import Dataset


def sample_rows(labels: np.ndarray, most: int, seed: int) -> np.ndarray:
    """About `most` positions, in order. Each class keeps its share, rounded up so that none is lost."""
    if len(labels) <= most:
        return np.arange(len(labels))
    generator = np.random.default_rng(seed)
    classes = (np.flatnonzero(labels == label) for label in np.unique(labels))
    chosen = [generator.permutation(rows)[: -(-len(rows) * most // len(labels))] for rows in classes]
    return np.sort(np.concatenate(chosen))


def sample(dataset: Dataset, most: int, seed: int) -> Dataset:
    return dataset if len(dataset) <= most else dataset.take(sample_rows(dataset.labels, most, seed))
