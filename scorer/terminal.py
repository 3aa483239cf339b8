"""Output for people at a terminal, and plain lines for cron."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from scorer.progress import display, log
from scorer.wording import printable

# Laying out a longer table takes seconds, so its cells are set apart by tabs.
LONGEST_TABLE = 200


def console(stderr: bool = False) -> Console:
    """Prints users' text as it is, with no markup. Into a pipe, lines are not folded."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 400
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def say(message: str = "") -> None:
    """Prints a line, in which users' text stays text."""
    print(printable(message))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[str] = ()) -> None:
    """`right` names the columns that are aligned as numbers."""
    if len(rows := list(rows)) > LONGEST_TABLE:
        for cells in (headers, *rows):
            print("\t".join(" ".join(printable(cell).split()) for cell in cells))
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(printable(header), justify="right" if header in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    console().print(table)


def start_logging() -> None:
    """Sends the log to standard error: with progress bars at a terminal, and with times elsewhere."""
    handler = logging.StreamHandler()
    if sys.stderr.isatty():
        display.set(_progress_bar)
    else:
        handler.setFormatter(
            logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z")
        )
    log.handlers = [handler]
    log.setLevel(logging.INFO)


@contextmanager
def _progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console(stderr=True), transient=True) as progress:
        task = progress.add_task(description, total=None)
        yield lambda share: progress.update(task, total=1, completed=share)
