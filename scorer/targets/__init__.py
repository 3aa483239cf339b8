"""Turns records into examples and labels, using only what was known at the time.

Training, scoring and backtests all start from `open_target`.
"""

from dataclasses import replace
from datetime import date

from scorer.config import Config
from scorer.config.target import MAIN
from scorer.errors import DateRefused
from scorer.records.snapshot import Records
from scorer.targets.courses import CoursesTarget
from scorer.targets.examples import Examples
from scorer.targets.graduation import GraduationTarget
from scorer.targets.label_checks import check_labels
from scorer.targets.persistence import PersistenceTarget
from scorer.targets.recorded import RecordedTarget
from scorer.targets.silent_feeds import silent_feeds
from scorer.targets.target import Checkpoint, Target

__all__ = ["Checkpoint", "Examples", "Target", "check_as_of", "open_target"]

KINDS: dict[str, type[Target]] = {
    "recorded": RecordedTarget,
    "persistence": PersistenceTarget,
    "courses": CoursesTarget,
    "graduation": GraduationTarget,
}


def open_target(records: Records, config: Config, as_of: date | None = None, name: str = MAIN) -> Target:
    """The named target as it stood on a past date, or tonight, without the labels that cannot be trusted."""
    check_as_of(config, as_of)
    config, today = config.for_target(name), config.today()
    day = as_of or today
    never_enrolled = len(records.students) - records.enrolments["student"].nunique()
    if config.target.has_calendar:
        records = records.cut(config, day, tonight=day == today)
    unchecked = KINDS[config.target.kind](records, config, day, name)
    withheld, findings = check_labels(unchecked, never_enrolled)
    silent = silent_feeds(unchecked.dated) if unchecked.dated and name == MAIN else []
    return replace(unchecked, withheld=withheld, findings=(*findings, *silent))


def check_as_of(config: Config, as_of: date | None) -> None:
    """Raises `DateRefused` for a date in the future, or for any where the records have no dates."""
    if as_of and not config.target.has_calendar:
        raise DateRefused("--as-of needs a calendar, and records with an outcome column have no dates.")
    if as_of and as_of > config.today():
        raise DateRefused(f"--as-of {as_of} is in the future.")
