"""Merged ids, likely duplicates, erasures under any spelling, and digests of what was loaded."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute(
        """
        ALTER TABLE scorer.erasures ADD any_case_hash bytea, ADD any_zeros_hash bytea;

        CREATE TABLE scorer.merged_ids (
            old_id text COLLATE "C" PRIMARY KEY,
            student_id text COLLATE "C" NOT NULL REFERENCES scorer.students ON DELETE CASCADE,
            merged_at timestamptz NOT NULL DEFAULT now()
        );
        CREATE INDEX ON scorer.merged_ids (student_id);

        CREATE TABLE scorer.likely_duplicates (
            student_id text COLLATE "C" PRIMARY KEY REFERENCES scorer.students ON DELETE CASCADE,
            person bigint NOT NULL
        );

        CREATE TABLE scorer.load_digests (
            kind text NOT NULL,
            term_code text COLLATE "C" NOT NULL,
            loaded text NOT NULL,
            stored text NOT NULL,
            PRIMARY KEY (kind, term_code)
        )
        """
    )


def downgrade() -> None:
    op.execute(
        """
        DROP TABLE scorer.merged_ids, scorer.likely_duplicates, scorer.load_digests;
        ALTER TABLE scorer.erasures DROP any_case_hash, DROP any_zeros_hash
        """
    )
