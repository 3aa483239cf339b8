"""From a job to trained weights: encode the examples, set each member's targets, then train the groups."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np

from training.data import Dataset, concatenate
from training.encoding import Encoder
from training.families.branchnet.direction import Pairs
from training.families.branchnet.inputs import Inputs
from training.families.branchnet.learning import Examples, Group, train_group
from training.families.branchnet.settings import Settings
from training.families.branchnet.teacher import Lesson, teach
from training.families.branchnet.weights import Weights
from training.family import Curve, Job, Member
from training.scores import ages_of
from training.threads import side_by_side

Item = TypeVar("Item")
Result = TypeVar("Result")

# How much of the work is done once the targets are set.
TARGETS_SHARE = 0.3


def fit_weights(
    job: Job, encoder: Encoder, spans: list[slice], settings: Settings
) -> tuple[Weights, list[Curve]]:
    """Every member's weights and learning curve. `spans` holds each branch's rows of the encoder's matrix."""
    dataset, members = _with_synthetic_rows(job)
    columns = dict(zip(encoder.codes, encoder.read(dataset.frame), strict=True))
    targets = _targets(job, dataset, members, columns, settings)
    job.progress(TARGETS_SHARE)
    usable = np.array([_inputs_of(member, encoder) for member in members])
    inputs = Inputs.fit(encoder, list(columns.values()), spans, usable, settings)
    examples = Examples(
        inputs.encode(list(columns.values())),
        np.bincount(inputs.branches, minlength=len(spans)).tolist(),
        dataset.labels,
        ages_of(dataset),
        Pairs.draw(dataset, columns, inputs),
    )
    held_out = np.column_stack([np.isin(np.arange(len(dataset)), member.held_out) for member in members])

    groups = []
    for first in range(0, len(members), settings.members_per_group):
        own = slice(first, first + settings.members_per_group)
        parts = targets[:, own].copy(), held_out[:, own], usable[own][:, inputs.kept]
        groups.append(Group(examples, *parts, members[first].seed, settings))
    weights, curves = zip(*_run(job, train_group, groups, TARGETS_SHARE, 1.0), strict=True)
    return inputs.restore(Weights.join(weights)), list(chain(*curves))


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
    """Each member's labels, blended with its teacher's probabilities: (rows, members, classes)."""
    classes, teacher = len(dataset.classes), settings.teacher
    targets = np.zeros((len(dataset), len(members), classes), dtype=np.float32)
    for position, member in enumerate(members):
        targets[member.train, position, dataset.labels[member.train]] = 1
    if teacher is None:
        return targets

    lessons = []
    for position, member in enumerate(members):
        values = np.column_stack([columns[feature.name][member.train] for feature in member.features])
        values = values.astype(float).clip(-1e30, 1e30).astype(np.float32)
        categorical = [place for place, feature in enumerate(member.features) if feature.kind == "category"]
        labels = dataset.labels[member.train]
        lessons.append(Lesson(values, categorical, labels, classes, member.seed, position % 2 == 1, teacher))
    for position, taught in enumerate(_run(job, teach, lessons, 0.0, TARGETS_SHARE)):
        rows = members[position].train
        targets[rows, position] += teacher.share * (taught - targets[rows, position])
    return targets


def _inputs_of(member: Member, encoder: Encoder) -> np.ndarray:
    usable = np.zeros(encoder.width, dtype=bool)
    for feature in member.features:
        usable[encoder.spans[feature.name]] = True
    return usable


def _run(
    job: Job, function: Callable[[Item], Result], items: Sequence[Item], start: float, end: float
) -> list[Result]:
    """One stage, on the job's executor or else on this machine's cores. Progress goes from start to end."""
    results = []
    for result in (job.map if job.executor else side_by_side)(function, items):
        results.append(result)
        job.progress(start + (end - start) * len(results) / len(items))
    return results
