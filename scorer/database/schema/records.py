"""What an institution loads."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from scorer.database.schema.parts import CODE, metadata, one_of, required, student_id, term_code, timestamp

# At most one row, present when the database belongs to a demo.
demo = sa.Table(
    "demo",
    metadata,
    required("only_row", sa.Boolean, primary_key=True, server_default=sa.true()),
    required("name", sa.Text),
    required("config", sa.JSON),
    sa.CheckConstraint("only_row", name="only_row"),
)

terms = sa.Table(
    "terms",
    metadata,
    required("term_code", CODE, primary_key=True),
    required("starts_on", sa.Date),
    required("results_on", sa.Date),
    required("required", sa.Boolean),
    sa.CheckConstraint("starts_on < results_on", name="dates"),
)

# `attributes` holds the config's columns by name: JSON numbers for numbers, strings for the rest, and no
# key for a missing value.
students = sa.Table(
    "students",
    metadata,
    required("student_id", CODE, primary_key=True),
    sa.Column("name", sa.Text),
    # A recorded target's class or mark.
    sa.Column("outcome", sa.Text),
    required("attributes", JSONB, server_default="{}"),
    # When the row was added or last changed.
    timestamp("loaded_at"),
    sa.CheckConstraint("student_id <> ''", name="student_id"),
)

enrolments = sa.Table(
    "enrolments",
    metadata,
    student_id(primary_key=True),
    term_code(primary_key=True),
    required("attributes", JSONB, server_default="{}"),
)

outcomes = sa.Table(
    "outcomes",
    metadata,
    student_id(primary_key=True),
    term_code(primary_key=True),
    required("kind", sa.Text, primary_key=True),
    sa.Column("known_on", sa.Date),
    timestamp("loaded_at"),
    one_of("kind", "award", "withdrawn", "transfer", "excluded"),
)

advisers = sa.Table(
    "advisers",
    metadata,
    student_id(primary_key=True),
    # The adviser's database login.
    required("adviser", CODE, index=True),
)
