-- name: status
SELECT as_of, warning, simulated FROM student_risk.list_status;

-- name: counts
SELECT * FROM student_risk.adviser_progress WHERE adviser IS NOT NULL;

-- name: mailed
SELECT login FROM scorer.people WHERE mailed_at >= %(due)s;

-- name: claim
-- Of two processes that ask at once, one gets a row.
INSERT INTO scorer.people (login, mailed_at) VALUES (%(login)s, greatest(now(), %(due)s))
ON CONFLICT (login) DO UPDATE SET mailed_at = excluded.mailed_at
WHERE people.mailed_at IS NULL OR people.mailed_at < %(due)s;

-- name: release
UPDATE scorer.people SET mailed_at = NULL WHERE login = %(login)s;
