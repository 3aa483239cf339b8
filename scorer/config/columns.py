"""An institution's own columns, and the values derived from them."""

import re
from typing import Literal

from pydantic import Field

from scorer.config.section import Section

# In a reason's wording, {value} is the column's own value and {Other column} is another's.
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

Rollup = Literal[
    "courses", "credits_attempted", "credits_earned", "gpa", "passed", "failed", "withdrawn", "incomplete"
]


class Column(Section):
    """Its key in the config is its header in the file."""

    record: Literal["students", "enrolments"] = "students"
    kind: Literal["number", "category", "text"]
    branch: str | None = Field(default=None, min_length=1)
    # The first checkpoint at which it is known. See `Config.known_at` for the default.
    known: str | None = None
    protected: bool = False
    # False stores the column, and keeps it from the model and so from reasons.
    input: bool = True
    # A file may lack it.
    optional: bool = False
    # Keep it as an input even if it seems to give the outcome away.
    insist: bool = False
    # False bars it from reasons, and text words them. Unset, it is allowed unless protected or free text.
    reason: bool | str | None = None
    # The next step that goes with this reason, in the college's own words.
    action: str | None = Field(default=None, min_length=1, max_length=200)
    # What people call the column, and each of its codes.
    label: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    # Values that mean "not known", besides an empty cell.
    unknown: tuple[str, ...] = ()
    # For a protected number, the lowest value of each group after the first.
    groups: tuple[float, ...] = ()
    # Computed for each enrolment from its course rows, and not read from a file.
    rollup: Rollup | None = None

    @property
    def may_be_reason(self) -> bool:
        """Whether a reason may quote its value."""
        if self.reason is None:
            return not self.protected and self.kind != "text"
        return self.reason is not False


class Derived(Section):
    """A ratio or difference of two numbers. It shares the branch and the reason of the first."""

    ratio: tuple[str, str] | None = None
    difference: tuple[str, str] | None = None

    @property
    def operands(self) -> tuple[str, ...]:
        """The two columns, in order."""
        return self.ratio or self.difference or ()
