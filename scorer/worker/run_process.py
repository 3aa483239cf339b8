"""Makes one of the worker's runs in a process of its own, which frees its memory and can crash alone."""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from enum import IntEnum

import psycopg

from scorer.config import Config, parse_config
from scorer.errors import RunInProgress, ScorerError
from scorer.monitoring.notices import notify
from scorer.progress import log
from scorer.store.connection import database_url, open_database
from scorer.store.lock import fail_orphans, run_lock
from scorer.terminal import start_logging


class ExitCode(IntEnum):
    """How a run ended. Any other code means that the process died before the run could report."""

    SUCCEEDED = 0
    FAILED = 10
    LOCKED_OUT = 11
    LOST_DATABASE = 12


def run_in_process(url: str, config: Config, stopping: threading.Event) -> int | None:
    """The run's exit code, or None if it was ended here: for taking too long, or because of `stopping`."""
    deadline = time.monotonic() + config.worker.timeout_hours * 3600
    with tempfile.TemporaryFile() as settings:
        settings.write(config.model_dump_json().encode())
        settings.seek(0)
        command = [sys.executable, "-P", "-m", __name__]
        process = subprocess.Popen(command, stdin=settings, start_new_session=True)
    log.info("Starting a run in process %d", process.pid)
    while process.poll() is None and time.monotonic() < deadline and not stopping.wait(0.1):
        pass
    if (code := process.returncode) is None:
        # The run is one transaction, so nothing is left half done.
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        why = "The worker was stopped." if stopping.is_set() else "It ran past worker.timeout_hours."
    elif code not in tuple(ExitCode):
        why = f"Its process died with code {code}. A code of -9 can mean a lack of memory."
    else:
        return code
    cause = f"The run did not finish. {why}"
    run_id = mark_as_failed(url, cause)
    if run_id or not stopping.is_set():
        notify(url, config, run_id, cause)
    return code


def mark_as_failed(url: str, cause: str) -> int | None:
    """The id of the dead run, if it had one. If the database is away, the lock's next holder marks it."""
    log.error("%s", cause)
    with suppress(ScorerError, psycopg.Error), open_database(url) as connection, run_lock(connection):
        return max(fail_orphans(connection, cause), default=None)
    return None


def lost_database(error: BaseException | None) -> bool:
    if error is None:
        return False
    # No SQLSTATE: the connection broke. 57P: the server is shutting down or starting.
    if isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P")):
        return True
    return lost_database(error.__cause__ or error.__context__)


def main() -> ExitCode:
    """The process itself. The config comes as JSON on standard input."""
    # As in the command: searching the libraries' objects for garbage slows their import and the exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from scorer.nightly import nightly_run

    start_logging()
    config = parse_config(json.load(sys.stdin))
    try:
        nightly_run(database_url(), config)
    except RunInProgress:
        return ExitCode.LOCKED_OUT
    except ScorerError as error:
        log.error("%s", error)
        return ExitCode.LOST_DATABASE if lost_database(error) else ExitCode.FAILED
    return ExitCode.SUCCEEDED


if __name__ == "__main__":
    sys.exit(main())
