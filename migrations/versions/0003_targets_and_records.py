"""Several targets, the settings that views need as columns, records dated within a term, and merged ids."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

OF_A_TARGET = ("model_versions", "predictions", "alerts", "drift", "fairness", "performance")

TARGETS = """
ALTER TABLE scorer.runs ADD time_zone text, ADD further_study boolean, ADD horizon integer;
UPDATE scorer.runs SET
    time_zone = config #>> '{worker,time_zone}',
    further_study = (config #>> '{target,further_study}')::boolean IS TRUE,
    horizon = (config #>> '{target,horizon}')::integer;
ALTER TABLE scorer.runs ALTER time_zone SET NOT NULL, ALTER further_study SET NOT NULL;

CREATE TABLE scorer.run_targets (
    run_id integer NOT NULL REFERENCES scorer.runs ON DELETE CASCADE,
    target text NOT NULL DEFAULT 'main',
    question text NOT NULL,
    meaning text NOT NULL,
    PRIMARY KEY (run_id, target)
);

DROP INDEX scorer.model_versions_champion_key;
CREATE UNIQUE INDEX model_versions_champion_key ON scorer.model_versions (target, checkpoint)
    WHERE status = 'champion';
ALTER TABLE scorer.predictions DROP CONSTRAINT predictions_student_id_last_run_key,
    ADD UNIQUE NULLS NOT DISTINCT (student_id, last_run, target);
CREATE INDEX predictions_held_idx ON scorer.predictions (target) WHERE last_run IS NULL;
ALTER TABLE scorer.drift DROP CONSTRAINT drift_pkey,
    ADD PRIMARY KEY (run_id, target, checkpoint, kind, subject, metric);
ALTER TABLE scorer.fairness DROP CONSTRAINT fairness_pkey, ADD PRIMARY KEY (run_id, target, position);
ALTER TABLE scorer.performance DROP CONSTRAINT performance_term_code_checkpoint_metric_key,
    ADD UNIQUE NULLS NOT DISTINCT (target, term_code, checkpoint, metric);
"""

ONE_TARGET = """
DROP TABLE scorer.run_targets;
ALTER TABLE scorer.runs DROP time_zone, DROP further_study, DROP horizon;
CREATE UNIQUE INDEX model_versions_champion_key ON scorer.model_versions (checkpoint)
    WHERE status = 'champion';
ALTER TABLE scorer.predictions ADD UNIQUE NULLS NOT DISTINCT (student_id, last_run);
ALTER TABLE scorer.drift ADD PRIMARY KEY (run_id, checkpoint, kind, subject, metric);
ALTER TABLE scorer.fairness ADD PRIMARY KEY (run_id, position);
ALTER TABLE scorer.performance ADD UNIQUE NULLS NOT DISTINCT (term_code, checkpoint, metric);
"""

DATED_RECORDS = """
ALTER TABLE scorer.enrolments ADD registered_on date;
ALTER TABLE scorer.courses ADD added_on date, ADD dropped_on date;

CREATE TABLE scorer.activity (
    student_id text COLLATE "C" NOT NULL REFERENCES scorer.students ON DELETE CASCADE,
    term_code text COLLATE "C" NOT NULL REFERENCES scorer.terms,
    course text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    days date[] NOT NULL,
    amounts real[] NOT NULL,
    PRIMARY KEY (student_id, term_code, course, kind),
    CONSTRAINT activity_days_check CHECK (cardinality(days) = cardinality(amounts) AND cardinality(days) > 0)
);
CREATE INDEX ON scorer.activity (term_code);

CREATE TABLE scorer.coursework (
    student_id text COLLATE "C" NOT NULL REFERENCES scorer.students ON DELETE CASCADE,
    term_code text COLLATE "C" NOT NULL REFERENCES scorer.terms,
    course text COLLATE "C" NOT NULL,
    assignment text COLLATE "C" NOT NULL,
    due_on date,
    submitted_on date,
    graded_on date,
    score double precision,
    out_of double precision NOT NULL DEFAULT '100',
    weight double precision,
    excused boolean NOT NULL DEFAULT false,
    PRIMARY KEY (student_id, term_code, course, assignment)
);
CREATE INDEX ON scorer.coursework (term_code);

CREATE TABLE scorer.actions (feature text PRIMARY KEY, action text NOT NULL);

CREATE TABLE scorer.snapshots (
    term_code text COLLATE "C" PRIMARY KEY REFERENCES scorer.terms ON DELETE CASCADE,
    stamp text NOT NULL,
    measures bytea NOT NULL
);
ALTER TABLE scorer.snapshots ALTER measures SET STORAGE EXTERNAL;
CREATE FUNCTION scorer.forget_snapshots() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM scorer.snapshots WHERE EXISTS (SELECT FROM deleted);
    RETURN NULL;
END
$$;
CREATE TRIGGER forget_snapshots AFTER DELETE ON scorer.students REFERENCING OLD TABLE AS deleted
FOR EACH STATEMENT EXECUTE FUNCTION scorer.forget_snapshots();

CREATE TABLE scorer.course_progress (
    student_id text COLLATE "C" NOT NULL REFERENCES scorer.students ON DELETE CASCADE,
    term_code text COLLATE "C" NOT NULL,
    course text COLLATE "C" NOT NULL,
    tracked boolean NOT NULL,
    last_active_on date,
    missed integer NOT NULL,
    mean_score double precision,
    class_mean_score double precision,
    PRIMARY KEY (student_id, term_code, course)
);

CREATE TABLE scorer.missed_work (
    student_id text COLLATE "C" NOT NULL REFERENCES scorer.students ON DELETE CASCADE,
    term_code text COLLATE "C" NOT NULL,
    course text COLLATE "C" NOT NULL,
    assignment text COLLATE "C" NOT NULL,
    due_on date NOT NULL,
    PRIMARY KEY (student_id, term_code, course, assignment)
);

CREATE TABLE scorer.class_weeks (
    term_code text COLLATE "C" NOT NULL,
    course text COLLATE "C" NOT NULL,
    week_starts_on date NOT NULL,
    active_days double precision,
    PRIMARY KEY (term_code, course, week_starts_on)
);
"""

IDENTITIES = """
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


def upgrade() -> None:
    for table in OF_A_TARGET:
        op.add_column(
            table, sa.Column("target", sa.Text, nullable=False, server_default="main"), schema="scorer"
        )
    op.execute(TARGETS)
    describe_past_runs()
    op.execute(DATED_RECORDS)
    op.execute(IDENTITIES)


def describe_past_runs() -> None:
    connection = op.get_bind()
    runs = sa.text("SELECT run_id, config -> 'target' FROM scorer.runs WHERE status = 'succeeded'")
    for run_id, target in connection.execute(runs).all():
        asked = {
            name: value for name, value in target.items() if name not in ("checkpoints", "history_branch")
        }
        if horizon := target.get("horizon"):
            ahead = "next term" if horizon == 1 else f"{horizon} main terms on"
            meaning = f"being neither enrolled nor graduated {ahead}"
        else:
            meaning = f'the outcome "{target["at_risk"]}"'
        connection.execute(
            sa.text("INSERT INTO scorer.run_targets VALUES (:run_id, 'main', :question, :meaning)"),
            {"run_id": run_id, "question": json.dumps(asked, sort_keys=True), "meaning": meaning},
        )


def downgrade() -> None:
    op.execute(
        """
        DROP TABLE scorer.merged_ids, scorer.likely_duplicates, scorer.load_digests;
        ALTER TABLE scorer.erasures DROP any_case_hash, DROP any_zeros_hash;
        DROP FUNCTION scorer.forget_snapshots CASCADE;
        DROP TABLE scorer.activity, scorer.coursework, scorer.snapshots, scorer.course_progress,
            scorer.missed_work, scorer.class_weeks, scorer.actions;
        ALTER TABLE scorer.courses DROP added_on, DROP dropped_on;
        ALTER TABLE scorer.enrolments DROP registered_on;
        DELETE FROM scorer.decisions
        WHERE model_version IN (SELECT model_version FROM scorer.model_versions WHERE target <> 'main')
        """
    )
    for name in reversed(OF_A_TARGET):
        table = sa.table(name, sa.column("target"), schema="scorer")
        op.execute(table.delete().where(table.c.target != "main"))
        op.drop_column(name, "target", schema="scorer")
    op.execute(ONE_TARGET)
