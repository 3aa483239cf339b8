"""What each run records about whether its scores can be trusted."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from scorer.store.schema.parts import (
    CODE,
    exact,
    metadata,
    one_of,
    required,
    run_id,
    student_id,
    target,
    timestamp,
)

# No message holds a student's data: they go to logs and webhooks.
alerts = sa.Table(
    "alerts",
    metadata,
    required("alert_id", sa.Integer, sa.Identity(), primary_key=True),
    run_id(index=True),
    target(),
    required("kind", sa.Text),
    required("subject", sa.Text),
    required("message", sa.Text),
    required("level", sa.Text, server_default="act"),
    # The first of the unbroken line of published runs that raised it.
    required("since_run", sa.Integer),
    one_of("level", "stop", "act", "note"),
)

# A finding that goes and comes back has a new `since_run`, and so is open again.
acknowledgements = sa.Table(
    "acknowledgements",
    metadata,
    target(primary_key=True),
    required("kind", sa.Text, primary_key=True),
    required("subject", sa.Text, primary_key=True),
    required("since_run", sa.Integer, primary_key=True),
    timestamp("acknowledged_at"),
    required("acknowledged_by", sa.Text, server_default=sa.text("CURRENT_USER")),
)

# What an operator let through with `scorer run --accept-change`.
accepted_changes = sa.Table(
    "accepted_changes",
    metadata,
    required("kind", sa.Text, primary_key=True),
    # A term's code, or a column's name with the term, the programme and the way in which it is odd.
    required("subject", sa.Text, primary_key=True),
    # How many students it touched. Further growth is measured from here.
    required("students", sa.Integer),
    timestamp("accepted_at"),
    required("accepted_by", sa.Text, server_default=sa.text("CURRENT_USER")),
)

# What the last published run remembers of the records, for the next one's guards. The first has one row.
remembered_facts = sa.Table("remembered_facts", metadata, required("facts", sa.JSON))

# A sample of each term's rows, and of the students'. `cells` are the inputs, with a category as its hash.
remembered_rows = sa.Table(
    "remembered_rows",
    metadata,
    student_id(primary_key=True),
    required("part", sa.Text, primary_key=True),
    required("cells", ARRAY(sa.Double)),
)


def figure() -> list[Any]:
    """A value is NULL exactly where there was too little data, and none rests on under 10 students."""
    return [
        sa.Column("value", sa.Double),
        sa.Column("n", sa.Integer),
        required("status", sa.Text),
        one_of("status", "ok", "alert", "insufficient_data"),
        sa.CheckConstraint("(value IS NULL) = (status = 'insufficient_data')", name="value"),
        sa.CheckConstraint("value <> 'NaN'", name="number"),
        sa.CheckConstraint("n >= 10", name="n"),
    ]


drift = sa.Table(
    "drift",
    metadata,
    run_id(primary_key=True),
    target(primary_key=True),
    required("checkpoint", sa.Text, primary_key=True),
    required("kind", sa.Text, primary_key=True),
    required("subject", sa.Text, primary_key=True),
    required("metric", sa.Text, primary_key=True),
    *figure(),
    sa.Column("reference_value", sa.Double),
    sa.Column("p_value", sa.Double),
    # Why there is no value, or that the column is empty or constant.
    sa.Column("note", sa.Text),
    # For an alert: how far the change moves the mean log-odds, and its place among the run's by that.
    sa.Column("effect", sa.Double),
    sa.Column("rank", sa.Integer),
    required("compared_with", sa.Text),
    exact(primary_key=True),
    one_of("kind", "column", "branch", "score"),
)

fairness = sa.Table(
    "fairness",
    metadata,
    run_id(primary_key=True),
    target(primary_key=True),
    # Rows are in the order of the config's columns and their groups.
    required("position", sa.Integer, primary_key=True),
    required("attribute", sa.Text),
    required("group_name", sa.Text),
    required("metric", sa.Text),
    *figure(),
    *(sa.Column(name, sa.Double) for name in ("low", "high", "gap", "gap_low", "gap_high")),
    required("basis", sa.Text),
    sa.Column("term_code", CODE),
    exact(primary_key=True),
    one_of("basis", "current", "out_of_fold", "published"),
)

# Only the latest figures are kept.
performance = sa.Table(
    "performance",
    metadata,
    run_id(),
    target(),
    sa.Column("term_code", CODE),
    required("checkpoint", sa.Text),
    required("metric", sa.Text),
    *figure(),
    exact(),
    sa.UniqueConstraint(
        "target", "term_code", "checkpoint", "metric", "exact", postgresql_nulls_not_distinct=True
    ),
)
