"""A run's life: its lock, its row in `runs`, and the one transaction that publishes it."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version

import psycopg
from psycopg.types.json import Json

from scorer.config import Config
from scorer.database.connection import Connection, connect, open_database
from scorer.database.demo import check_same_origin
from scorer.database.lock import fail_orphans, run_lock
from scorer.errors import DateRefused, RunInProgress, ScorerError
from scorer.examples import Cohorts, check_as_of
from scorer.monitoring.alerts import Alert, record_alerts
from scorer.operations.webhook import notify
from scorer.terminal import log


@dataclass
class RunSummary:
    run_id: int
    as_of: date
    term_code: str | None = None
    checkpoints: tuple[str, ...] = ()
    scored: int = 0
    # Those whose score was computed and written anew.
    changed: int = 0
    unscored: int = 0
    listed: int = 0


@dataclass(frozen=True)
class Run:
    config: Config
    summary: RunSummary
    # The run that readers see until this one is published.
    previous_run_id: int | None
    # In the publishing transaction.
    connection: Connection
    # Outside it: what is written here stays if the run fails.
    aside: Connection

    @property
    def run_id(self) -> int:
        return self.summary.run_id

    def alert(self, alerts: list[Alert]) -> None:
        """Kept if the run fails, since an alert often tells why it did."""
        record_alerts(self.aside, self.run_id, alerts)

    def note_reading(self) -> None:
        self.aside.execute("UPDATE scorer.runs SET read_at = now() WHERE run_id = %s", [self.run_id])

    def note_cohorts(self, cohorts: Cohorts) -> None:
        self.summary.term_code, self.summary.checkpoints = cohorts.term_code, tuple(cohorts.current)
        self.aside.execute(
            "UPDATE scorer.runs SET term_code = %s WHERE run_id = %s", [cohorts.term_code, self.run_id]
        )


@contextmanager
def publishing_run(url: str, config: Config, as_of: date | None) -> Iterator[Run]:
    """Publishes on a clean exit, and otherwise records the failure. A refusal to start is not a run."""
    check_as_of(config, as_of)
    run = None
    try:
        with open_database(url) as connection, connect(url) as aside, run_lock(connection):
            run = _start(connection, aside, config, as_of)
            yield run
            _succeed(run)
    except BaseException as error:
        if isinstance(error, RunInProgress | DateRefused):
            raise
        cause = _safe_cause(error)
        if run is None:
            notify(url, config, None, cause)
            raise
        _fail(url, run.run_id, cause)
        notify(url, config, run.run_id, cause)
        if isinstance(error, Exception):
            raise ScorerError(f"Run {run.run_id} failed, and published nothing. {cause}") from error
        raise
    summary = run.summary
    log.info(
        "Published run %d: %d students scored (%d anew), %d listed, %d unscored",
        *(summary.run_id, summary.scored, summary.changed, summary.listed, summary.unscored),
    )
    notify(url, config, run.run_id, None)


def _start(connection: Connection, aside: Connection, config: Config, as_of: date | None) -> Run:
    check_same_origin(aside, config.demo)
    fail_orphans(aside)
    previous = aside.execute("SELECT run_id, as_of FROM scorer.published_run").fetchone()
    if as_of and previous and as_of < previous[1]:
        raise DateRefused(
            f"--as-of {as_of} is before the published run's date, {previous[1]}. "
            "To look back without publishing, use `scorer backtest`."
        )
    today = config.today()
    day = as_of or today
    [(run_id,)] = aside.execute(
        """
        INSERT INTO scorer.runs (as_of, replay, config, code_version) VALUES (%s, %s, %s, %s)
        RETURNING run_id
        """,
        [day, day < today, Json(config.model_dump(mode="json")), version("student-risk-scorer")],
    )
    log.info("Run %d, as of %s%s", run_id, day, " (simulated students)" if config.demo == "simulated" else "")
    return Run(config, RunSummary(run_id, day), previous[0] if previous else None, connection, aside)


def _succeed(run: Run) -> None:
    run.connection.execute(
        """
        UPDATE scorer.runs
        SET status = 'succeeded', finished_at = clock_timestamp(),
            students_scored = %(scored)s, students_changed = %(changed)s, students_listed = %(listed)s
        WHERE run_id = %(run_id)s
        """,
        vars(run.summary),
    )


def _fail(url: str, run_id: int, cause: str) -> None:
    """If the database is away, the next holder of the lock marks the run instead."""
    with suppress(ScorerError, psycopg.Error), connect(url, connect_timeout=5) as connection:
        connection.execute(
            """
            UPDATE scorer.runs SET status = 'failed', finished_at = now(), error = %s
            WHERE run_id = %s AND status <> 'succeeded'
            """,
            [cause, run_id],
        )


def _safe_cause(error: BaseException) -> str:
    """An unforeseen error's message may quote a student's record, so only its type and place are told."""
    if isinstance(error, ScorerError):
        return str(error)
    if not isinstance(error, Exception):
        return "The run was stopped."
    if isinstance(error, psycopg.OperationalError):
        first_line, _, _ = str(error).partition("\n")
        return f"The database failed: {first_line}"
    log.error(
        "Unexpected %s at:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
    )
    return f"Unexpected {type(error).__name__}. The log shows where."
