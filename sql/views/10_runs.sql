CREATE OR REPLACE VIEW scorer.published_run AS
SELECT * FROM scorer.runs WHERE status = 'succeeded' ORDER BY run_id DESC LIMIT 1;

-- A run that was killed stays `running` in the table until the next one starts. Nobody holds its lock, whose
-- key is "scorer" in ASCII. A standby server cannot see the lock.
CREATE OR REPLACE VIEW scorer.run_states AS
SELECT
    run_id, as_of, replay, started_at, finished_at, term_code, students_scored, students_listed, config,
    code_version, horizon,
    CASE WHEN killed THEN 'failed' ELSE status END AS status,
    CASE WHEN killed THEN 'The run was killed or lost its connection.' ELSE error END AS error
FROM scorer.runs, LATERAL (
    SELECT status = 'running' AND NOT pg_is_in_recovery() AND NOT EXISTS (
        SELECT FROM pg_locks JOIN pg_database ON pg_database.oid = database
        WHERE locktype = 'advisory' AND granted AND datname = current_database()
            AND (classid::bigint << 32 | objid::bigint) = x'73636f726572'::bigint
    ) AS killed
) AS lock;

-- The scores that hold now, for every target.
CREATE OR REPLACE VIEW scorer.held_predictions AS
SELECT * FROM scorer.predictions WHERE last_run IS NULL;

-- Always one row. The other views read it by subquery, which is evaluated once.
CREATE OR REPLACE VIEW scorer.publication AS
SELECT
    (SELECT run_id FROM scorer.published_run),
    (SELECT as_of FROM scorer.published_run),
    (SELECT (now() AT TIME ZONE time_zone)::date AS today FROM scorer.published_run),
    (SELECT question FROM scorer.published_run JOIN scorer.run_targets USING (run_id) WHERE target = 'main'),
    (
        -- None where the target was edited since, as the two risks would not mean the same.
        SELECT earlier.run_id FROM scorer.run_targets AS earlier JOIN scorer.run_targets AS latest USING (target, question)
        WHERE target = 'main' AND latest.run_id = (SELECT run_id FROM scorer.published_run) AND earlier.run_id = (
            SELECT max(run_id) FROM scorer.runs
            WHERE status = 'succeeded' AND as_of <= (SELECT as_of - 7 FROM scorer.published_run)
        )
    ) AS week_old_run,
    EXISTS (SELECT FROM scorer.demo WHERE name = 'simulated') AS simulated;

-- Without the thresholds, each of which is one student's risk.
-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.bands WITH (security_barrier) AS
SELECT position, band, run_id FROM scorer.bands WHERE run_id = (SELECT run_id FROM scorer.publication);

CALL scorer.describe('student_risk.bands', 'The published run''s bands, for putting them in order.', '{
    "position": "1 for the highest risks.",
    "band": "The band''s name."
}');
