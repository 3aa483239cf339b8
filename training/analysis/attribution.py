"""What moves a model's risk: over many examples, and for one example by the shap and lime libraries.

Both libraries vary the cells of a table of numbers. Here a cell holds the number of the row that a source's
features are taken from, so a column and all that derives from it move together, whatever their kinds.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from training.data import conform, stack_frames
from training.model import Model

SHAP_COALITIONS = 600
LIME_SAMPLES = 10_000
ROWS_PER_PREDICTION = 8192


@dataclass(frozen=True)
class Importance:
    """Mean sizes in log-odds, largest first: of a branch's contribution, and of a source column's effect."""

    branches: pd.Series
    columns: pd.Series


def global_importance(model: Model, frame: pd.DataFrame) -> Importance:
    """The importance of each branch and each source column over the frame's rows."""
    sources = list(dict.fromkeys(feature.source for feature in model.features))
    explanation = model.explain(frame, sources)

    def mean_size(log_odds: np.ndarray, names: list[str]) -> pd.Series:
        return pd.Series(np.abs(log_odds).mean(axis=0), names).sort_values(ascending=False, kind="stable")

    return Importance(
        mean_size(explanation.contributions, list(model.branches)), mean_size(explanation.effects, sources)
    )


@dataclass(frozen=True)
class Attribution:
    """One example's log-odds, divided among the source columns."""

    # The baseline plus the sources' values is the log-odds: exactly for SHAP, roughly for LIME.
    baseline: float
    by_source: pd.Series
    # The share of the model's variation around the example that LIME's line explains.
    fit: float | None = None


class Mixtures:
    """The model's log-odds for examples that take each source from the example or from a background row."""

    def __init__(self, model: Model, example: pd.DataFrame, background: pd.DataFrame) -> None:
        self.model = model
        self.sources = list(dict.fromkeys(feature.source for feature in model.features))
        self.rows = stack_frames(conform(background, model.features), conform(example, model.features))
        cells = np.repeat(np.arange(len(self.rows), dtype=float)[:, None], len(self.sources), axis=1)
        self.background, self.example = cells[:-1], cells[-1]

    def log_odds(self, cells: np.ndarray) -> np.ndarray:
        """The log-odds of each mixture. `cells` is (mixtures, sources), and holds row numbers."""
        pieces = np.split(cells.astype(np.intp), range(ROWS_PER_PREDICTION, len(cells), ROWS_PER_PREDICTION))
        return logit(np.concatenate([self.model.predict(self._frame(piece))[:, 0] for piece in pieces]))

    def _frame(self, cells: np.ndarray) -> pd.DataFrame:
        rows_of = dict(zip(self.sources, cells.T, strict=True))
        return pd.DataFrame(
            {
                feature.name: self.rows[feature.name].array.take(rows_of[feature.source])
                for feature in self.model.features
            }
        )


def by_shap(model: Model, example: pd.DataFrame, background: pd.DataFrame) -> Attribution:
    """Shapley values against the background, estimated by Kernel SHAP from sampled coalitions."""
    from shap import KernelExplainer

    mixtures = Mixtures(model, example, background)
    explainer = KernelExplainer(mixtures.log_odds, mixtures.background)
    # The library draws from NumPy's global generator, and takes no seed.
    np.random.seed(0)
    coalitions = SHAP_COALITIONS + 10 * len(mixtures.sources)
    values = explainer.shap_values(mixtures.example, nsamples=coalitions, l1_reg=False, silent=True)
    return Attribution(float(explainer.expected_value), pd.Series(values, mixtures.sources))


def by_lime(model: Model, example: pd.DataFrame, background: pd.DataFrame) -> Attribution:
    """The weights of a line fitted to mixtures in which each source is the example's own half the time."""
    from lime.lime_tabular import LimeTabularExplainer

    mixtures = Mixtures(model, example, background)
    count = len(mixtures.sources)
    explainer = LimeTabularExplainer(
        np.vstack([mixtures.background, np.tile(mixtures.example, (len(background), 1))]),
        mode="regression",
        categorical_features=range(count),
        discretize_continuous=False,
        feature_selection="none",
        random_state=0,
    )
    line = explainer.explain_instance(
        mixtures.example, mixtures.log_odds, num_features=count, num_samples=LIME_SAMPLES
    )
    weights = [weight for _, weight in sorted(line.local_exp[1])]
    return Attribution(float(line.intercept[1]), pd.Series(weights, mixtures.sources), float(line.score))


METHODS: dict[str, Callable[[Model, pd.DataFrame, pd.DataFrame], Attribution]] = {
    "shap": by_shap,
    "lime": by_lime,
}
