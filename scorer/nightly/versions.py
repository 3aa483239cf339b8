"""Model versions in the database, and the decisions that move them."""

import platform
from dataclasses import dataclass, fields
from datetime import date, datetime
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from psycopg import sql
from psycopg.rows import class_row
from psycopg.types.json import Json, Jsonb

from scorer.database.connection import Connection
from scorer.errors import ScorerError

if TYPE_CHECKING:
    from scorer.nightly.candidates import Candidate, TrainingExamples
    from training.model import Model

LIBRARIES = ("student-risk-scorer", "torch", "lightgbm", "scikit-learn", "numpy", "pandas")


@dataclass(frozen=True)
class Version:
    model_version: int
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


def read_versions(connection: Connection, checkpoint: str | None = None) -> list[Version]:
    """Newest first."""
    query = sql.SQL(
        """
        SELECT {} FROM (
            SELECT *, artifact IS NOT NULL AS stored, config -> 'model' ->> 'family' AS chosen_family
            FROM scorer.model_versions
        ) AS versions
        WHERE checkpoint = coalesce(%s, checkpoint) ORDER BY model_version DESC
        """
    ).format(sql.SQL(", ").join(sql.Identifier(field.name) for field in fields(Version)))
    return connection.cursor(row_factory=class_row(Version)).execute(query, [checkpoint]).fetchall()


def load_model(connection: Connection, model_version: int) -> "Model":
    from training.errors import UnreadableModel
    from training.model import Model

    query = "SELECT artifact FROM scorer.model_versions WHERE model_version = %s AND artifact IS NOT NULL"
    row = connection.execute(query, [model_version], binary=True).fetchone()
    if row is None:
        raise ScorerError(
            f"Model version {model_version} is not stored. `scorer models` lists those that are."
        )
    try:
        return Model.from_bytes(row[0])
    except UnreadableModel as error:
        raise ScorerError(f"Model version {model_version} cannot be read: {error}") from None


def store_candidate(
    connection: Connection, run_id: int, candidate: "Candidate", training: "TrainingExamples"
) -> int:
    """It stands as rejected until `crown` says otherwise."""
    model = candidate.model
    row = {
        "run_id": run_id,
        "family": model.recipe.family,
        "checkpoint": training.examples.checkpoint,
        "status": "rejected",
        "classes": list(model.classes),
        "branches": list(model.branches),
        "baseline": model.baseline,
        "config": Json(training.examples.config.model_dump(mode="json")),
        "signature": training.signature,
        "fingerprint": training.fingerprint(model.recipe.family),
        "examples": len(training.examples),
        "labelled_through": training.labelled_through,
        "libraries": Jsonb(
            {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
        ),
        "metrics": Jsonb(candidate.metrics),
        "holds_rows": model.holds_rows,
        "artifact": model.to_bytes(),
    }
    statement = sql.SQL("INSERT INTO scorer.model_versions ({}) VALUES ({}) RETURNING model_version").format(
        sql.SQL(", ").join(map(sql.Identifier, row)), sql.SQL(", ").join(map(sql.Placeholder, row))
    )
    [(model_version,)] = connection.execute(statement, row)
    return int(model_version)


def retire_champion(connection: Connection, checkpoint: str) -> None:
    connection.execute(
        """
        UPDATE scorer.model_versions SET status = 'retired', pinned = false
        WHERE checkpoint = %s AND status = 'champion'
        """,
        [checkpoint],
    )


def crown(connection: Connection, checkpoint: str, model_version: int) -> None:
    retire_champion(connection, checkpoint)
    connection.execute(
        """
        UPDATE scorer.model_versions SET status = 'champion', promoted_at = clock_timestamp()
        WHERE model_version = %s
        """,
        [model_version],
    )


def record_decision(
    connection: Connection,
    run_id: int | None,
    model_version: int,
    decision: str,
    reason: str,
    figures: dict[str, float] | None = None,
) -> None:
    connection.execute(
        """
        INSERT INTO scorer.decisions (run_id, checkpoint, model_version, decision, reason, figures)
        SELECT %s, checkpoint, model_version, %s, %s, %s FROM scorer.model_versions WHERE model_version = %s
        """,
        [run_id, decision, reason, Jsonb(figures or {}), model_version],
    )
