"""Model versions in the database, and the decisions that move them."""

import platform
from dataclasses import dataclass, fields
from datetime import date, datetime
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from psycopg import sql
from psycopg.rows import class_row
from psycopg.types.json import Json, Jsonb

from scorer.config import Config
from scorer.config.target import MAIN
from scorer.errors import ScorerError
from scorer.store.connection import Connection
from scorer.store.queries import query

if TYPE_CHECKING:
    from training.model import Model

LIBRARIES = ("student-risk-scorer", "torch", "lightgbm", "scikit-learn", "numpy", "pandas")


@dataclass(frozen=True)
class Version:
    """A stored model, without its weights."""

    model_version: int
    target: str
    family: str
    checkpoint: str
    status: str
    pinned: bool
    trained_at: datetime
    promoted_at: datetime | None
    signature: str
    fingerprint: str
    examples: int
    labelled_through: date | None
    metrics: dict[str, Any]
    trained_on_erased: bool
    # Whether the model itself is still stored.
    stored: bool
    # The config's `model.family` at the time, which differs from `family` for a challenger.
    chosen_family: str

    @property
    def base_rate_loss(self) -> float:
        return float(self.metrics["baselines"]["base_rate"]["log_loss"])

    def why_ineligible(self, signature: str, families: tuple[str, ...]) -> str | None:
        """`families` has the chosen one first."""
        if self.trained_on_erased:
            return "a student that it trained on has been erased"
        if not self.stored:
            return "its model is no longer stored"
        if self.signature != signature:
            return "the target or the allowed inputs have changed"
        if self.family not in families or families[0] not in (self.family, self.chosen_family):
            return "the chosen family has changed"
        return None


def read_versions(
    connection: Connection, checkpoint: str | None = None, target: str | None = MAIN
) -> list[Version]:
    """Newest first. None stands for every checkpoint, or every target."""
    columns = sql.SQL(", ").join(sql.Identifier(field.name) for field in fields(Version))
    cursor = connection.cursor(row_factory=class_row(Version))
    return cursor.execute(query("versions.read").format(columns=columns), [checkpoint, target]).fetchall()


def find_version(connection: Connection, model_version: int) -> Version:
    """Raises a ScorerError for a number that no model has."""
    for found in read_versions(connection, target=None):
        if found.model_version == model_version:
            return found
    raise ScorerError(f"There is no model version {model_version}. `scorer models` lists them.")


def load_model(connection: Connection, model_version: int) -> "Model":
    """Raises a ScorerError where the weights are gone or damaged."""
    from training.errors import UnreadableModel
    from training.model import Model

    row = connection.execute(query("versions.artifact"), [model_version], binary=True).fetchone()
    if row is None:
        raise ScorerError(
            f"Model version {model_version} is not stored. `scorer models` lists those that are."
        )
    try:
        return Model.from_bytes(row[0])
    except UnreadableModel as error:
        raise ScorerError(f"Model version {model_version} cannot be read: {error}") from None


def store_model(
    connection: Connection, model: "Model", config: Config, metrics: dict[str, Any], origin: dict[str, Any]
) -> int:
    """The new version's number. It stands as rejected until `crown` says otherwise.

    `origin` has the columns of `model_versions` that say which run trained it, for what, and on what.
    """
    libraries = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    row = origin | {
        "family": model.recipe.family,
        "status": "rejected",
        "classes": list(model.classes),
        "branches": list(model.branches),
        "baseline": model.baseline,
        "config": Json(config.model_dump(mode="json")),
        "libraries": Jsonb(libraries),
        "metrics": Jsonb(metrics),
        "holds_rows": model.holds_rows,
        "artifact": model.to_bytes(),
    }
    statement = query("versions.store").format(
        columns=sql.SQL(", ").join(map(sql.Identifier, row)),
        values=sql.SQL(", ").join(map(sql.Placeholder, row)),
    )
    [(model_version,)] = connection.execute(statement, row)
    return int(model_version)


def retire_champion(connection: Connection, target: str, checkpoint: str) -> None:
    """Leaves the checkpoint with no champion."""
    connection.execute(query("versions.retire"), [target, checkpoint])


def crown(connection: Connection, target: str, checkpoint: str, model_version: int) -> None:
    """Makes a version the champion, and retires the one before it."""
    retire_champion(connection, target, checkpoint)
    connection.execute(query("versions.crown"), [model_version])


def set_pinned(connection: Connection, model_version: int, pinned: bool) -> None:
    """A pinned champion stays, whatever the gate finds."""
    connection.execute(query("versions.pin"), [pinned, model_version])


def checkpoints_in_use(connection: Connection, target: str) -> set[str]:
    """Those at which the published run scored anybody."""
    return {name for (name,) in connection.execute(query("versions.checkpoints_in_use"), [target])}


def record_decision(
    connection: Connection,
    run_id: int | None,
    model_version: int,
    decision: str,
    reason: str,
    figures: dict[str, float] | None = None,
) -> None:
    """`run_id` is None for an operator's decision."""
    connection.execute(
        query("versions.decide"), [run_id, decision, reason, Jsonb(figures or {}), model_version]
    )


def read_decisions(
    connection: Connection, model_version: int
) -> list[tuple[datetime, str, str, str, dict[str, float]]]:
    """Each decision about a version, oldest first: when, by whom, what, why, and on which figures."""
    return connection.execute(query("versions.decisions"), [model_version]).fetchall()
