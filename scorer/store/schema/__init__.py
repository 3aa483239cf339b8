"""The declared schema, which the migrations are tested to equal."""

from scorer.store.schema import (
    advising,
    analysis,
    identities,
    monitoring,
    people,
    progress,
    records,
    results,
    summaries,
)
from scorer.store.schema.parts import metadata

__all__ = [
    "advising",
    "analysis",
    "identities",
    "metadata",
    "monitoring",
    "people",
    "progress",
    "records",
    "results",
    "summaries",
]
