-- What the guards carry from one published run to the next.

-- name: facts
SELECT facts FROM scorer.remembered_facts;

-- name: rows
SELECT part, array_agg(student_id), array_agg(cells) FILTER (WHERE cells <> '{}')
FROM scorer.remembered_rows GROUP BY part;

-- name: forget
WITH facts AS (DELETE FROM scorer.remembered_facts) DELETE FROM scorer.remembered_rows WHERE part <> ALL(%s::text[]);

-- name: keep_facts
INSERT INTO scorer.remembered_facts (facts) VALUES (%s);

-- name: keep_rows
COPY scorer.remembered_rows (student_id, part, cells) FROM STDIN;

-- name: note_digests
UPDATE scorer.runs SET record_digests = %s WHERE run_id = %s;

-- name: digests
SELECT as_of, record_digests FROM scorer.runs
WHERE (status = 'succeeded' OR run_id = %(run_id)s) AND record_digests IS NOT NULL
    AND as_of > (SELECT as_of - 400 FROM scorer.runs WHERE run_id = %(run_id)s)
ORDER BY run_id;

-- name: accepted
SELECT kind, subject, students FROM scorer.accepted_changes;

-- name: accept
WITH standing AS (
    SELECT * FROM json_to_recordset(%(rows)s::json) AS rows (kind text, subject text, students integer)
), forgotten AS (
    DELETE FROM scorer.accepted_changes WHERE (kind, subject) NOT IN (SELECT kind, subject FROM standing)
)
INSERT INTO scorer.accepted_changes AS stored (kind, subject, students) SELECT * FROM standing
ON CONFLICT (kind, subject) DO UPDATE SET students = excluded.students, accepted_at = DEFAULT, accepted_by = DEFAULT
WHERE stored.students <> excluded.students;

-- name: shown_stops
SELECT DISTINCT subject FROM scorer.alerts
WHERE level = 'stop' AND run_id > coalesce((SELECT run_id FROM scorer.published_run), 0);

-- name: stored_columns
SELECT DISTINCT jsonb_object_keys(attributes) FROM (
    (SELECT attributes FROM scorer.students LIMIT 2000) UNION ALL (SELECT attributes FROM scorer.enrolments LIMIT 2000)
) AS sample;
