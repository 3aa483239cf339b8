-- name: run
SELECT as_of::text, students_scored, students_listed, coalesce(
    (SELECT status = 'failed' FROM scorer.runs WHERE run_id < run.run_id ORDER BY run_id DESC LIMIT 1), false
) AS follows_failure
FROM scorer.runs AS run WHERE run_id = %(run_id)s;

-- name: new_findings
SELECT kind, subject, message, target FROM student_risk.alerts
WHERE run_id = %(run_id)s AND level = 'act' AND new
ORDER BY position;
