"""Tonight's scores in memory, as the list and the monitors read them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scorer.examples import Examples
from training.data import Dataset
from training.model import Model


@dataclass(frozen=True)
class Champion:
    model_version: int
    model: Model
    # Tonight's training examples, with the features that this model reads.
    dataset: Dataset
    # What `Examples.inputs` needs to build those features.
    steps: int
    kept_out: frozenset[str]

    def frame_of(self, examples: Examples) -> pd.DataFrame:
        return examples.inputs(self.steps, self.kept_out).frame


@dataclass(frozen=True)
class ScoredCohort:
    """The current students of one checkpoint. `frame` and `risk` are in the order of `examples`."""

    champion: Champion
    examples: Examples
    frame: pd.DataFrame
    risk: np.ndarray
