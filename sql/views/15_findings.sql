-- Whether the list can be used, and what needs a person. `scorer status` and the pages both read these.

CREATE OR REPLACE VIEW scorer.found AS
SELECT alerts.*, first.as_of AS since, acknowledged_at, acknowledged_by
FROM scorer.alerts
JOIN scorer.runs AS first ON first.run_id = alerts.since_run
LEFT JOIN scorer.acknowledgements USING (target, kind, subject, since_run);

-- The latest failure, unless a run has succeeded since.
CREATE OR REPLACE VIEW scorer.failed_run AS
SELECT * FROM scorer.run_states
WHERE status = 'failed' AND run_id > coalesce((SELECT run_id FROM scorer.publication), 0)
ORDER BY run_id DESC LIMIT 1;

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.alerts WITH (security_barrier) AS
SELECT
    run_id,
    (row_number() OVER (PARTITION BY run_id ORDER BY alert_id))::integer AS position,
    kind,
    subject,
    message,
    run_id IS NOT DISTINCT FROM (SELECT run_id FROM scorer.publication) AS published,
    (SELECT simulated FROM scorer.publication),
    level,
    target,
    since_run = run_id AS new
FROM scorer.alerts;

CALL scorer.describe('student_risk.alerts', 'What each run found. The view findings has those that stand now.', '{
    "position": "The order in which the run raised them.",
    "kind": "Which check raised it.",
    "subject": "The column, terms or group that it is about.",
    "message": "What was found, and what to do.",
    "published": "True for the published run.",
    "level": "stop (it held the night), act (it needs a person) or note (a standing fact).",
    "target": "The target that it is about.",
    "new": "True unless the published run before it raised the same finding at the same level."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.findings WITH (security_barrier) AS
WITH stops AS (
    SELECT * FROM scorer.found WHERE level = 'stop' AND run_id = (SELECT run_id FROM scorer.failed_run)
), standing AS (
    SELECT alert_id, run_id, level, target, kind, subject, message, since, acknowledged_at, acknowledged_by
    FROM (
        SELECT * FROM stops
        UNION ALL
        SELECT * FROM scorer.found WHERE run_id = (SELECT run_id FROM scorer.publication)
    ) AS raised
    UNION ALL
    SELECT 0, run_id, 'stop', 'main', 'failed', 'run', error, as_of, NULL, NULL
    FROM scorer.failed_run WHERE NOT EXISTS (SELECT FROM stops)
)
SELECT
    (row_number() OVER (ORDER BY array_position('{stop,act,note}', level), alert_id))::integer AS position,
    level,
    level <> 'note' AND acknowledged_at IS NULL AS open,
    target,
    kind,
    subject,
    message,
    since,
    acknowledged_at,
    acknowledged_by,
    run_id,
    (SELECT simulated FROM scorer.publication)
FROM standing;

CALL scorer.describe(
    'student_risk.findings',
    'What stands now: the published run''s findings, and why a later run stopped or failed.',
    '{
        "position": "The order in which to show them, the gravest first.",
        "level": "stop (it held the night), act (it needs a person) or note (a standing fact).",
        "open": "True for a stop, and for an act that nobody has acknowledged.",
        "target": "The target that it is about.",
        "kind": "Which check raised it, or failed for a run that no guard stopped.",
        "subject": "The column, terms or group that it is about.",
        "message": "What was found, and what to do.",
        "since": "The date of the run that first raised it.",
        "acknowledged_at": "When an operator acknowledged it.",
        "acknowledged_by": "The operator''s database login."
    }'
);

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.list_status WITH (security_barrier) AS
WITH open AS (
    SELECT *, level = 'act' AND target = 'main' AND kind <> 'fairness' AS doubts_the_list
    FROM student_risk.findings WHERE open
), facts AS (
    SELECT
        run.run_id,
        run.as_of,
        run.replay,
        run.finished_at AS published_at,
        run.started_at + run.fresh_for AS stale_at,
        EXISTS (SELECT FROM scorer.failed_run) AS failed,
        coalesce(now() > run.started_at + run.fresh_for, false) AS stale,
        EXISTS (SELECT FROM open WHERE doubts_the_list) AS in_doubt,
        (SELECT count(*)::integer FROM open) AS open_findings,
        (
            SELECT min(started_at AT TIME ZONE time_zone)::date FROM scorer.runs
            WHERE status = 'succeeded' AND record_digests = run.record_digests AND run_id > (
                SELECT coalesce(max(run_id), 0) FROM scorer.runs
                WHERE status = 'succeeded' AND record_digests IS DISTINCT FROM run.record_digests
            )
        ) AS records_changed_on
    FROM (SELECT) AS always LEFT JOIN scorer.published_run AS run ON true
)
SELECT
    CASE
        WHEN failed THEN 'failed'
        WHEN run_id IS NULL THEN 'no_run'
        WHEN stale THEN 'stale'
        WHEN open_findings > 0 THEN 'needs_action'
        ELSE 'ok'
    END AS state,
    run_id IS NOT NULL AND (failed OR stale) AS old,
    in_doubt,
    CASE
        WHEN run_id IS NULL THEN 'There is no list yet.'
        WHEN failed OR stale THEN format(
            'This list is from %s, because %s. Check a student''s record before you act on it.',
            to_char(as_of, 'FMDD FMMonth YYYY'),
            CASE WHEN failed THEN 'the latest update did not go through' ELSE 'an update is overdue' END
        )
        WHEN in_doubt THEN
            'This list is in doubt until somebody has checked the records behind it. '
            'Check a student''s record before you act on it.'
    END AS warning,
    CASE
        WHEN stale AND NOT failed THEN 'A run is overdue. Check that `scorer worker` or the cron job is running.'
        ELSE (SELECT message FROM open ORDER BY level = 'stop' DESC, doubts_the_list DESC, position LIMIT 1)
    END AS cause,
    open_findings,
    records_changed_on,
    run_id,
    as_of,
    replay,
    published_at,
    stale_at,
    (SELECT simulated FROM scorer.publication)
FROM facts;

CALL scorer.describe('student_risk.list_status', 'Whether the list can be used. It always has one row.', '{
    "state": "ok, needs_action, stale, failed or no_run, as scorer status gives it.",
    "old": "True when a later run has failed, or a run is overdue.",
    "in_doubt": "True while an open finding concerns the records or the model behind the list.",
    "warning": "What to tell whoever uses the list. NULL when it is neither old nor in doubt.",
    "cause": "For the operator: the gravest thing that is open, and what to do.",
    "open_findings": "How many findings are open. A failed run counts.",
    "records_changed_on": "The day on which a run first read the records as they are now.",
    "replay": "True when as_of was a past date.",
    "published_at": "When the list was published.",
    "stale_at": "When the list becomes old: one turn of the schedule after its run began, and the grace period."
}');
