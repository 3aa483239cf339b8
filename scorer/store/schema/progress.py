"""What a run works out from activity and coursework. The next run restores any of it."""

import sqlalchemy as sa

from scorer.store.schema.parts import CODE, metadata, required, student_id

# A finished term's training rows, as a NumPy array. They hold no ids: the stamp pins whose they are.
# A trigger empties this table whenever a student is deleted, so that nothing of an erased one is left.
snapshots = sa.Table(
    "snapshots",
    metadata,
    required("term_code", CODE, sa.ForeignKey("terms.term_code", ondelete="CASCADE"), primary_key=True),
    required("stamp", sa.Text),
    required("measures", sa.LargeBinary),
)

# The courses that students held on the published run's day.
course_progress = sa.Table(
    "course_progress",
    metadata,
    student_id(primary_key=True),
    required("term_code", CODE, primary_key=True),
    required("course", CODE, primary_key=True),
    # Whether activity in this course counts towards the student's score.
    required("tracked", sa.Boolean),
    sa.Column("last_active_on", sa.Date),
    required("missed", sa.Integer),
    sa.Column("mean_score", sa.Double),
    sa.Column("class_mean_score", sa.Double),
)

missed_work = sa.Table(
    "missed_work",
    metadata,
    student_id(primary_key=True),
    required("term_code", CODE, primary_key=True),
    required("course", CODE, primary_key=True),
    required("assignment", CODE, primary_key=True),
    required("due_on", sa.Date),
)

# On how many days of each week a class's students were active, on average.
class_weeks = sa.Table(
    "class_weeks",
    metadata,
    required("term_code", CODE, primary_key=True),
    required("course", CODE, primary_key=True),
    required("week_starts_on", sa.Date, primary_key=True),
    sa.Column("active_days", sa.Double),
)
