"""From a job to trained weights: encode the examples, teach each member, then train the crews."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np

from training.data import Dataset, concatenate
from training.encoding import Encoder
from training.families.branchnet.learning import Crew, train_crew
from training.families.branchnet.settings import Settings
from training.families.branchnet.teacher import Lesson, teach
from training.families.branchnet.weights import Weights
from training.family import Curve, Job, Member
from training.threads import side_by_side

Item = TypeVar("Item")
Result = TypeVar("Result")

ENCODING_BATCH = 4096


def fit_weights(
    job: Job, encoder: Encoder, spans: list[slice], settings: Settings
) -> tuple[Weights, list[Curve]]:
    dataset, members = _with_synthetic_rows(job)
    columns = encoder.read(dataset.frame)
    targets = _targets(job, dataset, members, dict(zip(encoder.codes, columns, strict=True)), settings)
    inputs, centre, varies = _inputs(encoder, columns)
    # An input that never varied would keep its random weights, and move scores once it did vary.
    usable = np.array([_inputs_of(member, encoder) & varies for member in members])
    held_out = np.column_stack([np.isin(np.arange(len(dataset)), member.held_out) for member in members])

    crews = []
    for first in range(0, len(members), settings.crew_size):
        crew = slice(first, first + settings.crew_size)
        own = targets[:, crew].copy(), held_out[:, crew], usable[crew], members[first].seed
        crews.append(Crew(inputs, centre, spans, dataset.labels, *own, settings))
    weights, curves = zip(*_run(job, train_crew, crews, done=0.5), strict=True)
    return Weights.join(weights), list(chain(*curves))


def _with_synthetic_rows(job: Job) -> tuple[Dataset, list[Member]]:
    """One dataset for all members, in which each trains on its own synthetic rows only."""
    dataset, members = job.dataset, []
    for member in job.members:
        start = len(dataset)
        if member.synthetic is not None:
            dataset = concatenate(dataset, member.synthetic)
        members.append(replace(member, train=np.r_[member.train, start : len(dataset)]))
    return dataset, members


def _targets(
    job: Job, dataset: Dataset, members: list[Member], columns: dict[str, np.ndarray], settings: Settings
) -> np.ndarray:
    """Each member's blend of its teacher's probabilities and the labels: (rows, members, classes)."""
    classes, lessons = len(dataset.classes), []
    for position, member in enumerate(members):
        values = np.empty((len(member.train), len(member.features)), dtype=np.float32)
        for place, feature in enumerate(member.features):
            values[:, place] = columns[feature.name][member.train].astype(float).clip(-1e30, 1e30)
        categorical = [place for place, feature in enumerate(member.features) if feature.kind == "category"]
        labels, random_splits = dataset.labels[member.train], settings.varied_trees and position % 2 == 1
        lessons.append(Lesson(values, categorical, labels, classes, member.seed, random_splits, settings))

    targets = np.zeros((len(dataset), len(members), classes), dtype=np.float32)
    for position, taught in enumerate(_run(job, teach, lessons, done=0.0)):
        rows = members[position].train
        truth = np.eye(classes)[dataset.labels[rows]]
        targets[rows, position] = settings.soft_share * taught + (1 - settings.soft_share) * truth
    return targets


def _inputs(encoder: Encoder, columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The encoded examples in half precision, to save memory; each input's mean; and whether it varies."""
    inputs = np.empty((len(columns[0]), encoder.width), dtype=np.float16)
    totals, varies = np.zeros(encoder.width), np.zeros(encoder.width, dtype=bool)
    first = encoder.expand([column[:1] for column in columns])
    for start in range(0, len(inputs), ENCODING_BATCH):
        rows = slice(start, start + ENCODING_BATCH)
        block = encoder.expand([column[rows] for column in columns])
        inputs[rows] = block.T
        totals += block.sum(axis=1)
        varies |= (block != first).any(axis=1)
    return inputs, (totals / len(inputs)).astype(np.float32), varies


def _inputs_of(member: Member, encoder: Encoder) -> np.ndarray:
    usable = np.zeros(encoder.width, dtype=bool)
    for feature in member.features:
        usable[encoder.spans[feature.name]] = True
    return usable


def _run(job: Job, function: Callable[[Item], Result], items: Sequence[Item], done: float) -> list[Result]:
    """One half of the work, on the job's executor or else on this machine's cores."""
    results = []
    for result in (job.map if job.executor else side_by_side)(function, items):
        results.append(result)
        job.progress(done + len(results) / len(items) / 2)
    return results
