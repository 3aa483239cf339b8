"""What an institution loads."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from scorer.store.queries import query
from scorer.store.schema.parts import CODE, metadata, one_of, required, student_id, term_code, timestamp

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
    sa.Column("plain_name", CODE, sa.Computed(query("caseloads.plain").as_string().format("name"), True)),
    sa.CheckConstraint("student_id <> ''", name="student_id"),
    # Each list asks this of each of its students.
    sa.Index("students_outcome_idx", "student_id", postgresql_where="outcome IS NOT NULL"),
    sa.Index(None, "loaded_at", postgresql_where="outcome IS NOT NULL"),
    sa.Index(None, "plain_name", "student_id"),
    sa.Index(None, "student_id", "plain_name"),
)

enrolments = sa.Table(
    "enrolments",
    metadata,
    student_id(primary_key=True),
    term_code(primary_key=True, index=True),
    required("attributes", JSONB, server_default="{}"),
    sa.Column("registered_on", sa.Date),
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
    sa.Column("added_on", sa.Date),
    sa.Column("dropped_on", sa.Date),
    sa.ForeignKeyConstraint(
        ["student_id", "term_code"], ["enrolments.student_id", "enrolments.term_code"], ondelete="CASCADE"
    ),
    sa.CheckConstraint("credits >= 0", name="credits"),
    one_of("result", "passed", "failed", "withdrawn", "incomplete", "audit"),
)

# Daily totals, as one row of arrays for a whole term. `days` rise, and `amounts` has the total of each.
activity = sa.Table(
    "activity",
    metadata,
    student_id(primary_key=True),
    term_code(primary_key=True, index=True),
    # Empty for activity that belongs to no one course.
    required("course", CODE, primary_key=True),
    required("kind", CODE, primary_key=True),
    required("days", ARRAY(sa.Date)),
    required("amounts", ARRAY(sa.REAL)),
    sa.CheckConstraint("cardinality(days) = cardinality(amounts) AND cardinality(days) > 0", name="days"),
)

# One row for each student and assignment, handed in or not.
coursework = sa.Table(
    "coursework",
    metadata,
    student_id(primary_key=True),
    term_code(primary_key=True, index=True),
    required("course", CODE, primary_key=True),
    required("assignment", CODE, primary_key=True),
    sa.Column("due_on", sa.Date),
    sa.Column("submitted_on", sa.Date),
    # The score is known from this day. Without it, the score waits for the term's results.
    sa.Column("graded_on", sa.Date),
    sa.Column("score", sa.Double),
    required("out_of", sa.Double, server_default="100"),
    sa.Column("weight", sa.Double),
    required("excused", sa.Boolean, server_default=sa.false()),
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
    sa.Index(None, "loaded_at"),
)

advisers = sa.Table(
    "advisers",
    metadata,
    student_id(primary_key=True),
    # The adviser's database login.
    required("adviser", CODE, index=True),
)

# What each term's last load gave, and how it left the stored rows. See records/loading/unchanged.py.
load_digests = sa.Table(
    "load_digests",
    metadata,
    required("kind", sa.Text, primary_key=True),
    required("term_code", CODE, primary_key=True),
    required("loaded", sa.Text),
    required("stored", sa.Text),
)
