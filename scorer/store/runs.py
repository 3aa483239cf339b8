"""A run's life: its lock, its row in `runs`, and the one transaction that publishes it."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from importlib.metadata import version

import psycopg
from psycopg.types.json import Json

from scorer.config import Config
from scorer.config.schedule import Worker
from scorer.config.target import MAIN
from scorer.errors import DateRefused, RunInProgress, ScorerError
from scorer.findings import Finding, Stopped
from scorer.progress import log
from scorer.store.connection import Connection, connect, open_database
from scorer.store.demo import check_same_origin
from scorer.store.lock import fail_orphans, lock_records, run_lock
from scorer.store.monitoring import record_findings
from scorer.store.queries import query


@dataclass(frozen=True)
class RunSummary:
    """What a run published for the main target."""

    run_id: int
    as_of: date
    # The term that was scored. None where there is no calendar.
    term_code: str | None
    checkpoints: tuple[str, ...]
    scored: int
    # Those whose score was computed and written anew.
    changed: int
    unscored: int
    listed: int


@dataclass(frozen=True)
class Run:
    """A run in progress."""

    run_id: int
    as_of: date
    # The run that readers see until this one is published.
    previous_run_id: int | None
    # In the publishing transaction.
    connection: Connection
    # Commits at once: what is written here stays if the run fails.
    immediate: Connection

    def report(self, findings: Iterable[Finding], target: str = MAIN) -> None:
        """Stores findings. They are kept if the run fails, since one often tells why it did."""
        record_findings(self.immediate, self.run_id, target, findings)

    def note_reading(self) -> None:
        """Waits for any load that is under way. A later one counts as loaded after the run."""
        with self.connection.transaction(force_rollback=True):
            lock_records(self.connection)
            self.immediate.execute(query("runs.note_reading"), [self.run_id])

    def note_term(self, term_code: str | None) -> None:
        """Records the term that the main target scores."""
        self.immediate.execute(query("runs.note_term"), [term_code, self.run_id])

    def note_target(self, name: str, question: str, meaning: str) -> None:
        """Records that the run has scored a target, and what its risk means."""
        self.connection.execute(query("runs.note_target"), [self.run_id, name, question, meaning])

    def succeed(self, summary: RunSummary) -> None:
        """Makes this the published run, as of the moment that its transaction commits."""
        self.connection.execute(query("runs.succeed"), vars(summary))
        self.connection.execute(query("runs.note_publication"))


@contextmanager
def publishing_run(
    url: str, config: Config, as_of: date | None, on_end: Callable[[int | None, str | None], None]
) -> Iterator[Run]:
    """Commits on a clean exit, and otherwise records the failure. A refusal to start is not a run.

    `on_end` gets the run's id, if it came to have one, and the cause of its failure, if it failed.
    """
    run = None
    try:
        with open_database(url) as connection, connect(url) as immediate, run_lock(connection):
            run = _start(connection, immediate, config, as_of)
            yield run
    except BaseException as error:
        if isinstance(error, RunInProgress | DateRefused):
            raise
        cause = safe_cause(error)
        if run is None:
            on_end(None, cause)
            raise
        _fail(url, run.run_id, cause, error.findings if isinstance(error, Stopped) else ())
        on_end(run.run_id, cause)
        if isinstance(error, Exception):
            raise ScorerError(f"Run {run.run_id} failed, and published nothing. {cause}") from error
        raise
    on_end(run.run_id, None)


def _start(connection: Connection, immediate: Connection, config: Config, as_of: date | None) -> Run:
    check_same_origin(immediate, config.demo)
    fail_orphans(immediate)
    previous = immediate.execute(query("runs.published")).fetchone()
    if as_of and previous and as_of < previous[1]:
        raise DateRefused(
            f"--as-of {as_of} is before the published run's date, {previous[1]}. "
            "To look back without publishing, use `scorer backtest`."
        )
    today = config.today()
    day = as_of or today
    row = {
        "as_of": day,
        "replay": day < today,
        "config": Json(config.model_dump(mode="json")),
        "code_version": version("student-risk-scorer"),
        "time_zone": config.worker.time_zone,
        "further_study": config.further_study,
        "horizon": config.horizon,
        "fresh_for": fresh_for(config.worker, datetime.now(UTC)),
    }
    [(run_id,)] = immediate.execute(query("runs.start"), row)
    log.info("Run %d, as of %s%s", run_id, day, " (simulated students)" if config.demo == "simulated" else "")
    return Run(run_id, day, previous[0] if previous else None, connection, immediate)


def fresh_for(worker: Worker, started: datetime) -> timedelta:
    """How long a run's list stays fresh: one turn of the schedule, and the grace period."""
    schedule = worker.timetable()
    return schedule.next_after(started) - schedule.latest(started) + timedelta(hours=worker.grace_hours)


def _fail(url: str, run_id: int, cause: str, stops: Iterable[Finding]) -> None:
    """If the database is away, the next holder of the lock marks the run instead."""
    with suppress(ScorerError, psycopg.Error), connect(url, connect_timeout=5) as connection:
        record_findings(connection, run_id, MAIN, stops)
        connection.execute(query("runs.fail"), [cause, run_id])


def safe_cause(error: BaseException) -> str:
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
