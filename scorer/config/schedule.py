"""The settings of the worker and the weekly mail, and cron expressions read as cron reads them."""

from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parseaddr
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, field_validator

from scorer.config.section import Section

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


def _check_cron(expression: str) -> str:
    try:
        Schedule(expression, "UTC").next_after(datetime.now(UTC))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f"{str(error) or 'No date matches'}. Write a cron expression such as '0 2 * * *'"
        ) from None
    return expression


Cron = Annotated[str, AfterValidator(_check_cron)]


class Digest(Section):
    """The `[digest]` section: the weekly mail to advisers. Its server is SCORER_SMTP_URL, which is secret."""

    sender: str
    # The address of the web pages.
    link: str
    # In the worker's time zone.
    schedule: Cron = "0 7 * * mon"

    @field_validator("sender")
    @classmethod
    def _is_address(cls, sender: str) -> str:
        if not (sender.isprintable() and all(parseaddr(sender)[1].partition("@"))):
            raise ValueError("Write a mail address, such as 'Advising <advising@example.edu>'")
        return sender

    @field_validator("link")
    @classmethod
    def _is_web_address(cls, link: str) -> str:
        if not link.startswith(("https://", "http://")) or len(link.split()) > 1:
            raise ValueError("Write the address of the web pages, such as 'https://risk.example.edu'")
        return link


class Worker(Section):
    """The `[worker]` section: when it runs, when it calls for attention, and what is kept."""

    schedule: Cron = "0 2 * * *"
    time_zone: str = "UTC"
    # The worker ends a run that takes longer, so that a hung one cannot block later nights.
    timeout_hours: float = Field(default=6, gt=0)
    # How long after a run was due `scorer status` starts to call the list stale.
    grace_hours: float = Field(default=6, ge=0, le=24 * 366)
    # What operators are told. The addresses are secret, so they are not part of the config.
    notify: Literal["problems", "every_run"] = "problems"
    # How long old runs' detail and losing candidates are kept.
    keep_days: int = Field(default=90, ge=1, le=36_500)
    # How many former champions of each checkpoint stay available for a rollback, however old.
    keep_champions: int = Field(default=3, ge=1, le=10_000)

    @field_validator("time_zone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone. Write one such as 'Europe/Lisbon'") from None
        return name

    def timetable(self) -> Schedule:
        return Schedule(self.schedule, self.time_zone)
