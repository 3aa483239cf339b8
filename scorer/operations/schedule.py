"""Cron expressions, read as cron reads them. APScheduler's own reading differs."""

from collections.abc import Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Schedule:
    """Gives its times in UTC, since local times do not compare rightly in the hour that repeats."""

    def __init__(self, expression: str, time_zone: str) -> None:
        self.expression = NICKNAMES.get(expression.strip(), expression)
        self.zone = ZoneInfo(time_zone)

    def next_after(self, moment: datetime) -> datetime:
        return next(time for time in self._times(moment) if time > moment)

    def latest(self, moment: datetime) -> datetime:
        """The last scheduled time that is not after `moment`."""
        latest = next(time for time in self._times(moment, reverse=True) if time <= moment)
        # Looking back from the repeated hour passes over times in its first occurrence.
        while (following := self.next_after(latest)) <= moment:
            latest = following
        return latest

    def _times(self, start: datetime, reverse: bool = False) -> Iterator[datetime]:
        return (
            time.astimezone(UTC) for time in CronSim(self.expression, start.astimezone(self.zone), reverse)
        )
