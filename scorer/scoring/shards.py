"""Turns a shard of students into the rows that hold their scores. It touches no database."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorer.scoring.reasons import Wording
from training.model import Model

# A column that raises the log-odds by less than this is no reason.
SMALLEST_EFFECT = 0.001
# Rounding thirteen contributions to this many places keeps their sum within 1e-5.
DECIMALS = 6


@dataclass(frozen=True)
class Shard:
    model: Model
    wordings: list[Wording]
    most_reasons: int
    # prediction_id, and the other columns of `predictions` that need no model.
    keys: pa.Table
    frame: pd.DataFrame
    facts: pd.DataFrame


def score_shard(shard: Shard) -> dict[str, pa.Table]:
    """The rows for each table, parents first."""
    model, ids = shard.model, shard.keys["prediction_id"]
    found = model.explain(shard.frame, [wording.source for wording in shard.wordings])
    predictions = {
        **dict(zip(shard.keys.column_names, shard.keys.columns, strict=True)),
        "risk": np.ascontiguousarray(found.probabilities[:, 0]),
        "predicted_outcome": pa.array(model.classes).take(found.probabilities.argmax(axis=1)),
        "top_branch": pa.array(model.branches).take(found.contributions.argmax(axis=1)),
        "probabilities": _matrix_literals(found.probabilities),
    }
    contributions = {"prediction_id": ids, "log_odds": _matrix_literals(found.contributions.round(DECIMALS))}
    tables = {"predictions": pa.table(predictions), "contributions": pa.table(contributions)}
    if (found.effects > SMALLEST_EFFECT).any():
        tables["reasons"] = _reasons(shard, found.effects)
    return tables


def _reasons(shard: Shard, effects: np.ndarray) -> pa.Table:
    top = np.argsort(-effects, axis=1, kind="stable")[:, : shard.most_reasons]
    strengths = np.take_along_axis(effects, top, axis=1)
    raises = strengths > SMALLEST_EFFECT
    students, sources = np.nonzero(raises)[0], top[raises]
    texts = [
        wording.words(shard.facts, students[sources == place]) for place, wording in enumerate(shard.wordings)
    ]
    by_source = np.argsort(sources, kind="stable")
    wordings = _quoted(pa.concat_arrays(texts)).take(np.argsort(by_source))

    counts = raises.sum(axis=1)
    lengths = counts[counts > 0]
    features = _quoted(pa.array([wording.feature for wording in shard.wordings]))
    branches = _quoted(pa.array([wording.branch for wording in shard.wordings]))
    return pa.table(
        {
            "prediction_id": shard.keys["prediction_id"].filter(counts > 0),
            "features": _literals(features.take(sources), lengths),
            "branches": _literals(branches.take(sources), lengths),
            "wordings": _literals(wordings, lengths),
            "log_odds": _literals(pa.array(strengths[raises].round(DECIMALS)), lengths),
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
