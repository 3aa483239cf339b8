"""Sets predictions beside what happened. The backtest and the model card share these figures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scorer.config import Config
from scorer.disclosure import SMALLEST_GROUP
from scorer.reports.intervals import auc_estimate, mean_estimate, share_estimate
from scorer.reports.splits import class_positions
from scorer.scoring.listing import cut_list
from scorer.statistics import Estimate
from scorer.targets import Examples
from scorer.targets.examples import AT_RISK
from training.metrics import calibration_bins, calibration_error, row_log_loss

TOP_TENTH = 0.1
MOST_BINS = 10
FEWEST_IN_A_BIN = 25


@dataclass(frozen=True)
class Figures:
    log_loss: Estimate
    # Its log-loss less the model's, so above zero is worse. None for the model itself.
    against_model: Estimate | None
    auc: Estimate | None
    # Of those listed, the share who were at risk; and of those at risk, the share who were listed.
    precision: Estimate | None
    recall: Estimate | None
    calibration_error: float | None


@dataclass(frozen=True)
class Rate:
    """How a group's mean risk compares with the share who had the at-risk outcome."""

    name: str
    examples: int | None = None
    predicted: float | None = None
    observed: Estimate | None = None


@dataclass(frozen=True)
class Evaluation:
    overall: Rate
    # The model first, then the baselines.
    models: dict[str, Figures]
    # These two are the model's.
    bands: list[Rate]
    calibration: list[Rate]


def past_capacity(config: Config) -> int | float:
    """A number of places for each adviser or programme says nothing of a past list's length."""
    capacity = config.list.capacity
    return TOP_TENTH if isinstance(capacity, int) and config.list.per != "overall" else capacity


def describe_capacity(capacity: int | float) -> str:
    return f"the top {capacity:,}" if isinstance(capacity, int) else f"the top {capacity * 100:.3g}%"


def tabulate(
    examples: Examples, classes: tuple[str, ...], predictions: dict[str, np.ndarray], capacity: int | float
) -> dict[str, pd.DataFrame]:
    """For the model, which comes first, and each baseline: a row for each example that has a label.

    Each term's list and bands are cut among all its examples, as nobody knew who would get a label.
    """
    config, known = examples.config, examples.labels >= 0
    labels = class_positions(examples.labelled(), classes)
    terms = 0 if examples.terms is None else examples.terms
    tables: dict[str, pd.DataFrame] = {}
    for name, probabilities in predictions.items():
        rows = pd.DataFrame({"student_id": examples.student_ids, "group": terms, "risk": probabilities[:, 0]})
        rows["listed"] = _in_top(rows, capacity)
        if not tables:
            reached = [_in_top(rows, share) for share in config.list.bands.values()]
            rows["band"] = pd.Categorical.from_codes(np.argmax(reached, axis=0), list(config.list.bands))
        tables[name] = rows[known].assign(
            student=examples.students[known],
            at_risk=labels == AT_RISK,
            loss=row_log_loss(labels, probabilities[known]),
        )
    return tables


def evaluate(tables: dict[str, pd.DataFrame]) -> Evaluation:
    model = next(iter(tables.values()))
    return Evaluation(
        overall=_rate("Everybody", model),
        models={name: _figures(rows, None if rows is model else model) for name, rows in tables.items()},
        bands=_band_rates(model),
        calibration=_calibration_rates(model),
    )


def is_small(rows: pd.DataFrame) -> bool:
    return rows["student"].nunique() < SMALLEST_GROUP


def _in_top(rows: pd.DataFrame, capacity: int | float) -> np.ndarray:
    return rows.index.isin(cut_list(rows, capacity).index)


def _figures(rows: pd.DataFrame, model: pd.DataFrame | None) -> Figures:
    at_risk, risk, loss, students = (rows[name].to_numpy() for name in ("at_risk", "risk", "loss", "student"))
    listed = rows[rows["listed"]]
    return Figures(
        log_loss=mean_estimate(loss, students),
        against_model=None if model is None else mean_estimate(loss - model["loss"].to_numpy(), students),
        auc=auc_estimate(at_risk, risk, students),
        precision=_share(listed, "at_risk"),
        recall=None if is_small(listed) else _share(rows[at_risk], "listed"),
        calibration_error=calibration_error(at_risk, risk),
    )


def _share(rows: pd.DataFrame, column: str) -> Estimate | None:
    return None if is_small(rows) else share_estimate(rows[column].to_numpy(), rows["student"].to_numpy())


def _rate(name: str, rows: pd.DataFrame) -> Rate:
    if is_small(rows):
        return Rate(name)
    return Rate(name, len(rows), float(rows["risk"].mean()), _share(rows, "at_risk"))


def _band_rates(rows: pd.DataFrame) -> list[Rate]:
    """A small band is merged with its neighbour. Merely hidden, it could be worked out from the rest."""
    groups: list[list[str]] = []
    for band in rows["band"].cat.categories:
        if groups and is_small(rows[rows["band"].isin(groups[-1])]):
            groups[-1].append(band)
        else:
            groups.append([band])
    if len(groups) > 1 and is_small(rows[rows["band"].isin(groups[-1])]):
        groups[-2:] = [groups[-2] + groups[-1]]
    return [_rate(" + ".join(bands), rows[rows["band"].isin(bands)]) for bands in groups]


def _calibration_rates(rows: pd.DataFrame) -> list[Rate]:
    rising = rows.sort_values("risk")
    count = int(np.clip(len(rows) // FEWEST_IN_A_BIN, 1, MOST_BINS))
    bins = calibration_bins(rising["at_risk"].to_numpy(), rising["risk"].to_numpy(), count)
    ends = np.cumsum([part.n for part in bins])
    rates = (_rate(str(place + 1), rising[end - bins[place].n : end]) for place, end in enumerate(ends))
    return [rate for rate in rates if rate.observed]
