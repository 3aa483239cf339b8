"""A table of text, alike at the terminal and on a page."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scorer.terminal import print_table
from scorer.wording import number


class Table(NamedTuple):
    """The first `text` columns are words, and the rest numbers. A template shows it with `table(*it)`."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text: int = 1

    def print(self) -> None:
        print_table(self.headers, self.rows, right=self.headers[self.text :])


def decimal(value: float, digits: int = 3) -> str:
    """A cell for a figure that may be NaN."""
    return number(None if math.isnan(value) else value, digits)
