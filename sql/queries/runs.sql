-- A run's row, from its start to its end.

-- name: published
SELECT run_id, as_of FROM scorer.published_run;

-- name: start
INSERT INTO scorer.runs (as_of, replay, config, code_version, time_zone, further_study, horizon, fresh_for)
VALUES (
    %(as_of)s, %(replay)s, %(config)s, %(code_version)s, %(time_zone)s, %(further_study)s, %(horizon)s,
    %(fresh_for)s
)
RETURNING run_id;

-- name: note_reading
UPDATE scorer.runs SET read_at = now() WHERE run_id = %s;

-- name: note_term
UPDATE scorer.runs SET term_code = %s WHERE run_id = %s;

-- name: note_target
INSERT INTO scorer.run_targets (run_id, target, question, meaning) VALUES (%s, %s, %s, %s);

-- name: succeed
UPDATE scorer.runs
SET status = 'succeeded', finished_at = clock_timestamp(),
    students_scored = %(scored)s, students_changed = %(changed)s, students_listed = %(listed)s
WHERE run_id = %(run_id)s;

-- name: note_publication
CALL scorer.note_publication();

-- name: fail
UPDATE scorer.runs SET status = 'failed', finished_at = now(), error = %s
WHERE run_id = %s AND status <> 'succeeded';

-- name: published_since
SELECT FROM scorer.runs WHERE status = 'succeeded' AND NOT replay AND started_at >= %s;
