"""Turns records into examples and labels, using only what was known at the time.

Training, scoring and backtests all start from `build_cohorts`.
"""

from datetime import date

from scorer.config import Config
from scorer.errors import DateRefused
from scorer.examples.cohorts import Cohorts, Examples
from scorer.examples.persistence import PersistenceCohorts
from scorer.examples.recorded import RecordedCohorts
from scorer.examples.records import Records
from scorer.examples.snapshot import read_records

__all__ = ["Cohorts", "Examples", "Records", "build_cohorts", "check_as_of", "read_records"]


def build_cohorts(records: Records, config: Config, as_of: date | None = None) -> Cohorts:
    """The cohorts as they stood on a past date, or tonight's."""
    check_as_of(config, as_of)
    today = config.today()
    if config.target.kind == "recorded":
        return RecordedCohorts(records, config, today)
    as_of = as_of or today
    return PersistenceCohorts(records.cut(config, as_of, tonight=as_of == today), config, as_of)


def check_as_of(config: Config, as_of: date | None) -> None:
    if as_of and config.target.kind == "recorded":
        raise DateRefused("--as-of needs a calendar, and records with an outcome column have no dates.")
    if as_of and as_of > config.today():
        raise DateRefused(f"--as-of {as_of} is in the future.")
