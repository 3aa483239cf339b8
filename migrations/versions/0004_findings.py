"""Findings at three levels, acknowledging them, and what a run remembers of the records."""

from datetime import timedelta

import sqlalchemy as sa
from alembic import op

from scorer.config.schedule import Schedule

revision = "0004"
down_revision = "0003"

FINDINGS = """
ALTER TABLE scorer.runs ADD fresh_for interval NOT NULL DEFAULT '30 hours', ADD record_digests jsonb;

ALTER TABLE scorer.alerts ADD level text NOT NULL DEFAULT 'act', ADD since_run integer,
    ADD CONSTRAINT alerts_level_check CHECK (level IN ('stop', 'act', 'note'));
UPDATE scorer.alerts SET since_run = run_id;
UPDATE scorer.alerts SET level = 'note'
WHERE kind IN ('fairness', 'drift', 'branch_drift', 'score_drift', 'give_away', 'missing_entrants');
ALTER TABLE scorer.alerts ALTER since_run SET NOT NULL;

CREATE TABLE scorer.acknowledgements (
    target text NOT NULL DEFAULT 'main',
    kind text NOT NULL,
    subject text NOT NULL,
    since_run integer NOT NULL,
    acknowledged_at timestamptz NOT NULL DEFAULT now(),
    acknowledged_by text NOT NULL DEFAULT CURRENT_USER,
    PRIMARY KEY (target, kind, subject, since_run)
);

CREATE TABLE scorer.remembered_facts (facts json NOT NULL);
CREATE TABLE scorer.remembered_rows (
    student_id text COLLATE "C" NOT NULL REFERENCES scorer.students ON DELETE CASCADE,
    part text NOT NULL,
    cells double precision[] NOT NULL,
    PRIMARY KEY (student_id, part)
);

-- An accepted empty column held for every term. Now an acceptance names its term.
ALTER TABLE scorer.accepted_changes DROP CONSTRAINT accepted_changes_kind_check;
INSERT INTO scorer.accepted_changes
SELECT kind, format('%s|%s||blank', subject, term_code), students, accepted_at, accepted_by
FROM scorer.accepted_changes, (
    SELECT term_code FROM scorer.terms WHERE starts_on <= (SELECT max(as_of) FROM scorer.runs) UNION SELECT ''
) AS terms
WHERE kind = 'column';
"""


def upgrade() -> None:
    op.execute(FINDINGS)
    connection = op.get_bind()
    published = """
        SELECT run_id, started_at, config -> 'worker' FROM scorer.runs
        WHERE status = 'succeeded' ORDER BY run_id DESC LIMIT 1
    """
    for run_id, started_at, worker in connection.execute(sa.text(published)).all():
        schedule = Schedule(worker["schedule"], worker["time_zone"])
        turn = schedule.next_after(started_at) - schedule.latest(started_at)
        connection.execute(
            sa.text("UPDATE scorer.runs SET fresh_for = :span WHERE run_id = :run_id"),
            {"span": turn + timedelta(hours=worker["grace_hours"]), "run_id": run_id},
        )


def downgrade() -> None:
    op.execute(
        """
        DROP TABLE scorer.acknowledgements, scorer.remembered_facts, scorer.remembered_rows;
        DELETE FROM scorer.accepted_changes
        WHERE kind NOT IN ('population', 'column') OR subject LIKE '%|%|%|%';
        ALTER TABLE scorer.accepted_changes
            ADD CONSTRAINT accepted_changes_kind_check CHECK (kind IN ('population', 'column'));
        ALTER TABLE scorer.alerts DROP level, DROP since_run;
        ALTER TABLE scorer.runs DROP fresh_for, DROP record_digests;
        """
    )
