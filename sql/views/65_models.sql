-- Runs and models. These views round for themselves, by the rule of scorer/disclosure.py.

-- Each version's figures as the reader may see them, and the digits to show.
CREATE OR REPLACE VIEW scorer.readable_figures AS
SELECT
    version.model_version,
    sees_everyone AS exact,
    source.model_version = version.model_version AS own,
    CASE WHEN sees_everyone THEN source.examples ELSE (source.examples + 2) / 5 * 5 END AS examples,
    source.metrics,
    CASE WHEN sees_everyone THEN 30 WHEN source.examples >= 5000 THEN 3 ELSE 2 END AS digits
FROM scorer.model_versions AS version
CROSS JOIN scorer.reader
LEFT JOIN scorer.stand_ins USING (model_version)
JOIN scorer.model_versions AS source ON source.model_version = CASE
    WHEN sees_everyone OR stand_ins.model_version IS NULL THEN version.model_version ELSE stand_in
END;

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
    CASE WHEN sees_everyone OR students_scored = 0 THEN students_scored WHEN shown.scored >= 10 THEN shown.scored END AS students_scored,
    CASE WHEN sees_everyone THEN students_listed WHEN shown.listed >= 10 THEN shown.listed END AS students_listed,
    code_version,
    horizon,
    (SELECT simulated FROM scorer.publication),
    (SELECT meaning FROM scorer.run_targets WHERE run_id = runs.run_id AND target = 'main')
FROM scorer.run_states AS runs
CROSS JOIN scorer.reader
CROSS JOIN LATERAL (
    -- A run of an older release has no disclosed cells.
    SELECT
        coalesce(max(students), CASE WHEN students_scored >= 10 THEN (students_scored + 2) / 5 * 5 END) AS scored,
        coalesce(max(listed), CASE WHEN students_scored >= 10 THEN (students_listed + 2) / 5 * 5 END) AS listed
    FROM scorer.programme_cells WHERE run_id = runs.run_id AND NOT exact AND programme IS NULL
) AS shown;

CALL scorer.describe('student_risk.runs', 'Every nightly run, and how it ended.', '{
    "status": "running, succeeded or failed. A run that was killed has failed.",
    "started_at": "When the run began.",
    "finished_at": "When it ended.",
    "error": "Why it failed.",
    "published": "True for the run that the other views show: the latest that succeeded.",
    "replay": "True when as_of was a past date.",
    "students_scored": "How many students have a score. NULL where it is too small to disclose.",
    "students_listed": "How many the run put on the list, likewise.",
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
    shown.examples,
    round((shown.metrics ->> 'log_loss')::numeric, digits)::float8 AS log_loss,
    round((shown.metrics ->> 'auc')::numeric, digits)::float8 AS auc,
    round((shown.metrics ->> 'calibration_error')::numeric, digits)::float8 AS calibration_error,
    round((shown.metrics #>> '{baselines,base_rate,log_loss}')::numeric, digits)::float8 AS base_rate_log_loss,
    (SELECT simulated FROM scorer.publication),
    model_version IN (
        SELECT DISTINCT model_version FROM scorer.held_predictions WHERE target = 'main'
    ) AS made_the_list
FROM scorer.model_versions LEFT JOIN scorer.readable_figures AS shown USING (model_version)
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
    "base_rate_log_loss": "The log-loss of giving every student the same probabilities.",
    "made_the_list": "True when its scores are those in view. After a rollback it is not the champion until the next run."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.calibration WITH (security_barrier) AS
SELECT
    model_version,
    checkpoint,
    bin::integer,
    CASE WHEN exact THEN n ELSE (n + 2) / 5 * 5 END AS n,
    round(predicted::numeric, digits)::float8 AS predicted,
    CASE
        WHEN exact THEN observed
        ELSE round((round(observed * n)::integer + 2) / 5 * 5.0 / ((n + 2) / 5 * 5), digits)::float8
    END AS observed,
    (SELECT simulated FROM scorer.publication)
FROM scorer.model_versions JOIN scorer.readable_figures AS shown USING (model_version)
CROSS JOIN LATERAL (
    SELECT *, min(n) OVER () AS smallest
    FROM ROWS FROM (
        jsonb_to_recordset(shown.metrics -> 'calibration') AS (n integer, predicted float8, observed float8)
    ) WITH ORDINALITY AS bins (n, predicted, observed, bin)
) AS bins
-- One small bin could be worked out from the others.
WHERE (exact OR smallest >= 23) AND target = 'main';

CALL scorer.describe(
    'student_risk.calibration',
    'Predicted against observed rates in each model''s out-of-fold examples. Not disclosed if a bin is under 23.',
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
    round((figures ->> 'candidate_log_loss')::numeric, digits)::float8 AS candidate_log_loss,
    round((figures ->> 'champion_log_loss')::numeric, digits)::float8 AS champion_log_loss,
    round((figures ->> 'base_rate_log_loss')::numeric, digits)::float8 AS base_rate_log_loss,
    round((figures ->> 'difference_low')::numeric, digits)::float8 AS difference_low,
    round((figures ->> 'difference_high')::numeric, digits)::float8 AS difference_high,
    (SELECT simulated FROM scorer.publication)
FROM scorer.decisions
-- A stand-in has no figures for its decisions.
LEFT JOIN (SELECT model_version, digits FROM scorer.readable_figures WHERE own) AS shown USING (model_version)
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
