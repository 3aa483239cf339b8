"""How a run that did not finish is recorded."""

import traceback

import psycopg

from scorer.database.connection import Connection
from scorer.errors import ScorerError
from scorer.terminal import log


def fail_orphans(connection: Connection) -> None:
    """Only for the holder of the run's lock, who knows that no other run is alive."""
    connection.execute(
        """
        UPDATE scorer.runs
        SET status = 'failed', finished_at = now(), error = 'The run was killed or lost its connection.'
        WHERE status = 'running'
        """
    )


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
