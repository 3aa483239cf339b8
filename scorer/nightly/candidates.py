"""One checkpoint's training examples, and the candidates that are trained on them."""

import hashlib
import json
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scorer.examples import Cohorts, Examples
from scorer.monitoring.alerts import Alert
from scorer.monitoring.give_aways import find_give_aways
from scorer.terminal import step
from training.baselines import out_of_fold_baselines
from training.data import Dataset
from training.families import steps_wanted
from training.metrics import calibration_bins, row_log_loss, summarise
from training.model import Model, fit_model


@dataclass(frozen=True)
class Candidate:
    model: Model
    # Each training example's out-of-fold log-loss.
    losses: np.ndarray
    metrics: dict[str, Any]


@dataclass(frozen=True)
class TrainingExamples:
    """The labelled examples, without the columns that give the outcome away."""

    examples: Examples
    give_aways: list[Alert]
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
        return digest(config.target.model_dump(), dataset.classes, features, derived)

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

    def losses_of(self, model: Model) -> np.ndarray:
        return row_log_loss(self.dataset().labels, self._out_of_fold(model))

    def train(self, family: str, cluster: Executor | None) -> Candidate:
        dataset = self.dataset(steps_wanted(family))
        with step(
            f"Training {family} for {self.examples.checkpoint} on {len(dataset):,} examples"
        ) as progress:
            model = fit_model(self.examples.config.model.recipe(family), dataset, progress, cluster)
            predicted, labels = self._out_of_fold(model), dataset.labels
            metrics: dict[str, Any] = {
                **summarise(labels, predicted),
                "calibration": [asdict(part) for part in calibration_bins(labels == 0, predicted[:, 0])],
                "baselines": {name: summarise(labels, found) for name, found in self.baselines.items()},
            }
        return Candidate(model, row_log_loss(labels, predicted), metrics)

    def _out_of_fold(self, model: Model) -> np.ndarray:
        dataset = self.dataset(steps_wanted(model.recipe.family))
        return model.out_of_fold(dataset.frame, dataset.students)


def training_examples(cohorts: Cohorts, checkpoint: str) -> TrainingExamples:
    config = cohorts.config
    examples = cohorts.examples(checkpoint).labelled().sample(config.model.max_examples)
    dataset = examples.dataset()
    give_aways = find_give_aways(dataset, [name for name, column in config.columns.items() if column.insist])
    return TrainingExamples(examples, give_aways, {} if give_aways else {0: dataset})


def row_hashes(frame: pd.DataFrame) -> np.ndarray:
    """A hash of each row's values, whatever the order of the columns."""
    return pd.util.hash_pandas_object(frame[sorted(frame.columns)], index=False, categorize=False).to_numpy()


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
