"""The declared schema, which the migrations are tested to equal."""

from scorer.database.schema import advising, analysis, monitoring, records, results
from scorer.database.schema.parts import metadata

__all__ = ["advising", "analysis", "metadata", "monitoring", "records", "results"]
