"""Runs the nightly job on a schedule. Postgres, not the scheduler, decides whether a run is still owed."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import psycopg
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from scorer.config import Config
from scorer.errors import RunInProgress, ScorerError
from scorer.monitoring.notices import notify
from scorer.progress import log
from scorer.store.connection import database_url, open_database
from scorer.store.demo import check_same_origin
from scorer.store.lock import WORKER_LOCK, fail_orphans, run_lock, run_lock_is_held
from scorer.worker.night import Ending

# Between scheduled times, the worker looks this often for a changed config or a run that it still owes.
HEARTBEAT = timedelta(seconds=5)
LONGEST_PAUSE_SECONDS = 300
# A run that dies this often in one night, as for lack of memory, waits for the next.
INTERRUPTIONS_ALLOWED = 3

PUBLISHED_SINCE = "SELECT FROM scorer.runs WHERE status = 'succeeded' AND NOT replay AND started_at >= %s"


@dataclass
class Night:
    """The run that the schedule last called for."""

    due: datetime
    settled: bool = False
    interruptions: int = 0
    pause_seconds: float = 1
    retry_at: float = 0
    reported_obstacle: bool = False

    def postpone(self) -> None:
        self.retry_at = time.monotonic() + self.pause_seconds
        self.pause_seconds = min(2 * self.pause_seconds, LONGEST_PAUSE_SECONDS)


class Wakings(BaseTrigger):
    """Each scheduled time, and a heartbeat between them."""

    def __init__(self, worker: "Worker") -> None:
        self.worker = worker

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        if previous_fire_time is None:
            return now
        return min(self.worker.config.worker.timetable().next_after(now), now + HEARTBEAT)


class Worker:
    def __init__(self, read_config: Callable[[], Config]) -> None:
        self.read_config = read_config
        self.config = read_config()
        self.config_fault: str | None = None
        self.url = database_url()
        self.night: Night | None = None
        self.stopping = threading.Event()

    def serve(self) -> None:
        """Returns after SIGTERM or Ctrl-C. A run in progress is rolled back and marked as failed."""
        with open_database(self.url) as connection:
            check_same_origin(connection, self.config.demo)
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop_signal, lambda *_: self.stopping.set())
        # It would warn of every heartbeat that falls during a run.
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        scheduler = BackgroundScheduler(timezone=UTC)
        scheduler.add_job(self.wake, Wakings(self), max_instances=1, coalesce=True, misfire_grace_time=None)
        log.info("Worker started")
        scheduler.start()
        self.stopping.wait()
        scheduler.shutdown()
        log.info("Worker stopped")

    def wake(self) -> None:
        self.reread_config()
        due = self.config.worker.timetable().latest(datetime.now(UTC))
        if self.night is None or self.night.due != due:
            self.night = Night(due)
        night = self.night
        if night.settled or self.stopping.is_set() or time.monotonic() < night.retry_at:
            return
        try:
            night.settled = self.attempt(night)
        except RunInProgress:
            log.info("Another process holds the run's lock. Waiting for it.")
        except (ScorerError, psycopg.Error, OSError) as obstacle:
            log.error("Cannot run yet, and will try again. %s", obstacle)
            if not night.reported_obstacle:
                notify(self.url, self.config, None, str(obstacle))
                night.reported_obstacle = True
        if night.settled:
            self.announce_next_run()
        else:
            night.postpone()

    def reread_config(self) -> None:
        """A broken config keeps the last good schedule, but nothing is run until it is mended."""
        before = self.config.worker
        try:
            self.config, self.config_fault = self.read_config(), None
        except (ScorerError, psycopg.Error, OSError, UnicodeError) as fault:
            if str(fault) != self.config_fault:
                log.error("Cannot read the config. %s", fault)
            self.config_fault = str(fault)
        if self.config.worker != before:
            self.announce_next_run()

    def announce_next_run(self) -> None:
        schedule = self.config.worker.timetable()
        moment = schedule.next_after(datetime.now(UTC)).astimezone(schedule.zone)
        log.info("The next run is at %s, %s", f"{moment:%Y-%m-%d %H:%M:%S}", schedule.zone)

    def attempt(self, night: Night) -> bool:
        """Whether the night is settled: it has a published run, or a failure that would only repeat."""
        if self.config_fault:
            raise ScorerError(self.config_fault)
        with (
            open_database(database_url(self.url)) as connection,
            run_lock(connection, wait_seconds=0.1, key=WORKER_LOCK),
        ):
            check_same_origin(connection, self.config.demo)
            if run_lock_is_held(connection):
                raise RunInProgress
            if connection.execute(PUBLISHED_SINCE, [night.due]).rowcount:
                return True
            ending = self.run_apart()
            if ending == Ending.LOCKED_OUT:
                raise RunInProgress
            night.interruptions += 1
        concluded = ending in (Ending.SUCCEEDED, Ending.FAILED, None)
        return concluded or night.interruptions >= INTERRUPTIONS_ALLOWED

    def run_apart(self) -> int | None:
        """The run's exit code, or None if it was cut short here.

        A process of its own gives its memory back, and can crash without taking the worker along.
        """
        hours = self.config.worker.timeout_hours
        deadline = time.monotonic() + hours * 3600
        with tempfile.TemporaryFile() as settings:
            settings.write(self.config.model_dump_json().encode())
            settings.seek(0)
            command = [sys.executable, "-P", "-m", "scorer.worker.night"]
            process = subprocess.Popen(command, stdin=settings, start_new_session=True)
        log.info("Starting a run in process %d", process.pid)
        while process.poll() is None and time.monotonic() < deadline and not self.stopping.wait(0.1):
            pass
        if (ending := process.returncode) is None:
            # The run is one transaction, so nothing is left half done.
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            stopped = self.stopping.is_set()
            self.record_death("The worker was stopped." if stopped else "It ran past worker.timeout_hours.")
        elif ending not in tuple(Ending):
            self.record_death(f"Its process died with code {ending}. A code of -9 can mean a lack of memory.")
        return ending

    def record_death(self, why: str) -> None:
        cause = f"The run did not finish. {why}"
        log.error("%s", cause)
        orphans: list[int] = []
        # Failing that, the next holder of the lock marks the run.
        with (
            suppress(ScorerError, psycopg.Error),
            open_database(self.url) as connection,
            run_lock(connection),
        ):
            orphans = fail_orphans(connection, cause)
        if orphans or not self.stopping.is_set():
            notify(self.url, self.config, max(orphans, default=None), cause)
