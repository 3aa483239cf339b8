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

# What an enrolment's rolled-up columns are computed from.
courses = sa.Table(
    "courses",
    metadata,
    required("student_id", CODE, primary_key=True),
    required("term_code", CODE, primary_key=True),
    required("course", CODE, primary_key=True),
    required("credits", sa.Numeric),
    # What the grade means. NULL until it is posted.
    sa.Column("result", sa.Text),
    sa.Column("points", sa.Numeric),
    sa.ForeignKeyConstraint(
        ["student_id", "term_code"], ["enrolments.student_id", "enrolments.term_code"], ondelete="CASCADE"
    ),
    sa.CheckConstraint("credits >= 0", name="credits"),
    one_of("result", "passed", "failed", "withdrawn", "incomplete", "audit"),
)

outcomes = sa.Table(
    "outcomes",
    metadata,
    student_id(primary_key=True),
    term_code(primary_key=True),
    required("kind", sa.Text, primary_key=True),
    sa.Column("known_on", sa.Date),
    # A source may take back only what it gave, and never an outcome that was loaded by hand.
    required("from_source", sa.Boolean, server_default=sa.false()),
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
