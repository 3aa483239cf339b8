"""One of the worker's runs, in a process of its own. The config comes as JSON on standard input."""

import json
import sys
from enum import IntEnum

import psycopg

from scorer.config import parse_config
from scorer.errors import RunInProgress, ScorerError
from scorer.progress import log
from scorer.store.connection import database_url
from scorer.terminal import start_logging


class Ending(IntEnum):
    """Exit codes. Any other means that the process died before the run could report."""

    SUCCEEDED = 0
    FAILED = 10
    LOCKED_OUT = 11
    LOST_DATABASE = 12


def lost_database(error: BaseException | None) -> bool:
    if error is None:
        return False
    # No SQLSTATE: the connection broke. 57P: the server is shutting down or starting.
    if isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P")):
        return True
    return lost_database(error.__cause__ or error.__context__)


def run_night() -> Ending:
    from scorer.nightly import nightly_run

    start_logging()
    config = parse_config(json.load(sys.stdin))
    try:
        nightly_run(database_url(), config)
    except RunInProgress:
        return Ending.LOCKED_OUT
    except ScorerError as error:
        log.error("%s", error)
        return Ending.LOST_DATABASE if lost_database(error) else Ending.FAILED
    return Ending.SUCCEEDED


if __name__ == "__main__":
    sys.exit(run_night())
