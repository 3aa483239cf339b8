"""What the nightly run writes: runs, models, scores and the list."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from scorer.store.schema.parts import CODE, metadata, one_of, required, run_id, student_id, target, timestamp

# The published run is the latest that succeeded.
runs = sa.Table(
    "runs",
    metadata,
    required("run_id", sa.Integer, sa.Identity(), primary_key=True),
    required("as_of", sa.Date),
    # True when `as_of` was a past date.
    required("replay", sa.Boolean),
    required("status", sa.Text, server_default="running"),
    timestamp("started_at"),
    # When it began to read the records, after refreshing them from their sources.
    timestamp("read_at"),
    sa.Column("finished_at", sa.DateTime(timezone=True)),
    sa.Column("error", sa.Text),
    # The term that was scored, where there is a calendar.
    sa.Column("term_code", CODE),
    sa.Column("students_scored", sa.Integer),
    # Those whose score was computed and written anew.
    sa.Column("students_changed", sa.Integer),
    sa.Column("students_listed", sa.Integer),
    # Whether half of the students had registered for the next required term.
    required("most_registered", sa.Boolean, server_default=sa.false()),
    # json, not jsonb, keeps the order of columns and bands.
    required("config", sa.JSON),
    required("code_version", sa.Text),
    # The settings that the views need.
    required("time_zone", sa.Text),
    required("further_study", sa.Boolean),
    sa.Column("horizon", sa.Integer),
    # How long after its start its list becomes old.
    required("fresh_for", sa.Interval, server_default="30:00:00"),
    # A digest of each kind of record as it was read, which tells when each last changed.
    sa.Column("record_digests", JSONB),
    one_of("status", "running", "succeeded", "failed"),
    sa.CheckConstraint("(status = 'running') = (finished_at IS NULL)", name="finished_at"),
    sa.CheckConstraint("(status = 'failed') = (error IS NOT NULL)", name="error"),
)

# Each target that a run scored. Two scores may be compared only where their runs' `question` is the same.
run_targets = sa.Table(
    "run_targets",
    metadata,
    run_id(primary_key=True),
    target(primary_key=True),
    required("question", sa.Text),
    # The at-risk outcome, in words that follow "the chance of".
    required("meaning", sa.Text),
)

model_versions = sa.Table(
    "model_versions",
    metadata,
    required("model_version", sa.Integer, sa.Identity(), primary_key=True),
    required("run_id", sa.Integer, sa.ForeignKey("runs.run_id")),
    target(),
    required("family", sa.Text),
    required("checkpoint", sa.Text),
    required("status", sa.Text),
    required("pinned", sa.Boolean, server_default=sa.false()),
    timestamp("trained_at"),
    # When it last became the champion.
    sa.Column("promoted_at", sa.DateTime(timezone=True)),
    # These name the elements of a prediction's probabilities and contributions. The first class is the risk.
    required("classes", ARRAY(sa.Text)),
    required("branches", ARRAY(sa.Text)),
    required("baseline", sa.Double),
    required("config", sa.JSON),
    # A digest of the target and the allowed inputs. A model is eligible only while it matches the config's.
    required("signature", sa.Text),
    # A digest of the training examples and the recipe.
    required("fingerprint", sa.Text),
    required("examples", sa.Integer),
    # The start of the latest term among the training examples, where there is a calendar.
    sa.Column("labelled_through", sa.Date),
    required("libraries", JSONB),
    # Out-of-fold figures, calibration bins, and the baselines' figures.
    required("metrics", JSONB),
    # Whether the artifact contains students' rows, as support vectors do.
    required("holds_rows", sa.Boolean),
    # Set when a student that it may have trained on is erased.
    required("trained_on_erased", sa.Boolean, server_default=sa.false()),
    # NULL once pruned or erased.
    sa.Column("artifact", sa.LargeBinary),
    one_of("status", "champion", "rejected", "retired"),
    sa.CheckConstraint("status = 'champion' OR NOT pinned", name="pinned"),
    sa.Index(
        "model_versions_champion_key",
        "target",
        "checkpoint",
        unique=True,
        postgresql_where="status = 'champion'",
    ),
)

# What the gate or an operator decided, and on which figures.
decisions = sa.Table(
    "decisions",
    metadata,
    required("decision_id", sa.Integer, sa.Identity(), primary_key=True),
    # NULL for an operator's decision.
    sa.Column("run_id", sa.Integer, sa.ForeignKey("runs.run_id")),
    timestamp("decided_at"),
    required("decided_by", sa.Text, server_default=sa.text("CURRENT_USER")),
    required("checkpoint", sa.Text),
    required("model_version", sa.Integer, sa.ForeignKey("model_versions.model_version")),
    required("decision", sa.Text),
    required("reason", sa.Text),
    required("figures", JSONB, server_default="{}"),
    one_of("decision", "promoted", "rejected", "unchanged", "retired", "pinned", "unpinned"),
)


def run_span(*within: str) -> list[Any]:
    """The runs for which a row held. `last_run` is NULL while it holds, so a quiet night writes nothing."""
    return [
        required("first_run", sa.Integer),
        sa.Column("last_run", sa.Integer),
        sa.CheckConstraint("first_run <= last_run", name="run_span"),
        sa.UniqueConstraint("student_id", "last_run", *within, postgresql_nulls_not_distinct=True),
    ]


def prediction_id() -> sa.Column[Any]:
    return required("prediction_id", sa.BigInteger, primary_key=True, autoincrement=False)


# The foreign keys of this table and the next two are triggers, for speed: see migration 0002.
predictions = sa.Table(
    "predictions",
    metadata,
    prediction_id(),
    required("student_id", CODE),
    sa.Column("term_code", CODE),
    required("checkpoint", sa.Text),
    required("model_version", sa.Integer),
    required("inputs_hash", sa.BigInteger),
    sa.Column("programme", sa.Text),
    required("risk", sa.Double),
    required("predicted_outcome", sa.Text),
    # The branch that raises the risk most.
    required("top_branch", sa.Text),
    # In the order of the model's classes.
    required("probabilities", ARRAY(sa.Double)),
    target(),
    *run_span("target"),
    sa.CheckConstraint("risk BETWEEN 0 AND 1", name="risk"),
    sa.Index("predictions_held_idx", "target", postgresql_where="last_run IS NULL"),
)

# Contributions and reasons are one row of arrays per prediction, which the views unnest.
contributions = sa.Table(
    "contributions",
    metadata,
    prediction_id(),
    # In the order of the model's branches.
    required("log_odds", ARRAY(sa.Double)),
    sa.CheckConstraint("'NaN' <> ALL (log_odds)", name="log_odds"),
)

# Strongest first. A student with nothing that raises their risk has no row.
reasons = sa.Table(
    "reasons",
    metadata,
    prediction_id(),
    required("features", ARRAY(sa.Text)),
    required("branches", ARRAY(sa.Text)),
    required("wordings", ARRAY(sa.Text)),
    required("log_odds", ARRAY(sa.Double)),
    sa.CheckConstraint("cardinality(features) = cardinality(log_odds)", name="lengths"),
)

# One row for each unbroken stay on the list.
listings = sa.Table(
    "listings",
    metadata,
    required("listing_id", sa.BigInteger, sa.Identity(), primary_key=True),
    student_id(),
    # Places in the latest run that listed the student: on the whole list, and among those of the same
    # adviser or programme where the capacity is set that way.
    required("rank", sa.Integer),
    required("group_rank", sa.Integer),
    *run_span(),
    # A kind of outcome, or one of: outcome_recorded, not_enrolled, unscored, snoozed, below_cut.
    sa.Column("left_because", sa.Text),
    # When the stay began, where that was before `first_run`: staff had added the student.
    sa.Column("since", sa.Date),
    # Noted as a run publishes, so that a page need look up only the few students for whom these hold.
    required("risen", sa.Boolean, server_default=sa.false()),
    required("has_outcome", sa.Boolean, server_default=sa.false()),
    sa.CheckConstraint("(last_run IS NULL) = (left_because IS NULL)", name="left_because"),
    sa.Index("listings_rank_idx", "rank", postgresql_where="last_run IS NULL"),
)

# The next step that goes with each reason, in the published run.
actions = sa.Table(
    "actions", metadata, required("feature", sa.Text, primary_key=True), required("action", sa.Text)
)

# A student is in the first band whose `lowest_risk` they reach. The last band's is 0.
bands = sa.Table(
    "bands",
    metadata,
    run_id(primary_key=True),
    required("position", sa.Integer, primary_key=True),
    required("band", sa.Text),
    required("lowest_risk", sa.Double),
)

# Students whom the published run could not score.
unscored = sa.Table(
    "unscored",
    metadata,
    student_id(primary_key=True),
    required("reason", sa.Text),
)
