"""The settings of each kind of target."""

import json
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from scorer.config.section import Section

MAIN = "main"
TERM_START, IN_TERM, TERM_END = "term_start", "in_term", "term_end"
MAX_CLASSES = 12


class KindSettings(Section):
    """What the settings of every kind of target tell."""

    # Whether its records are term by term, with dates.
    has_calendar: ClassVar[bool]

    @property
    def question(self) -> str:
        """Equal for two targets exactly when their risks mean the same, and so may be compared."""
        asked = self.model_dump(mode="json", exclude={"checkpoints", "history_branch", "awards"})
        # The usual value is left out, as in the questions that are stored from before the setting.
        asked |= {} if getattr(self, "awards", True) else {"awards": False}
        return json.dumps(asked, sort_keys=True)


class RecordedCheckpoint(Section):
    """A stage of a student's record in a file with no dates, such as the end of the first semester."""

    name: str = Field(min_length=1)
    # A column that is filled once a student has reached this checkpoint. The first needs none.
    reached: str | None = None


class RecordedSettings(KindSettings):
    """One row per student, with the outcome in a column."""

    has_calendar: ClassVar[bool] = False

    kind: Literal["recorded"]
    column: str
    classes: tuple[str, ...] = Field(min_length=2, max_length=MAX_CLASSES)
    at_risk: str
    # For a numeric mark: the lowest mark of each class after the first, with `classes` in rising order.
    cuts: tuple[float, ...] = ()
    checkpoints: tuple[RecordedCheckpoint, ...] = Field(
        default=(RecordedCheckpoint(name="entry"),), min_length=1
    )

    @property
    def checkpoint_names(self) -> tuple[str, ...]:
        """The checkpoints at which a column can become known, in order."""
        return tuple(checkpoint.name for checkpoint in self.checkpoints)

    @property
    def outcome_names(self) -> tuple[str, ...]:
        """The classes, with the at-risk one first."""
        return tuple(sorted(self.classes, key=lambda name: name.casefold() != self.at_risk.casefold()))


class CalendarSettings(KindSettings):
    """What the targets that are derived from term-by-term records share."""

    has_calendar: ClassVar[bool] = True
    # The checkpoints at which a column can become known, in order.
    checkpoint_names: ClassVar[tuple[str, ...]] = (TERM_START, TERM_END)
    # The at-risk one comes first.
    outcome_names: ClassVar[tuple[str, ...]]

    # Keep scoring a student who enrols again after an award.
    further_study: bool = False
    # The branch of what the history itself tells: terms attended, gaps, season and programme changes.
    history_branch: str = Field(default="academic", min_length=1)


class PersistenceSettings(CalendarSettings):
    """At risk means neither enrolled nor graduated some terms on."""

    outcome_names: ClassVar[tuple[str, ...]] = ("dropout", "enrolled", "graduate")

    kind: Literal["persistence"]
    # How many required terms ahead the label looks.
    horizon: int = Field(default=2, ge=1, le=24)
    # False for a college that records no awards, where graduates cannot be told from leavers.
    awards: bool = True


class CoursesSettings(CalendarSettings):
    """At risk means failing, or withdrawing from, a course that is in progress."""

    outcome_names: ClassVar[tuple[str, ...]] = ("not_passed", "passed")

    kind: Literal["courses"]


class GraduationSettings(CalendarSettings):
    """At risk means no award within some terms of first enrolling."""

    outcome_names: ClassVar[tuple[str, ...]] = ("not_graduated", "graduated")

    kind: Literal["graduation"]
    # How many required terms a student has, counting their first.
    within: int = Field(ge=1, le=48)


TargetSettings = Annotated[
    RecordedSettings | PersistenceSettings | CoursesSettings | GraduationSettings, Field(discriminator="kind")
]
