"""The pieces that the tables share."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    schema="scorer",
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        "ck": "%(table_name)s_%(constraint_name)s_check",
    },
)

# Codes compare byte by byte: faster than a locale's order, and the same on every server.
CODE = sa.Text(collation="C")


def required(name: str, kind: Any, *constraints: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *constraints, nullable=False, **options)


def timestamp(name: str) -> sa.Column[Any]:
    return required(name, sa.DateTime(timezone=True), server_default=sa.func.now())


def student_id(**options: Any) -> sa.Column[Any]:
    """Erasing the student removes the row."""
    return required("student_id", CODE, sa.ForeignKey("students.student_id", ondelete="CASCADE"), **options)


def term_code(**options: Any) -> sa.Column[Any]:
    return required("term_code", CODE, sa.ForeignKey("terms.term_code"), **options)


def run_id(**options: Any) -> sa.Column[Any]:
    return required("run_id", sa.Integer, sa.ForeignKey("runs.run_id", ondelete="CASCADE"), **options)


def target(**options: Any) -> sa.Column[Any]:
    """The name of the target that the row belongs to."""
    return required("target", sa.Text, server_default="main", **options)


def exact(**options: Any) -> sa.Column[Any]:
    """True for the figures of those who may read every student, and false for everybody else's."""
    return required("exact", sa.Boolean, server_default=sa.true(), **options)


def one_of(column: str, *values: str) -> sa.CheckConstraint:
    return sa.CheckConstraint(sa.column(column).in_(values), name=column)
