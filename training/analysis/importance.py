"""How far each branch and each column moves a model's risk, over many examples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from training.model import Model


@dataclass(frozen=True)
class Importance:
    """Mean sizes in log-odds, largest first: of a branch's contribution, and of a source column's effect."""

    branches: pd.Series
    columns: pd.Series


def global_importance(model: Model, frame: pd.DataFrame) -> Importance:
    sources = list(dict.fromkeys(feature.source for feature in model.features))
    explanation = model.explain(frame, sources)

    def mean_size(log_odds: np.ndarray, names: list[str]) -> pd.Series:
        return pd.Series(np.abs(log_odds).mean(axis=0), names).sort_values(ascending=False, kind="stable")

    return Importance(
        mean_size(explanation.contributions, list(model.branches)), mean_size(explanation.effects, sources)
    )
