"""The people who have been given a role."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "people",
        sa.Column("login", sa.Text, nullable=False),
        sa.Column("email", sa.Text),
        sa.Column("mailed_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("login", name="people_pkey"),
        schema="scorer",
    )
    op.execute("""
        INSERT INTO scorer.people (login)
        SELECT rolname FROM pg_roles, pg_namespace
        WHERE nspname = 'student_risk' AND rolcanlogin AND NOT rolsuper AND pg_roles.oid <> nspowner
            AND has_schema_privilege(pg_roles.oid, pg_namespace.oid, 'USAGE')
    """)


def downgrade() -> None:
    op.drop_table("people", schema="scorer")
