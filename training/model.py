"""The wrapper around every family: folds, calibration, out-of-fold predictions and storage."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from training import storage
from training.contributions import Reference
from training.data import Dataset, Feature, Value, branches_of, conform
from training.families import load_family
from training.family import Curve, Family, Job, Stored
from training.folds import check_enough, folds_of, in_standard_order, usable_fold_count
from training.members import member_weights, plan_members, validation_rows
from training.recipe import Recipe
from training.scores import Calibration, ages_of, pool

if TYPE_CHECKING:
    from training.parts.topics import Topics

CHUNK_ROWS = 65_536


@dataclass(frozen=True)
class Explanation:
    """Calibrated probabilities, and what moved them."""

    probabilities: np.ndarray  # (rows, classes)
    # With the model's baseline, each row adds up to the log-odds of the risk.
    contributions: np.ndarray  # (rows, branches)
    # How far the log-odds fall when a source's features are set to typical.
    effects: np.ndarray  # (rows, sources)


@dataclass(frozen=True)
class Model:
    """A fitted, calibrated ensemble. Class 0 is the at-risk class."""

    recipe: Recipe
    features: tuple[Feature, ...]
    classes: tuple[str, ...]
    curves: tuple[Curve, ...]
    _family: Family
    _topics: "Topics | None"
    _reference: Reference
    # Rates drift over the years. Today's students are calibrated on recent terms, past ones on all terms.
    _calibration: Calibration
    _past_calibration: Calibration
    _raw_baseline: float

    @property
    def branches(self) -> tuple[str, ...]:
        """The branches, in the order of an explanation's contributions."""
        return self._reference.branches

    @property
    def baseline(self) -> float:
        """The log-odds before anything is known of the student."""
        return float(self._calibration.log_odds(self._raw_baseline))

    @property
    def holds_rows(self) -> bool:
        """Whether the stored model contains students' rows, and so is personal data."""
        return self._family.holds_rows

    @property
    def typical(self) -> dict[str, Value]:
        """Each feature's median or most common value in training, or None where it was mostly blank."""
        return {feature.name: self._reference.typical.get(feature.name) for feature in self.features}

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """Probabilities, shaped (rows, classes)."""
        scores = np.empty((len(frame), len(self.classes)))
        for rows, chunk in _chunks(self._inputs(frame)):
            scores[rows] = pool(self._family.predict(chunk), self._reference.weights)
        return self._calibration.probabilities(scores)

    def out_of_fold(self, frame: pd.DataFrame, students: ArrayLike) -> np.ndarray:
        """Each row's probabilities from the one member that never trains on its student."""
        folds = folds_of(students, len(self._reference.weights))
        scores = _out_of_fold_scores(self._family, self._inputs(frame), folds, len(self.classes))
        return self._past_calibration.probabilities(scores)

    def explain(self, frame: pd.DataFrame, sources: Sequence[str]) -> Explanation:
        """Probabilities, with each branch's contribution and the effect of each of these sources."""
        scores, contributions, effects = (
            np.empty((len(frame), len(names))) for names in (self.classes, self.branches, sources)
        )
        for rows, chunk in _chunks(self._inputs(frame)):
            found = self._family.contributions(chunk, self._reference, sources)
            scores[rows] = found.scores
            contributions[rows] = found.contributions
            effects[rows] = found.effects
        effects *= self._calibration.slope
        return Explanation(
            self._calibration.probabilities(scores),
            self._calibration.contributions(contributions, self._raw_baseline),
            effects,
        )

    def _inputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = conform(frame, self.features)
        if self._topics is None:
            return frame
        return conform(self._topics.transform(frame), self._reference.features)

    def to_bytes(self) -> bytes:
        """The model as safetensors arrays with a JSON header."""
        settings = {
            "recipe": self.recipe.model_dump(),
            "features": [asdict(feature) for feature in self.features],
            "classes": self.classes,
            "curves": [asdict(curve) for curve in self.curves],
            "typical": self._reference.typical,
            "background": self._reference.background,
            "calibration": asdict(self._calibration),
            "past_calibration": asdict(self._past_calibration),
            "raw_baseline": self._raw_baseline,
        }
        sections = {"model": Stored({"weights": self._reference.weights}, settings)}
        sections["family"] = self._family.save()
        if self._topics is not None:
            sections["topics"] = self._topics.save()
        return storage.pack(sections)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Raises `UnreadableModel` for damaged bytes or an unknown format."""
        sections = storage.unpack(data)
        settings = sections["model"].settings
        recipe = Recipe(**settings["recipe"])
        features = tuple(Feature(**feature) for feature in settings["features"])
        topics = _topics_class().load(sections["topics"]) if "topics" in sections else None
        reference = Reference(
            features if topics is None else topics.features,
            branches_of(features),
            sections["model"].arrays["weights"],
            settings["typical"],
            settings["background"],
        )
        return cls(
            recipe,
            features,
            tuple(settings["classes"]),
            tuple(Curve(**curve) for curve in settings["curves"]),
            load_family(recipe.family).load(sections["family"]),
            topics,
            reference,
            Calibration(**settings["calibration"]),
            Calibration(**settings["past_calibration"]),
            settings["raw_baseline"],
        )


def fit_model(
    recipe: Recipe,
    dataset: Dataset,
    progress: Callable[[float], None] | None = None,
    executor: Executor | None = None,
    family_class: type[Family] | None = None,
) -> Model:
    """Train a model. The same examples in any order give the same one. `progress` gets the share done.

    `family_class` stands in for the recipe's family, for a baseline that is compared and never stored.
    """
    check_enough(dataset)
    report = progress or (lambda share: None)
    family_class = family_class or load_family(recipe.family)
    full_recipe = recipe.with_parts(family_class.parts)
    examples, topics = _with_topics(in_standard_order(dataset), full_recipe)
    folds = folds_of(examples.students, usable_fold_count(examples, family_class.fold_count(len(examples))))

    parts_share = 0.0 if full_recipe.augmentation == "none" else 0.3
    job = Job(examples, (), full_recipe, lambda share: report(share * parts_share), executor)
    family = family_class.fit(
        replace(
            job,
            members=plan_members(job, folds),
            progress=lambda share: report(parts_share + share * (0.95 - parts_share)),
        )
    )

    scores = _out_of_fold_scores(family, examples.frame, folds, len(examples.classes))
    validation = examples.take(validation_rows(full_recipe, examples, folds))
    weights = member_weights(family.predict(validation.frame), validation.labels, examples.snapshots)
    log_odds, at_risk, recent = scores[:, 0], examples.labels == 0, ages_of(examples) == 0
    branches = branches_of(dataset.features)
    reference = Reference.of(examples, branches, weights, log_odds)
    baseline = family.contributions(examples.frame.iloc[:1], reference, ()).baseline
    report(1.0)
    curves = tuple(family.curves)
    return Model(
        recipe,
        tuple(dataset.features),
        dataset.classes,
        curves,
        family,
        topics,
        reference,
        Calibration.fit(log_odds[recent], at_risk[recent], examples.snapshots),
        Calibration.fit(log_odds, at_risk, examples.snapshots),
        baseline,
    )


def _with_topics(dataset: Dataset, recipe: Recipe) -> "tuple[Dataset, Topics | None]":
    """The examples with any text replaced by its topics' shares."""
    if all(feature.kind != "text" for feature in dataset.features):
        return dataset, None
    topics = _topics_class().fit(dataset, recipe.topics, recipe.seed)
    frame = conform(topics.transform(dataset.frame), topics.features)
    return replace(dataset, frame=frame, features=topics.features), topics


def _topics_class() -> "type[Topics]":
    # Imported late: only a model with text needs scikit-learn.
    from training.parts.topics import Topics

    return Topics


def _out_of_fold_scores(family: Family, frame: pd.DataFrame, folds: np.ndarray, classes: int) -> np.ndarray:
    scores = np.empty((len(frame), classes))
    for rows, chunk in _chunks(frame):
        scores[rows] = family.predict(chunk)[folds[rows], np.arange(len(chunk))]
    return scores


def _chunks(frame: pd.DataFrame) -> Iterator[tuple[slice, pd.DataFrame]]:
    for start in range(0, len(frame), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        yield rows, frame.iloc[rows].reset_index(drop=True)
