"""How long work tells of its progress. It goes to the log, unless the command line draws it."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

log = logging.getLogger("scorer")

QUIET_SECONDS = 30

# Takes the share of a step that is done.
Progress = Callable[[float], None]


@contextmanager
def log_lines(description: str) -> Iterator[Progress]:
    """Shows a step as a line when it starts, and another every half minute."""
    last_line = time.monotonic()

    def report(share: float) -> None:
        nonlocal last_line
        if time.monotonic() - last_line > QUIET_SECONDS:
            last_line = time.monotonic()
            log.info("%s: %.0f%%", description, 100 * share)

    log.info("%s ...", description)
    yield report


display: ContextVar[Callable[[str], AbstractContextManager[Progress]]] = ContextVar(
    "display", default=log_lines
)


@contextmanager
def step(description: str) -> Iterator[Progress]:
    """A long step. Yields a function to call with the share that is done."""
    started = time.monotonic()
    with display.get()(description) as report:
        yield report
    log.info("%s: done in %.1f s", description, time.monotonic() - started)
