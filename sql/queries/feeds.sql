-- Activity and coursework, a term at a time, and what a run works out from them.

-- name: any_dated
SELECT EXISTS (SELECT FROM scorer.activity) OR EXISTS (SELECT FROM scorer.coursework)
    OR EXISTS (SELECT FROM scorer.courses WHERE added_on IS NOT NULL OR dropped_on IS NOT NULL)
    OR EXISTS (SELECT FROM scorer.courses) AND EXISTS (SELECT FROM scorer.enrolments WHERE registered_on IS NOT NULL);

-- name: activity
-- Activity with no course is stored under one term, and counts in every term that overlaps it.
-- The first 20 bytes of an array give its type and size.
SELECT student_id, course, kind, substring(array_send(days) FROM 21), substring(array_send(amounts) FROM 21)
FROM scorer.activity
WHERE (term_code = %(term)s OR course = '') AND term_code = ANY(ARRAY(
    SELECT other.term_code FROM scorer.terms AS own, scorer.terms AS other
    WHERE own.term_code = %(term)s
        AND (other = own OR (other.starts_on, other.results_on) OVERLAPS (own.starts_on, own.results_on))
));

-- name: coursework
SELECT student_id, course, assignment, due_on, submitted_on, graded_on, 100 * score / nullif(out_of, 0), weight
FROM scorer.coursework WHERE term_code = %s AND NOT excused;

-- name: stamps
-- xmin is the transaction that last wrote a row, so this sees every change without reading the values.
SELECT term_code, string_agg(stamp, ' ' ORDER BY stamp) FROM (
    SELECT term_code, concat('a', count(*), '+', sum(xmin::text::bigint)) AS stamp
    FROM scorer.activity GROUP BY term_code
    UNION ALL
    SELECT term_code, concat('c', count(*), '+', sum(xmin::text::bigint))
    FROM scorer.coursework GROUP BY term_code
) AS stamps
GROUP BY term_code;

-- name: snapshots
SELECT term_code, measures FROM scorer.snapshots
WHERE (term_code, stamp) IN (SELECT * FROM unnest(%s::text[], %s::text[]));

-- name: store_snapshots
INSERT INTO scorer.snapshots (term_code, stamp, measures) VALUES (%s, %s, %b)
ON CONFLICT (term_code) DO UPDATE SET stamp = excluded.stamp, measures = excluded.measures;

-- name: clear_progress
DELETE FROM scorer.course_progress;
DELETE FROM scorer.missed_work;
DELETE FROM scorer.class_weeks;
