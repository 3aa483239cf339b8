-- Who was listed in past terms, and whom staff tried to reach.

-- name: terms
-- A term's list was in view from its first run until a run of another term or question took its place.
SELECT *, (
    SELECT min(as_of) FROM scorer.runs WHERE status = 'succeeded' AND run_id > spans.last_run
) AS replaced_on
FROM (
    SELECT term_code, min(run_id) AS first_run, max(run_id) AS last_run, min(as_of) AS began_on
    FROM scorer.runs JOIN scorer.run_targets USING (run_id)
    WHERE status = 'succeeded' AND target = 'main' AND question = %s
    GROUP BY term_code
) AS spans
ORDER BY first_run;

-- name: contacts
SELECT student_id, contacted_on, reached FROM scorer.contacts WHERE contacted_on BETWEEN %s AND %s;

-- name: listed
-- Each student's first stay on the term's list, with the risk that put them there.
WITH days AS (
    SELECT run_id, as_of, lead(as_of) OVER (ORDER BY run_id) AS next_on FROM scorer.runs WHERE status = 'succeeded'
), stays AS (
    SELECT DISTINCT ON (student_id) student_id, greatest(first_run, %(first_run)s) AS first_run, last_run
    FROM scorer.listings
    WHERE first_run <= %(last_run)s AND coalesce(last_run, %(last_run)s) >= %(first_run)s
    ORDER BY student_id, first_run
)
SELECT stays.student_id, risk, began.as_of, ended.next_on, stays.first_run = %(first_run)s
FROM stays
JOIN days AS began ON began.run_id = stays.first_run
LEFT JOIN days AS ended ON ended.run_id = stays.last_run
JOIN scorer.predictions AS scores ON scores.student_id = stays.student_id AND target = 'main'
    AND stays.first_run BETWEEN scores.first_run AND coalesce(scores.last_run, stays.first_run);

-- name: highest
-- The highest risks of the term's first night.
SELECT student_id, risk FROM scorer.predictions
WHERE target = 'main' AND %(first_run)s BETWEEN first_run AND coalesce(last_run, %(first_run)s)
ORDER BY risk DESC, student_id LIMIT %(most)s;

-- name: stored_inputs
SELECT inputs FROM scorer.impact WHERE exact;

-- name: clear
DELETE FROM scorer.impact;

-- name: add
INSERT INTO scorer.impact (run_id, exact, inputs, figures) VALUES (%s, %s, %s, %s);
