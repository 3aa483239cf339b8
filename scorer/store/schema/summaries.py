"""The figures about groups, which hold no student."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from scorer.store.schema.parts import CODE, exact, metadata, required, run_id, target


def summary(name: str, by: str) -> sa.Table:
    """Holds the last run of each term."""
    return sa.Table(
        name,
        metadata,
        run_id(),
        sa.Column("term_code", CODE),
        required("programme", sa.Text),
        required(by, sa.Text),
        required("n", sa.Integer),
        required("mean", sa.Double),
        exact(),
        sa.CheckConstraint("exact OR n >= 10", name="n"),
    )


def model_version() -> sa.Column[Any]:
    """The key of a table with at most one row for each model version."""
    owner = sa.ForeignKey("model_versions.model_version", ondelete="CASCADE")
    return required("model_version", sa.Integer, owner, primary_key=True, autoincrement=False)


band_cells = summary("band_cells", "band")
branch_cells = summary("branch_cells", "branch")

# Every run's, for the trend. A NULL programme is the whole college.
programme_cells = sa.Table(
    "programme_cells",
    metadata,
    run_id(index=True),
    exact(),
    # The date of the run that worked the figures out. Disclosed ones can be older than their own run.
    required("counted_on", sa.Date),
    sa.Column("programme", sa.Text),
    required("students", sa.Integer),
    sa.Column("listed", sa.Integer),
    required("expected", sa.Double),
    required("mean_risk", sa.Double),
    sa.Column("driver", sa.Text),
)

# What each branch of the published run's models holds, in the college's words.
branches = sa.Table(
    "branches", metadata, required("branch", sa.Text, primary_key=True), required("holds", sa.Text)
)

# Each target's latest. A NULL programme or entry term is the total over it.
forecasts = sa.Table(
    "forecasts",
    metadata,
    run_id(),
    target(),
    exact(),
    required("counted_on", sa.Date),
    required("outcome", sa.Text),
    required("at_risk", sa.Boolean),
    sa.Column("programme", sa.Text),
    sa.Column("entry_term", CODE),
    required("first_years", sa.Boolean),
    required("students", sa.Integer),
    *(required(name, sa.Double) for name in ("expected", "low", "high")),
)

# How far each champion has been wrong about whole groups. Measured on the first night that it scores.
forecast_errors = sa.Table("forecast_errors", metadata, model_version(), required("errors", JSONB))

# A version whose examples are within a few students of an earlier one's is disclosed with that one's figures,
# or with none where that was of another family.
stand_ins = sa.Table("stand_ins", metadata, model_version(), sa.Column("stand_in", sa.Integer))

# Each course's results when they were last disclosed. The view rounds them.
course_cells = sa.Table(
    "course_cells",
    metadata,
    required("term_code", CODE, primary_key=True),
    required("course", CODE, primary_key=True),
    required("passed", sa.Integer),
    required("not_passed", sa.Integer),
)

# `inputs` is a digest of the outcomes and contacts, so that a night on which neither changed costs nothing.
impact = sa.Table(
    "impact", metadata, run_id(), exact(), required("inputs", sa.Text), required("figures", JSONB)
)

# The latest figures that were disclosed on each subject, with a census of the students behind them.
disclosures = sa.Table(
    "disclosures",
    metadata,
    required("disclosure_id", sa.Integer, sa.Identity(), primary_key=True),
    required("subject", sa.Text),
    required("roll", sa.LargeBinary),
    required("scores", sa.LargeBinary),
    required("figures", sa.Text),
)
