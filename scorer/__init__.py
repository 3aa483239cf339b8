"""The early-warning service: records in, a nightly list out. `Service` is its Python API."""

from scorer.errors import ScorerError
from scorer.service import Service

__all__ = ["ScorerError", "Service"]
