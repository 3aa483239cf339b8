"""The whole config, and what follows from it."""

from datetime import date, datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, StrictInt

from scorer.config.columns import Column, Derived
from scorer.config.monitoring import Monitoring
from scorer.config.operations import Worker
from scorer.config.records import Layouts, RecordKind, Source
from scorer.config.section import Section
from scorer.config.target import TERM_END, PersistenceTarget, RecordedTarget
from scorer.errors import ScorerError
from training.families import family_names
from training.recipe import Recipe


class ModelSettings(Recipe):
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
    # A whole number of students, or a share of them.
    capacity: Annotated[StrictInt, Field(ge=1)] | Annotated[float, Field(gt=0, le=1)] = 0.1
    per: Literal["overall", "adviser", "programme"] = "overall"
    # The column that names a student's programme.
    programme: str | None = None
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


class Config(Section):
    # Set by `scorer demo` alone. A demo's records and an institution's never share a database.
    demo: str | None = None
    target: RecordedTarget | PersistenceTarget = Field(discriminator="kind")
    records: Layouts = Field(default_factory=Layouts)
    sources: dict[RecordKind, Source] = Field(default_factory=dict)
    columns: dict[str, Column]
    derived: dict[str, Derived] = Field(default_factory=dict)
    model: ModelSettings = Field(default_factory=ModelSettings)
    list: ListSettings = Field(default_factory=ListSettings)
    monitoring: Monitoring = Field(default_factory=Monitoring)
    worker: Worker = Field(default_factory=Worker)

    def today(self) -> date:
        return datetime.now(ZoneInfo(self.worker.time_zone)).date()

    def columns_of(self, record: str) -> dict[str, Column]:
        return {name: column for name, column in self.columns.items() if column.record == record}

    def known_at(self, name: str) -> str:
        """The first checkpoint at which a column is known. Unless told, a term's values wait for its end."""
        column = self.columns[name]
        return column.known or (
            TERM_END if column.record == "enrolments" else self.target.checkpoint_names[0]
        )

    def is_known(self, name: str, checkpoint: str) -> bool:
        order = self.target.checkpoint_names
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
