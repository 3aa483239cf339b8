"""The divisions into training and test examples that every contender shares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.model_selection import train_test_split

from training.data import Dataset
from training.errors import TooLittleData

TEST_SHARE = 0.2


@dataclass(frozen=True)
class Split:
    name: str
    # Given how many terms of history a contender reads, its training and test examples. The rows and the
    # classes are the same whatever that number is.
    examples: Callable[[int], tuple[Dataset, Dataset]]


def stratified_splits(dataset: Dataset, count: int) -> list[Split]:
    """Random 80/20 splits with seeds from 0. Only for one example per student: no student is kept whole."""
    sizes = np.bincount(dataset.labels, minlength=len(dataset.classes))
    if (sizes == 1).any():
        lone = dataset.classes[int(np.argmax(sizes == 1))]
        raise TooLittleData(
            f"Only one student is {lone!r}, and a split needs two of each outcome. Load more past students."
        )

    def examples(seed: int, _steps: int) -> tuple[Dataset, Dataset]:
        train, test = train_test_split(
            np.arange(len(dataset)), test_size=TEST_SHARE, stratify=dataset.labels, random_state=seed
        )
        return dataset.take(train), dataset.take(test)

    return [Split(f"seed {seed}", partial(examples, seed)) for seed in range(count)]
