"""What a model may learn from: one checkpoint's labelled examples, with the guards applied."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scorer.findings import Finding
from scorer.records.give_aways import GiveAwayCheck
from scorer.targets import Examples, Target
from scorer.targets.features import PROGRAMME_CHANGES, SEASON, TERMS_ATTENDED, TERMS_MISSED, history_name
from training.baselines import out_of_fold_baselines
from training.data import Dataset
from training.families import steps_wanted
from training.model import Model

# Built from the calendar, and so always known in time.
ATTENDANCE = frozenset(map(history_name, (TERMS_ATTENDED, TERMS_MISSED, PROGRAMME_CHANGES, SEASON)))


@dataclass(frozen=True)
class TrainingExamples:
    """The labelled examples, without the columns that give the outcome away."""

    examples: Examples
    give_aways: list[Finding]
    _datasets: dict[int, Dataset] = field(default_factory=dict)

    @property
    def kept_out(self) -> frozenset[str]:
        return frozenset(alert.subject for alert in self.give_aways)

    def dataset(self, steps: int = 0) -> Dataset:
        if steps not in self._datasets:
            self._datasets[steps] = self.examples.dataset(steps, self.kept_out)
        return self._datasets[steps]

    @property
    def labelled_through(self) -> date | None:
        terms = self.examples.terms
        return None if terms is None else self.examples.records.terms.at[terms.max(), "starts_on"].date()

    @cached_property
    def signature(self) -> str:
        """Changes with the target or the allowed inputs, and with nothing else."""
        config, dataset = self.examples.config, self.dataset()
        sources = {feature.source for feature in dataset.features}
        derived = {
            name: rule.model_dump() for name, rule in config.derived.items() if {*rule.operands} <= sources
        }
        features = sorted(map(repr, dataset.features))
        return digest(config.target.model_dump(exclude={"awards"}), dataset.classes, features, derived)

    def fingerprint(self, family: str) -> str:
        """Changes with anything that could change this family's candidate."""
        dataset = self.dataset(steps_wanted(family))
        keys = pd.DataFrame({"student": dataset.students, "label": dataset.labels, "period": dataset.periods})
        rows = row_hashes(dataset.frame).tobytes() + row_hashes(keys).tobytes()
        recipe = self.examples.config.model.recipe(family).model_dump()
        return digest(self.signature, recipe, hashlib.sha256(rows).hexdigest())

    @cached_property
    def baselines(self) -> dict[str, np.ndarray]:
        return out_of_fold_baselines(self.dataset())

    def out_of_fold(self, model: Model) -> np.ndarray:
        """Each example's probabilities from the member of this model that never saw its student."""
        dataset = self.dataset(steps_wanted(model.recipe.family))
        return model.out_of_fold(dataset.frame, dataset.students)


def training_examples(target: Target, checkpoint: str) -> TrainingExamples:
    """The one source of training examples, for the nightly run and for every report."""
    config = target.config
    examples = target.examples(checkpoint).labelled().sample(config.model.max_examples)
    dataset = examples.dataset()
    give_aways = find_give_aways(dataset, [name for name, column in config.columns.items() if column.insist])
    return TrainingExamples(examples, give_aways, {} if give_aways else {0: dataset})


def find_give_aways(dataset: Dataset, insisted: Collection[str]) -> list[Finding]:
    """One alert for each source column to keep out of the model."""
    judge = GiveAwayCheck(dataset.labels, None if dataset.periods is None else dataset.students)
    found: dict[str, str] = {}
    for feature in dataset.features:
        if feature.source in found or feature.source in insisted or feature.source in ATTENDANCE:
            continue
        if how := judge.gives_away(dataset.frame[feature.name]):
            found[feature.source] = how
    return [
        Finding(
            "give_away",
            source,
            f"Column {source!r} gives the outcome away {how}, so it is kept out of the model. "
            "Set its `known` to a later checkpoint or `input = false`, or, if it really is known in time, "
            "`insist = true`.",
            "note",
        )
        for source, how in found.items()
    ]


def row_hashes(frame: pd.DataFrame) -> np.ndarray:
    """A hash of each row's values, whatever the order of the columns."""
    return pd.util.hash_pandas_object(frame[sorted(frame.columns)], index=False, categorize=False).to_numpy()


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
