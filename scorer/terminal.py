"""Output for people at a terminal, and plain lines for cron."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

log = logging.getLogger("scorer")

QUIET_SECONDS = 30
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(value: object) -> str:
    """Text that cannot move the cursor or recolour the terminal."""
    return "" if value is None else CONTROL_CHARACTERS.sub("\ufffd", str(value))


def console(stderr: bool = False) -> Console:
    """Prints users' text as it is, with no markup. Into a pipe, lines are not folded."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 400
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def say(message: str = "") -> None:
    print(printable(message))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[str] = ()) -> None:
    """`right` names the columns that are aligned as numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(printable(header), justify="right" if header in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    console().print(table)


def start_logging() -> None:
    handler = logging.StreamHandler()
    if not sys.stderr.isatty():
        handler.setFormatter(
            logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z")
        )
    log.handlers = [handler]
    log.setLevel(logging.INFO)


@contextmanager
def step(description: str) -> Iterator[Callable[[float], None]]:
    """A long step. Yields a function to call with the share that is done."""
    started = time.monotonic()
    if sys.stderr.isatty():
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        with Progress(*columns, console=console(stderr=True), transient=True) as progress:
            task = progress.add_task(description, total=None)
            yield lambda share: progress.update(task, total=1, completed=share)
    else:
        log.info("%s ...", description)
        yield _progress_lines(description)
    log.info("%s: done in %.1f s", description, time.monotonic() - started)


def _progress_lines(description: str) -> Callable[[float], None]:
    last_line = time.monotonic()

    def report(share: float) -> None:
        nonlocal last_line
        if time.monotonic() - last_line > QUIET_SECONDS:
            last_line = time.monotonic()
            log.info("%s: %.0f%%", description, 100 * share)

    return report
