"""Turns a shard of students into the rows that hold their scores. It touches no database."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from scorer.scoring.reasons import Reasoner, Reasons
from training.model import Model

# Rounding thirteen contributions to this many places keeps their sum within 1e-5.
DECIMALS = 6


@dataclass(frozen=True)
class Shard:
    model: Model
    reasoner: Reasoner
    most_reasons: int
    # prediction_id, and the other columns of `predictions` that need no model.
    keys: pa.Table
    frame: pd.DataFrame
    facts: pd.DataFrame


def score_shard(shard: Shard) -> dict[str, pa.Table]:
    """The rows for each table, parents first."""
    model, ids = shard.model, shard.keys["prediction_id"]
    found = model.explain(shard.frame, [wording.source for wording in shard.reasoner.wordings])
    predictions = {
        **dict(zip(shard.keys.column_names, shard.keys.columns, strict=True)),
        "risk": np.ascontiguousarray(found.probabilities[:, 0]),
        "predicted_outcome": pa.array(model.classes).take(found.probabilities.argmax(axis=1)),
        "top_branch": pa.array(model.branches).take(found.contributions.argmax(axis=1)),
        "probabilities": _matrix_lists(found.probabilities),
    }
    contributions = {"prediction_id": ids, "log_odds": _matrix_lists(found.contributions.round(DECIMALS))}
    tables = {"predictions": pa.table(predictions), "contributions": pa.table(contributions)}
    if shard.reasoner.wordings:
        tables["reasons"] = _reason_rows(
            shard, shard.reasoner.choose(found.effects, shard.facts, shard.most_reasons)
        )
    return tables


def _reason_rows(shard: Shard, reasons: Reasons) -> pa.Table:
    counts = np.bincount(reasons.students, minlength=len(shard.keys))
    lengths, wordings = counts[counts > 0], shard.reasoner.wordings
    features = pa.array([wording.feature for wording in wordings])
    branches = pa.array([wording.branch for wording in wordings])
    return pa.table(
        {
            "prediction_id": shard.keys["prediction_id"].filter(counts > 0),
            "features": _lists(features.take(reasons.sources), lengths),
            "branches": _lists(branches.take(reasons.sources), lengths),
            "wordings": _lists(reasons.words, lengths),
            "log_odds": _lists(pa.array(reasons.effects.round(DECIMALS)), lengths),
        }
    )


def _matrix_lists(matrix: np.ndarray) -> pa.Array:
    return _lists(pa.array(matrix.ravel()), np.full(len(matrix), matrix.shape[1]))


def _lists(elements: pa.Array, lengths: np.ndarray) -> pa.Array:
    """Lists, each of the next so many elements."""
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(lengths)).astype(np.int32), elements)
