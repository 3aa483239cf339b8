"""The summaries, which hold no student."""

import sqlalchemy as sa

from scorer.store.schema.parts import CODE, metadata, required, run_id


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
        sa.CheckConstraint("n >= 10", name="n"),
    )


band_cells = summary("band_cells", "band")
branch_cells = summary("branch_cells", "branch")
