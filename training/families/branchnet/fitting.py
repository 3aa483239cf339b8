"""From a job to trained weights: encode the examples, teach each member, then train the crews."""

from collections.abc import Callable, Sequence
from dataclasses import replace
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
    classes = len(dataset.classes)

    lessons = [
        _lesson(dataset, encoder, columns, member, settings, settings.varied_trees and position % 2 == 1)
        for position, member in enumerate(members)
    ]
    targets = np.zeros((len(dataset), len(members), classes), dtype=np.float32)
    held_out = np.zeros((len(dataset), len(members)), dtype=bool)
    for position, (member, taught) in enumerate(zip(members, _run(job, teach, lessons, 0.0), strict=True)):
        truth = np.eye(classes)[dataset.labels[member.train]]
        targets[member.train, position] = settings.soft_share * taught + (1 - settings.soft_share) * truth
        held_out[member.held_out, position] = True
    del lessons

    inputs = np.empty((len(dataset), encoder.width), dtype=np.float32)
    for start in range(0, len(dataset), ENCODING_BATCH):
        rows = slice(start, start + ENCODING_BATCH)
        inputs[rows] = encoder.expand([column[rows] for column in columns]).T
    centre = inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
    inputs -= centre
    # An input that never varied would keep its random weights, and move scores once it did vary.
    usable = np.array([_inputs_of(member, encoder) for member in members]) & (np.ptp(inputs, axis=0) > 0)

    groups = [
        slice(start, start + settings.crew_size) for start in range(0, len(members), settings.crew_size)
    ]
    crews = [
        Crew(
            inputs,
            centre,
            spans,
            dataset.labels,
            np.ascontiguousarray(targets[:, group]),
            held_out[:, group],
            usable[group],
            members[group.start].seed,
            settings,
        )
        for group in groups
    ]
    trained = _run(job, train_crew, crews, 0.5)
    return Weights.join([weights for weights, _ in trained]), [
        curve for _, curves in trained for curve in curves
    ]


def _with_synthetic_rows(job: Job) -> tuple[Dataset, list[Member]]:
    """One dataset for all members, in which each trains on its own synthetic rows only."""
    dataset, members = job.dataset, []
    for member in job.members:
        start = len(dataset)
        if member.synthetic is not None:
            dataset = concatenate(dataset, member.synthetic)
        members.append(replace(member, train=np.r_[member.train, start : len(dataset)]))
    return dataset, members


def _lesson(
    dataset: Dataset,
    encoder: Encoder,
    columns: list[np.ndarray],
    member: Member,
    settings: Settings,
    random_splits: bool,
) -> Lesson:
    by_name = dict(zip(encoder.codes, columns, strict=True))
    values = np.empty((len(member.train), len(member.features)), dtype=np.float32)
    for position, feature in enumerate(member.features):
        values[:, position] = by_name[feature.name][member.train].astype(np.float64).clip(-1e30, 1e30)
    categorical = [position for position, feature in enumerate(member.features) if feature.kind == "category"]
    return Lesson(
        values,
        categorical,
        dataset.labels[member.train],
        len(dataset.classes),
        member.seed,
        random_splits,
        settings,
    )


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
