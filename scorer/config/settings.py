"""The whole config, and what follows from it."""

from datetime import date, datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, StrictInt, model_validator

from scorer.config.columns import Column, Derived
from scorer.config.records import Layouts, RecordKind, Source
from scorer.config.schedule import Digest, Worker
from scorer.config.section import Section
from scorer.config.spelling import suggestion
from scorer.config.target import (
    IN_TERM,
    MAIN,
    TERM_END,
    TERM_START,
    CoursesSettings,
    PersistenceSettings,
    RecordedSettings,
    TargetSettings,
)
from scorer.errors import ScorerError
from training.families import family_names
from training.recipe import Recipe

MAX_TARGETS = 10
Header = Annotated[str, Field(min_length=1)]


class ModelSettings(Recipe):
    """The `[model]` section."""

    # Families that are trained beside the chosen one, and may take its place through the gate.
    challengers: tuple[str, ...] = ()
    protected_inputs: bool = False
    # Past this, training takes a fixed sample of students, which bounds a night's time and memory.
    max_examples: int = Field(default=300_000, ge=1_000)
    # The address of a Dask scheduler.
    scheduler: str | None = None

    @property
    def families(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.family, *self.challengers)))

    def recipe(self, family: str | None = None) -> Recipe:
        parts = {name: getattr(self, name) for name in Recipe.model_fields}
        return Recipe.model_validate(parts | {"family": family or self.family})


class ListSettings(Section):
    """The `[list]` section."""

    # A whole number of students, or a share of them.
    capacity: Annotated[StrictInt, Field(ge=1)] | Annotated[float, Field(gt=0, le=1)] = 0.1
    per: Literal["overall", "adviser", "programme"] = "overall"
    # The column that names a student's programme.
    programme: str | None = None
    # The columns that the college picks students by now, which reports set beside the list. Unset, they are
    # the grade averages and the academic standing, found by name.
    rules: tuple[str, ...] | None = None
    reasons: int = Field(default=3, ge=1, le=10)
    # Each band reaches down to this share of the students, counted from the highest risk.
    bands: dict[str, Annotated[float, Field(gt=0, le=1)]] = Field(
        min_length=1,
        max_length=10,
        default_factory=lambda: {
            "Contact first": 0.05,
            "Contact soon": 0.1,
            "Keep in view": 0.25,
            "Routine": 1.0,
        },
    )


class Contact(Section):
    """The `[contact]` section. A header with no entry under `columns` is stored as text, and is no input."""

    email: Header | None = None
    phone: Header | None = None
    show: tuple[Header, ...] = Field(default=(), max_length=20)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that is shown."""
        return tuple(filter(None, (self.email, self.phone, *self.show)))


class Monitoring(Section):
    """The `[monitoring]` section."""

    # Pairs of protected columns whose combinations are audited too.
    pairs: tuple[tuple[str, str], ...] = ()
    # Codes of terms that look incomplete but really were so. Their labels are used, and no alert is raised.
    complete_terms: tuple[str, ...] = ()
    # The least drift that raises an alert, in standard deviations.
    drift_shift: float = Field(default=0.25, gt=0)
    # The least gap between a group's rate and the rest's that raises an alert.
    fairness_gap: float = Field(default=0.05, gt=0, lt=1)


class Config(Section):
    """All of `scorer.toml`, checked. Make one with `load_config` or `parse_config`."""

    # Set by `scorer demo` alone. A demo's records and an institution's never share a database.
    demo: str | None = None
    # The main target, which makes the list, and any others by name.
    target: TargetSettings
    targets: dict[str, TargetSettings] = Field(default_factory=dict, max_length=MAX_TARGETS)
    records: Layouts = Field(default_factory=Layouts)
    sources: dict[RecordKind, Source] = Field(default_factory=dict)
    columns: dict[str, Column]
    derived: dict[str, Derived] = Field(default_factory=dict)
    model: ModelSettings = Field(default_factory=ModelSettings)
    list: ListSettings = Field(default_factory=ListSettings)
    contact: Contact = Field(default_factory=Contact)
    monitoring: Monitoring = Field(default_factory=Monitoring)
    worker: Worker = Field(default_factory=Worker)
    digest: Digest | None = None

    @model_validator(mode="after")
    def _store_what_is_shown(self) -> "Config":
        for name in self.contact.columns:
            self.columns.setdefault(name, Column(kind="text", input=False))
        return self

    @property
    def recorded(self) -> RecordedSettings | None:
        """Where the outcome is a column of the students' file, its settings."""
        return self.target if isinstance(self.target, RecordedSettings) else None

    @property
    def further_study(self) -> bool:
        """Whether a student who enrols again after an award is current once more."""
        return not isinstance(self.target, RecordedSettings) and self.target.further_study

    @property
    def horizon(self) -> int | None:
        """How many required terms ahead the risk looks, where that is a fixed number."""
        return self.target.horizon if isinstance(self.target, PersistenceSettings) else None

    @property
    def asks_about_courses(self) -> bool:
        """Whether some target's labels are the results of courses."""
        return any(isinstance(target, CoursesSettings) for target in (self.target, *self.targets.values()))

    def for_target(self, name: str) -> "Config":
        """This config with the named target as its `target`."""
        if name == MAIN:
            return self
        if name not in self.targets:
            raise ScorerError(f"There is no target {name!r}. {suggestion(name, [MAIN, *self.targets])}")
        target = self.targets[name]
        if isinstance(target, RecordedSettings) and self.recorded:
            # Checkpoints belong to the columns, which all targets share.
            target = target.model_copy(update={"checkpoints": self.recorded.checkpoints})
        return self.model_copy(update={"target": target, "targets": {}})

    def today(self) -> date:
        """The college's day."""
        return datetime.now(ZoneInfo(self.worker.time_zone)).date()

    def columns_of(self, record: str) -> dict[str, Column]:
        return {name: column for name, column in self.columns.items() if column.record == record}

    def label(self, name: str) -> str:
        """What people call a column, or a feature's source such as "[terms attended]"."""
        column = self.columns.get(name)
        return (column and column.label) or name.strip("[]").replace("_", " ")

    def known_at(self, name: str) -> str:
        """The first checkpoint at which a column is known. Unless told, a term's values wait for its end."""
        column = self.columns[name]
        return column.known or (
            TERM_END if column.record == "enrolments" else self.target.checkpoint_names[0]
        )

    def is_known(self, name: str, checkpoint: str) -> bool:
        """Whether this term's value of a column is known at a checkpoint."""
        order = self.target.checkpoint_names
        if checkpoint == IN_TERM and self.target.has_calendar:
            checkpoint = TERM_START
        return order.index(self.known_at(name)) <= order.index(checkpoint)

    def inputs(self, checkpoint: str) -> tuple[str, ...]:
        """The columns that the model may read. Earlier terms' values are known at every checkpoint."""
        return tuple(
            name
            for name, column in self.columns.items()
            if column.input
            and (self.model.protected_inputs or not column.protected)
            and (column.record == "enrolments" or self.is_known(name, checkpoint))
        )

    def with_family(self, family: str) -> "Config":
        """This config with one family chosen, and no challengers."""
        if family not in (names := family_names()):
            raise ScorerError(f"There is no model family {family!r}. Choose from: {', '.join(names)}.")
        model = self.model.model_copy(update={"family": family, "challengers": ()})
        return self.model_copy(update={"model": model})
