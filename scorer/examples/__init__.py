"""Turns records into examples and labels, using only what was known at the time.

Training, scoring and backtests all start from `build_cohorts`.
"""

from datetime import date

from scorer.config import Config
from scorer.errors import ScorerError
from scorer.examples.cohorts import Cohorts, Examples
from scorer.examples.persistence import PersistenceCohorts
from scorer.examples.recorded import RecordedCohorts
from scorer.examples.records import Records
from scorer.examples.snapshot import read_records

__all__ = ["Cohorts", "Examples", "Records", "build_cohorts", "read_records"]


def build_cohorts(records: Records, config: Config, as_of: date | None = None) -> Cohorts:
    """The cohorts as they stood on a past date, or tonight's."""
    today = config.today()
    if config.target.kind == "recorded":
        if as_of is not None:
            raise ScorerError("--as-of needs a calendar, and records with an outcome column have no dates.")
        return RecordedCohorts(records, config, today)
    if as_of is not None and as_of > today:
        raise ScorerError(f"--as-of {as_of} is in the future.")
    as_of = as_of or today
    return PersistenceCohorts(records.cut(config, as_of, tonight=as_of == today), config, as_of)
