"""Runs the nightly job and the weekly mail on their schedules.

APScheduler says when to look. Postgres says whether the work is still owed, so a job that fires twice, or
in two workers, is done once.
"""

import logging
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import psycopg
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from scorer.advising.digest import send_digests
from scorer.config import Config
from scorer.config.schedule import Schedule
from scorer.errors import RunInProgress, ScorerError
from scorer.monitoring import notices
from scorer.progress import log
from scorer.store.connection import database_url, open_database
from scorer.store.demo import check_same_origin
from scorer.store.lock import WORKER_LOCK, run_lock, run_lock_is_held
from scorer.store.queries import query
from scorer.worker.run_process import ExitCode, run_in_process

CONFIG_CHECK_SECONDS = 2
FIRST_PAUSE = timedelta(seconds=1)
LONGEST_PAUSE = timedelta(minutes=5)
# Work that is cut short this often, as for lack of memory, waits for its next scheduled time.
TRIES_ALLOWED = 3
RUN, DIGEST = "run", "digest"


class CronTrigger(BaseTrigger):
    """Fires when cron would. APScheduler's own trigger differs on weekdays and on clock changes."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return self.schedule.next_after(now)


@dataclass
class Turn:
    """A job's work for one scheduled time."""

    due: datetime
    finished: bool = False
    tries: int = 0
    pause: timedelta = FIRST_PAUSE
    # Operators are told of a turn's first obstacle alone.
    reported: bool = False


def schedules(config: Config) -> dict[str, Schedule]:
    """The schedule of each job that the config asks for."""
    found = {RUN: config.worker.timetable()}
    if config.digest:
        found[DIGEST] = Schedule(config.digest.schedule, config.worker.time_zone)
    return found


