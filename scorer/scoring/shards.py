"""Turns a shard of students into the rows that hold their scores. It touches no database."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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
        "probabilities": _matrix_literals(found.probabilities),
    }
    contributions = {"prediction_id": ids, "log_odds": _matrix_literals(found.contributions.round(DECIMALS))}
    tables = {"predictions": pa.table(predictions), "contributions": pa.table(contributions)}
    if shard.reasoner.wordings:
        tables["reasons"] = _reason_rows(
            shard, shard.reasoner.choose(found.effects, shard.facts, shard.most_reasons)
        )
    return tables


def _reason_rows(shard: Shard, reasons: Reasons) -> pa.Table:
    counts = np.bincount(reasons.students, minlength=len(shard.keys))
    lengths, wordings = counts[counts > 0], shard.reasoner.wordings
    features = _quoted(pa.array([wording.feature for wording in wordings]))
    branches = _quoted(pa.array([wording.branch for wording in wordings]))
    return pa.table(
        {
            "prediction_id": shard.keys["prediction_id"].filter(counts > 0),
            "features": _literals(features.take(reasons.sources), lengths),
            "branches": _literals(branches.take(reasons.sources), lengths),
            "wordings": _literals(_quoted(reasons.words), lengths),
            "log_odds": _literals(pa.array(reasons.effects.round(DECIMALS)), lengths),
        }
    )


def _matrix_literals(matrix: np.ndarray) -> pa.Array:
    return _literals(pa.array(matrix.ravel()), np.full(len(matrix), matrix.shape[1]))


def _literals(elements: pa.Array, lengths: Sequence[int] | np.ndarray) -> pa.Array:
    """Postgres array literals, each of the next so many elements."""
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    lists = pa.ListArray.from_arrays(offsets, elements.cast(pa.string()))
    return pc.binary_join_element_wise("{", pc.binary_join(lists, ","), "}", "")


def _quoted(texts: pa.Array) -> pa.Array:
    escaped = pc.replace_substring(pc.replace_substring(texts, "\\", "\\\\"), '"', '\\"')
    return pc.binary_join_element_wise('"', escaped, '"', "")
