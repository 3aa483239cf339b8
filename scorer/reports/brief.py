"""A short report that reads alike at the terminal, on the web pages and as a file to pass on."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from scorer.reports.table import Table
from scorer.terminal import console, say

ROUNDED = (
    "So that no student can be picked out, counts are rounded to fives and small groups are pooled or left "
    "out. Parts may not add up to their totals, and figures stand until ten students have changed."
)
LONGEST_LINE = 110


class Tile(NamedTuple):
    """A headline figure."""

    label: str
    figure: str
    detail: str = ""


class Section(NamedTuple):
    """A table under a heading."""

    heading: str
    table: Table
    note: str = ""


@dataclass(frozen=True)
class Brief:
    """It opens with its conclusion, and ends by defining its terms."""

    title: str
    # The first sentence or two, and then any paragraphs that go with them.
    conclusion: Sequence[str]
    tiles: Sequence[Tile] = ()
    sections: Sequence[Section] = ()
    terms: dict[str, str] = field(default_factory=dict)

    def print(self) -> None:
        """The tiles are left out, since the conclusion has their figures."""
        for paragraph in self.conclusion:
            _paragraph(paragraph)
        for section in self.sections:
            say(f"{section.heading}\n")
            section.table.print()
            say()
            _paragraph(section.note)
        for term, meaning in self.terms.items():
            _paragraph(f"{term}: {meaning}")


def _paragraph(text: str) -> None:
    if text:
        say(textwrap.fill(text, min(console().width, LONGEST_LINE)) + "\n")
