-- name: calendar
-- Days are counted from 1970.
SELECT term_code, starts_on - DATE '1970-01-01', results_on - DATE '1970-01-01'
FROM scorer.terms ORDER BY starts_on, required, results_on, term_code;

-- name: offered
SELECT term_code, array_agg(course)
FROM (SELECT DISTINCT term_code, course FROM scorer.courses) AS offered GROUP BY term_code;

-- name: enrolled
-- A term's students, each with their courses if they have any.
SELECT student_id, course, dropped_on
FROM scorer.enrolments LEFT JOIN scorer.courses USING (student_id, term_code) WHERE term_code = %s;

-- name: assignments
SELECT DISTINCT assignment FROM scorer.coursework;

-- name: activity
SELECT student_id, term_code, course, kind, days, amounts
FROM scorer.activity WHERE student_id = ANY(%(students)s) AND term_code = ANY(%(terms)s);

-- name: no_activity
SELECT * FROM scorer.activity LIMIT 0;

-- name: remove_emptied_activity
WITH emptied AS (DELETE FROM pg_temp.staged WHERE days = '{}' RETURNING student_id, term_code, course, kind)
DELETE FROM scorer.activity WHERE (student_id, term_code, course, kind) IN (TABLE emptied);
