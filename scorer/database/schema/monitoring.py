"""What each run records about whether its scores can be trusted."""

import sqlalchemy as sa

from scorer.database.schema.parts import metadata, required, run_id

# No message holds a student's data: they go to logs and webhooks.
alerts = sa.Table(
    "alerts",
    metadata,
    required("alert_id", sa.Integer, sa.Identity(), primary_key=True),
    run_id(index=True),
    required("kind", sa.Text),
    required("subject", sa.Text),
    required("message", sa.Text),
)
