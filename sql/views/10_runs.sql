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

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.runs WITH (security_barrier) AS
SELECT
    run_id,
    as_of,
    status,
    started_at,
    finished_at,
    error,
    run_id IS NOT DISTINCT FROM (SELECT run_id FROM scorer.publication) AS published,
    replay,
    term_code,
    CASE WHEN students_scored >= 10 THEN students_scored END AS students_scored,
    CASE WHEN students_listed >= 10 THEN students_listed END AS students_listed,
    code_version,
    horizon,
    (SELECT simulated FROM scorer.publication),
    (SELECT meaning FROM scorer.run_targets WHERE run_id = runs.run_id AND target = 'main')
FROM scorer.run_states AS runs;

CALL scorer.describe('student_risk.runs', 'Every nightly run, and how it ended.', '{
    "status": "running, succeeded or failed. A run that was killed has failed.",
    "started_at": "When the run began.",
    "finished_at": "When it ended.",
    "error": "Why it failed.",
    "published": "True for the run that the other views show: the latest that succeeded.",
    "replay": "True when as_of was a past date.",
    "students_scored": "How many students have a score. NULL under 10.",
    "students_listed": "How many the run put on the list. NULL under 10.",
    "code_version": "The release that ran.",
    "horizon": "How many required terms ahead the risk looks. NULL unless the target is persistence.",
    "meaning": "What the risk is the chance of, in words. NULL for a run that did not succeed."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.model_versions WITH (security_barrier) AS
SELECT
    model_version,
    family,
    checkpoint,
    status,
    trained_at,
    promoted_at,
    pinned,
    run_id,
    classes[1] AS at_risk_outcome,
    examples,
    (metrics ->> 'log_loss')::float8 AS log_loss,
    (metrics ->> 'auc')::float8 AS auc,
    (metrics ->> 'calibration_error')::float8 AS calibration_error,
    (metrics #>> '{baselines,base_rate,log_loss}')::float8 AS base_rate_log_loss,
    (SELECT simulated FROM scorer.publication)
FROM scorer.model_versions
WHERE target = 'main';

CALL scorer.describe('student_risk.model_versions', 'Every model that was trained, with out-of-fold figures.', '{
    "family": "The kind of model.",
    "status": "champion (in use), rejected or retired.",
    "trained_at": "When it was trained.",
    "promoted_at": "When it last became the champion.",
    "pinned": "True when an operator has fixed it as the champion.",
    "at_risk_outcome": "The outcome whose probability is the risk.",
    "examples": "How many examples it was trained on.",
    "log_loss": "Lower is better.",
    "auc": "The chance that a student who had the at-risk outcome ranks above one who did not.",
    "calibration_error": "The mean gap between predicted and observed rates.",
    "base_rate_log_loss": "The log-loss of giving every student the same probabilities."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.calibration WITH (security_barrier) AS
SELECT
    model_version,
    checkpoint,
    bin::integer,
    n,
    predicted,
    observed,
    (SELECT simulated FROM scorer.publication)
FROM scorer.model_versions
CROSS JOIN LATERAL (
    SELECT *, min(n) OVER () AS smallest
    FROM ROWS FROM (jsonb_to_recordset(metrics -> 'calibration') AS (n integer, predicted float8, observed float8))
        WITH ORDINALITY AS bins (n, predicted, observed, bin)
) AS bins
-- One small bin could be worked out from the others.
WHERE smallest >= 10 AND target = 'main';

CALL scorer.describe(
    'student_risk.calibration',
    'Predicted against observed rates in each model''s out-of-fold examples. Absent if any bin is under 10.',
    '{
        "bin": "1 for the lowest risks.",
        "n": "How many examples.",
        "predicted": "Their mean risk.",
        "observed": "The share that had the at-risk outcome."
    }'
);

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.decisions WITH (security_barrier) AS
SELECT
    decision_id,
    run_id,
    decided_at,
    decided_by,
    checkpoint,
    model_version,
    decision,
    reason,
    (figures ->> 'candidate_log_loss')::float8 AS candidate_log_loss,
    (figures ->> 'champion_log_loss')::float8 AS champion_log_loss,
    (figures ->> 'base_rate_log_loss')::float8 AS base_rate_log_loss,
    (figures ->> 'difference_low')::float8 AS difference_low,
    (figures ->> 'difference_high')::float8 AS difference_high,
    (SELECT simulated FROM scorer.publication)
FROM scorer.decisions
WHERE model_version IN (SELECT model_version FROM scorer.model_versions WHERE target = 'main');

CALL scorer.describe('student_risk.decisions', 'What the gate or an operator decided about each model.', '{
    "decision_id": "Rises with each decision.",
    "run_id": "The run whose gate decided. NULL for an operator.",
    "decided_at": "When.",
    "decided_by": "The database login.",
    "decision": "promoted, rejected, unchanged, retired, pinned or unpinned.",
    "reason": "Why.",
    "candidate_log_loss": "The candidate''s out-of-fold log-loss.",
    "champion_log_loss": "The champion''s, on the same examples.",
    "base_rate_log_loss": "That of giving every student the same probabilities.",
    "difference_low": "The lower end of the 95% interval of the candidate''s log-loss less the champion''s.",
    "difference_high": "Its upper end."
}');

-- Without the thresholds, each of which is one student's risk.
-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.bands WITH (security_barrier) AS
SELECT position, band, run_id FROM scorer.bands WHERE run_id = (SELECT run_id FROM scorer.publication);

CALL scorer.describe('student_risk.bands', 'The published run''s bands, for putting them in order.', '{
    "position": "1 for the highest risks.",
    "band": "The band''s name."
}');
