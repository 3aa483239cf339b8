"""The two kinds of target, and their checkpoints."""

from typing import Literal

from pydantic import Field

from scorer.config.section import Section

TERM_START = "term_start"
TERM_END = "term_end"
MAX_CLASSES = 12


class Checkpoint(Section):
    name: str = Field(min_length=1)
    # A column that is filled once a student has reached this checkpoint. The first needs none.
    reached: str | None = None


class RecordedTarget(Section):
    """One row per student, with the outcome in a column."""

    kind: Literal["recorded"]
    column: str
    classes: tuple[str, ...] = Field(min_length=2, max_length=MAX_CLASSES)
    at_risk: str
    # For a numeric mark: the lowest mark of each class after the first, with `classes` in rising order.
    cuts: tuple[float, ...] = ()
    checkpoints: tuple[Checkpoint, ...] = Field(default=(Checkpoint(name="entry"),), min_length=1)

    @property
    def checkpoint_names(self) -> tuple[str, ...]:
        return tuple(checkpoint.name for checkpoint in self.checkpoints)

    @property
    def outcome_names(self) -> tuple[str, ...]:
        """The classes, with the at-risk one first."""
        return tuple(sorted(self.classes, key=lambda name: name.casefold() != self.at_risk.casefold()))


class PersistenceTarget(Section):
    """Labels derived from enrolment history."""

    kind: Literal["persistence"]
    # How many required terms ahead the label looks.
    horizon: int = Field(default=2, ge=1, le=24)
    # Keep scoring a student who enrols again after an award.
    further_study: bool = False
    # The branch of what the history itself tells: terms attended, gaps, season and programme changes.
    history_branch: str = Field(default="academic", min_length=1)

    @property
    def checkpoint_names(self) -> tuple[str, ...]:
        return (TERM_START, TERM_END)

    @property
    def outcome_names(self) -> tuple[str, ...]:
        return ("dropout", "enrolled", "graduate")
