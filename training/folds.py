"""How examples are divided: each student's fold, samples, and whether there are enough to learn from."""

from dataclasses import replace
from hashlib import blake2b

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from training.data import Dataset, conform
from training.errors import TooLittleData

FEWEST_STUDENTS = 50
FEWEST_ON_EACH_SIDE = 10


def student_hashes(students: ArrayLike) -> np.ndarray:
    """A number for each id that is the same on every machine and in every version."""
    codes, ids = pd.factorize(np.asarray(students))
    digests = b"".join(blake2b(str(student).encode(), digest_size=4).digest() for student in ids)
    return np.frombuffer(digests, dtype="<u4").astype(np.int64)[codes]


def folds_of(students: ArrayLike, count: int) -> np.ndarray:
    """Each student's fold, from 0 to `count` - 1. It depends on the id alone."""
    return student_hashes(students) % count


def check_enough(dataset: Dataset) -> None:
    """Raise `TooLittleData` unless a model can be trained on these examples."""
    if all(dataset.frame[feature.name].isna().all() for feature in dataset.features) and len(dataset):
        raise TooLittleData("Training needs at least one input column with values, and there is none.")
    at_risk = dataset.labels == 0
    students, risky, others = (
        len(pd.unique(dataset.students[rows])) for rows in (slice(None), at_risk, ~at_risk)
    )
    if students < FEWEST_STUDENTS or min(risky, others) < FEWEST_ON_EACH_SIDE:
        # BI tools read a run's error, so it tells no count under ten.
        if students < FEWEST_ON_EACH_SIDE:
            found = f"There are fewer than {FEWEST_ON_EACH_SIDE}"
        elif students < FEWEST_STUDENTS:
            found = f"There are {students}"
        else:
            side = "are" if risky < others else "are not"
            found = f"There are {students}, but too few {side} {dataset.classes[0]!r}"
        raise TooLittleData(
            f"Training needs at least {FEWEST_STUDENTS} students with a known outcome, of whom "
            f"{FEWEST_ON_EACH_SIDE} are {dataset.classes[0]!r} and {FEWEST_ON_EACH_SIDE} are not. "
            f"{found}. Load more past students."
        )


def usable_fold_count(dataset: Dataset, wanted: int) -> int:
    """The most folds, up to `wanted`, such that none is empty and each leaves both sides to learn from."""
    hashes, at_risk = student_hashes(dataset.students), dataset.labels == 0
    for count in range(wanted, 1, -1):
        risky, others = (np.bincount(hashes[rows] % count, minlength=count) for rows in (at_risk, ~at_risk))
        if (risky + others).all() and risky.max() < risky.sum() and others.max() < others.sum():
            return count
    raise TooLittleData("The students of one outcome all fall in one fold. Load more past students.")


def in_standard_order(dataset: Dataset) -> Dataset:
    """The same examples, with their rows and categories in an order that ignores how they arrived."""
    frame = conform(dataset.frame, dataset.features)
    for name in frame.select_dtypes("category").columns:
        used = frame[name].cat.remove_unused_categories()
        frame[name] = used.cat.set_categories(sorted(used.cat.categories), ordered=False)
    keys = pd.DataFrame({"student": dataset.students, "period": dataset.periods, "label": dataset.labels})
    if keys.duplicated().any():
        keys["values"] = pd.util.hash_pandas_object(frame, index=False)
    order = keys.sort_values(list(keys.columns)).index.to_numpy()
    return replace(dataset, frame=frame, labels=dataset.labels.astype(np.int64)).take(order)


def sample_rows(labels: np.ndarray, most: int, seed: int) -> np.ndarray:
    """About `most` positions, in order. Each class keeps its share, rounded up so that none is lost."""
    if len(labels) <= most:
        return np.arange(len(labels))
    generator = np.random.default_rng(seed)
    classes = (np.flatnonzero(labels == label) for label in np.unique(labels))
    chosen = [generator.permutation(rows)[: -(-len(rows) * most // len(labels))] for rows in classes]
    return np.sort(np.concatenate(chosen))


def sample(dataset: Dataset, most: int, seed: int) -> Dataset:
    """About `most` of the examples, with each class keeping its share."""
    return dataset if len(dataset) <= most else dataset.take(sample_rows(dataset.labels, most, seed))
