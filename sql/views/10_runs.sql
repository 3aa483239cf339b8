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
    run_id,
    as_of,
    replay,
    time_zone,
    (SELECT question FROM scorer.run_targets WHERE run_id = run.run_id AND target = 'main'),
    EXISTS (SELECT FROM scorer.demo WHERE name = 'simulated') AS simulated
FROM (SELECT) AS always LEFT JOIN scorer.published_run AS run ON true;

CALL scorer.plan_once('scorer.publication');

-- Without the thresholds, each of which is one student's risk.
-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.bands WITH (security_barrier) AS
SELECT position, band, run_id FROM scorer.bands WHERE run_id = (SELECT run_id FROM scorer.publication);

CALL scorer.describe('student_risk.bands', 'The published run''s bands, for putting them in order.', '{
    "position": "1 for the highest risks.",
    "band": "The band''s name."
}');
