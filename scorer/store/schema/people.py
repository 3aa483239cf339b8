"""The people who have been given a role."""

import sqlalchemy as sa

from scorer.store.schema.parts import metadata, required

# Postgres's roles say who may see what. A row here outlasts the role, so that a leaver is not let back in.
people = sa.Table(
    "people",
    metadata,
    required("login", sa.Text, primary_key=True),
    sa.Column("email", sa.Text),
    # When the last weekly mail was handed to the mail server.
    sa.Column("mailed_at", sa.DateTime(timezone=True)),
)
