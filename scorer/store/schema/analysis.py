"""What `scorer analyze` finds. None of it is about one student."""

from typing import Any

import sqlalchemy as sa

from scorer.store.schema.parts import metadata, one_of, required, timestamp

# The latest of each checkpoint and form.
analyses = sa.Table(
    "analyses",
    metadata,
    required("analysis_id", sa.Integer, sa.Identity(), primary_key=True),
    required("checkpoint", sa.Text),
    required("form", sa.Text),
    timestamp("analysed_at"),
    required("examples", sa.Integer),
    required("threshold", sa.Double),
    required("family", sa.Text),
    # NULL where a model was trained for the analysis alone.
    sa.Column(
        "model_version", sa.Integer, sa.ForeignKey("model_versions.model_version", ondelete="SET NULL")
    ),
    one_of("form", "sound", "paper"),
    sa.UniqueConstraint("checkpoint", "form"),
)


def analysis_id() -> sa.Column[Any]:
    parent = sa.ForeignKey("analyses.analysis_id", ondelete="CASCADE")
    return required("analysis_id", sa.Integer, parent, primary_key=True)


# Each pair is stored once.
associations = sa.Table(
    "associations",
    metadata,
    analysis_id(),
    required("first", sa.Text, primary_key=True),
    required("second", sa.Text, primary_key=True),
    *(
        sa.Column(name, sa.Double)
        for name in ("pearson", "spearman", "contingency", "cramers_v", "tschuprows_t", "maximum", "chance")
    ),
)

analysed_columns = sa.Table(
    "analysed_columns",
    metadata,
    analysis_id(),
    required("column_name", sa.Text, primary_key=True),
    sa.Column("branch", sa.Text),
    sa.Column("with_outcome", sa.Double),
    sa.Column("redundant_group", sa.Integer),
    sa.Column("pca_importance", sa.Double),
    # NULL where the model does not read the column.
    sa.Column("model_importance", sa.Double),
)

analysed_branches = sa.Table(
    "analysed_branches",
    metadata,
    analysis_id(),
    required("branch", sa.Text, primary_key=True),
    required("importance", sa.Double),
)

principal_components = sa.Table(
    "principal_components",
    metadata,
    analysis_id(),
    required("component", sa.Integer, primary_key=True),
    required("variance", sa.Double),
    required("kept", sa.Boolean),
)