class Worker:
    """`read_config` is called every few seconds, so an edit holds without a restart."""

    def __init__(self, read_config: Callable[[], Config]) -> None:
        self.read_config = read_config
        self.config = read_config()
        self.config_fault: str | None = None
        self.reading_config = threading.Lock()
        self.url = database_url()
        self.turns: dict[str, Turn] = {}
        self.stopping = threading.Event()
        # The jobs share one thread, so a mail that is due with a run tells of the new list.
        self.job_thread = ThreadPoolExecutor(1)
        self.scheduler = BackgroundScheduler(
            executors={"default": self.job_thread, "config": ThreadPoolExecutor(1)},
            # A job that comes due during a run waits for it, however long that takes.
            job_defaults={"max_instances": 2, "misfire_grace_time": None},
            timezone=UTC,
        )

    def serve(self) -> None:
        """Returns after SIGTERM or Ctrl-C. A run in progress is rolled back and marked as failed."""
        with open_database(self.url) as connection:
            check_same_origin(connection, self.config.demo)
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop_signal, lambda *_: self.stopping.set())
        # It would warn of each scheduled time that passes during a long run.
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        log.info("Worker started")
        self.scheduler.start()
        self.add_jobs()
        self.scheduler.add_job(
            self.reread_config, "interval", seconds=CONFIG_CHECK_SECONDS, executor="config"
        )
        self.stopping.wait()
        # While it waits for a job, the scheduler holds a lock that the job needs in order to plan a retry.
        self.scheduler.shutdown(wait=False)
        self.job_thread.shutdown(wait=True)
        log.info("Worker stopped")

    def add_jobs(self) -> None:
        """Each also fires at once, to catch up a scheduled time that was missed."""
        with suppress(JobLookupError):
            self.scheduler.remove_job(DIGEST)
        for job, schedule in schedules(self.config).items():
            self.scheduler.add_job(
                self.fire,
                CronTrigger(schedule),
                [job],
                id=job,
                next_run_time=datetime.now(UTC),
                replace_existing=True,
            )

    def reread_config(self) -> None:
        """A broken config keeps the last good schedules, but nothing is done until it is mended."""
        with self.reading_config:
            before = self.config.worker, self.config.digest, self.config_fault
            try:
                self.config, self.config_fault = self.read_config(), None
            except (ScorerError, psycopg.Error, OSError, UnicodeError) as fault:
                if str(fault) != self.config_fault:
                    log.error("Cannot read the config. %s", fault)
                self.config_fault = str(fault)
                return
            if (self.config.worker, self.config.digest, None) != before:
                self.add_jobs()
            if self.config.worker != before[0]:
                self.announce_next(RUN, self.config.worker.timetable())

    def fire(self, job: str) -> None:
        """Does the work of the job's last scheduled time, or plans another try."""
        self.reread_config()
        if self.stopping.is_set() or not (schedule := schedules(self.config).get(job)):
            return
        due = schedule.latest(datetime.now(UTC))
        if job not in self.turns or self.turns[job].due != due:
            self.turns[job] = Turn(due)
        turn = self.turns[job]
        if turn.finished:
            return
        turn.finished = self.attempt(job, turn)
        if turn.finished:
            self.announce_next(job, schedule)
            return
        now = datetime.now(UTC)
        # The job is gone if the worker is stopping.
        with suppress(JobLookupError):
            self.scheduler.modify_job(job, next_run_time=min(now + turn.pause, schedule.next_after(now)))
        turn.pause = min(2 * turn.pause, LONGEST_PAUSE)

    def announce_next(self, job: str, schedule: Schedule) -> None:
        moment = schedule.next_after(datetime.now(UTC)).astimezone(schedule.zone)
        log.info("The next %s is at %s, %s", job, f"{moment:%Y-%m-%d %H:%M:%S}", schedule.zone)

    def attempt(self, job: str, turn: Turn) -> bool:
        """Whether the turn is finished: its work is done, or has failed in a way that would only repeat."""
        try:
            if self.config_fault:
                raise ScorerError(self.config_fault)
            return self.run_if_owed(turn) if job == RUN else self.mail_if_owed(turn)
        except RunInProgress:
            log.info("Another process holds the run's lock. Waiting for it.")
        except (ScorerError, psycopg.Error, OSError) as obstacle:
            log.error("Cannot %s yet, and will try again. %s", "run" if job == RUN else "mail", obstacle)
            self.report(job, turn, str(obstacle))
        return False

    def report(self, job: str, turn: Turn, error: str) -> None:
        if not turn.reported:
            notice = notices.failure_notice(None, error) if job == RUN else notices.digest_notice(error)
            notices.send(notice, self.config.demo)
        turn.reported = True

    def run_if_owed(self, turn: Turn) -> bool:
        config = self.config
        with (
            open_database(database_url(self.url)) as connection,
            run_lock(connection, wait_seconds=0.1, key=WORKER_LOCK),
        ):
            check_same_origin(connection, config.demo)
            if run_lock_is_held(connection):
                raise RunInProgress
            if connection.execute(query("runs.published_since"), [turn.due]).rowcount:
                return True
            code = run_in_process(self.url, config, self.stopping)
            if code == ExitCode.LOCKED_OUT:
                raise RunInProgress
            turn.tries += 1
        return code in (ExitCode.SUCCEEDED, ExitCode.FAILED, None) or turn.tries >= TRIES_ALLOWED

    def mail_if_owed(self, turn: Turn) -> bool:
        with open_database(database_url(self.url)) as connection:
            if run_lock_is_held(connection):
                raise RunInProgress
            mailing = send_digests(connection, self.config)
        log.info("Weekly mails sent: %d", len(mailing.sent))
        if problems := "\n".join(mailing.problems()):
            log.warning("%s", problems)
            self.report(DIGEST, turn, problems)
        # A mail server that is busy or greylists wants a long pause.
        turn.tries, turn.pause = turn.tries + 1, LONGEST_PAUSE
        return not mailing.refused or turn.tries >= TRIES_ALLOWED
