-- Findings: storing them, and what an operator does about them.

-- name: add
-- A finding that the published run raised too keeps the run that first raised it.
INSERT INTO scorer.alerts (run_id, target, kind, subject, message, level, since_run)
SELECT %(run_id)s, %(target)s, %(kind)s, %(subject)s, %(message)s, %(level)s, coalesce((
    SELECT min(since_run) FROM scorer.alerts
    WHERE run_id = (SELECT run_id FROM scorer.published_run)
        AND (target, kind, subject, level) = (%(target)s, %(kind)s, %(subject)s, %(level)s)
), %(run_id)s)
WHERE NOT EXISTS (
    SELECT FROM scorer.alerts
    WHERE (run_id, kind, subject, message) = (%(run_id)s, %(kind)s, %(subject)s, %(message)s)
);

-- name: standing
SELECT position, level, open, target, kind, subject, message, since, acknowledged_by
FROM student_risk.findings ORDER BY position;

-- name: acknowledge
INSERT INTO scorer.acknowledgements (target, kind, subject, since_run)
SELECT DISTINCT target, kind, subject, since_run FROM scorer.alerts
WHERE run_id = (SELECT run_id FROM scorer.published_run) AND level = 'act'
    AND (target, kind, subject) = (%(target)s, %(kind)s, %(subject)s)
ON CONFLICT DO NOTHING;

-- name: list_status
SELECT state, stale_at, records_changed_on, now() FROM student_risk.list_status;

-- name: latest_runs
SELECT run_id, status, as_of, replay, started_at, finished_at, error, students_scored, students_listed,
       config ->> 'demo' AS demo, config -> 'worker' AS worker
FROM scorer.run_states WHERE run_id IN (SELECT max(run_id) FROM scorer.run_states GROUP BY status);
