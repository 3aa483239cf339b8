"""What a model may learn from: one checkpoint's labelled examples, with the guards applied."""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scorer.findings import Finding
from scorer.targets import Examples, Target
from scorer.targets.kept_out import find_give_aways, unlike_current_students
from training.baselines import out_of_fold_baselines
from training.data import Dataset
from training.families import steps_wanted
from training.model import Model


@dataclass(frozen=True)
class TrainingExamples:
    """The labelled examples, without the columns that a model must not learn from."""

    examples: Examples
    # One for each column that is kept out.
    findings: list[Finding]
    _datasets: dict[int, Dataset] = field(default_factory=dict)

    @property
    def kept_out(self) -> frozenset[str]:
        """The columns that no model may read."""
        return frozenset(finding.subject for finding in self.findings)

    def dataset(self, steps: int = 0) -> Dataset:
        """The features and labels, with at least `steps` terms of each per-term column."""
        if steps not in self._datasets:
            self._datasets[steps] = self.examples.dataset(steps, self.kept_out)
        return self._datasets[steps]

    @property
    def labelled_through(self) -> date | None:
        """The start of the latest term among the examples, where there is a calendar."""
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
        """Each baseline's out-of-fold probabilities."""
        return out_of_fold_baselines(self.dataset())

    def out_of_fold(self, model: Model) -> np.ndarray:
        """Each example's probabilities from the member of this model that never saw its student."""
        dataset = self.dataset(steps_wanted(model.recipe.family))
        return model.out_of_fold(dataset.frame, dataset.students)


def training_examples(target: Target, checkpoint: str) -> TrainingExamples:
    """The one source of training examples, for the nightly run and for every report."""
    labelled, found = unlike_current_students(target, checkpoint)
    examples = labelled.sample(target.config.model.max_examples)
    dataset = examples.dataset()
    columns = target.config.columns
    give_aways = find_give_aways(dataset, [name for name in columns if not columns[name].insist])
    found = list({finding.subject: finding for finding in (*found, *give_aways)}.values())
    return TrainingExamples(examples, found, {} if found else {0: dataset})


def row_hashes(frame: pd.DataFrame) -> np.ndarray:
    """A hash of each row's values, whatever the order of the columns."""
    return pd.util.hash_pandas_object(frame[sorted(frame.columns)], index=False, categorize=False).to_numpy()


def digest(*parts: Any) -> str:
    """A hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
