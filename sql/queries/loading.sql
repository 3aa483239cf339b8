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

-- name: digests
SELECT term_code, loaded, stored FROM scorer.load_digests WHERE kind = %s;

-- name: save_digest
INSERT INTO scorer.load_digests (kind, term_code, loaded, stored) VALUES (%s, %s, %s, %s)
ON CONFLICT (kind, term_code) DO UPDATE SET loaded = excluded.loaded, stored = excluded.stored;

-- name: row_versions
-- Any write to a row gives it another place (ctid) or another transaction (xmin).
SELECT {term}, count(*), bit_xor(hash_record_extended(ROW(ctid, xmin), 0))::text
FROM {table} WHERE {term} = ANY(%s) GROUP BY 1;

-- name: settings
SET LOCAL jit = off; SET LOCAL datestyle = ISO; SET LOCAL work_mem = '64MB';

-- name: terms
SELECT term_code, starts_on, required FROM scorer.terms;

-- name: spellings
-- The values of some attributes in a table's first rows, or with no limit in all of them.
SELECT DISTINCT header, attributes ->> header
FROM (SELECT attributes FROM {table} LIMIT %(rows)s) AS stored, unnest(%(names)s::text[]) AS header
WHERE attributes ? header;

-- name: update
UPDATE {table} AS stored SET ({columns}) = ROW({new}){dated}
FROM pg_temp.staged WHERE {same_key} AND ROW({old}) IS DISTINCT FROM ROW({new});

-- name: with_kept_attributes
coalesce((SELECT jsonb_object_agg(key, value) FROM jsonb_each(stored.attributes) WHERE key = ANY({})), '{{}}')
    || staged.attributes;

-- name: foreign_keys
SELECT conname, pg_get_constraintdef(oid), confrelid::regclass::text FROM pg_constraint
WHERE conrelid = %s::regclass AND contype = 'f';

-- name: unassign
-- A student whose adviser is left empty has none.
WITH unassigned AS (DELETE FROM pg_temp.staged WHERE adviser IS NULL RETURNING student_id)
DELETE FROM scorer.advisers WHERE student_id IN (TABLE unassigned);

-- name: claim_outcomes
UPDATE scorer.outcomes AS stored SET from_source = true FROM pg_temp.staged
WHERE NOT from_source AND (stored.student_id, stored.term_code, stored.kind) = (staged.student_id, staged.term_code, staged.kind);

-- name: touch_staged
DROP TABLE IF EXISTS pg_temp.touched;
CREATE TEMPORARY TABLE touched ON COMMIT DROP AS SELECT DISTINCT student_id, term_code FROM pg_temp.staged;
ANALYZE pg_temp.touched;

-- name: touch_whole_terms
INSERT INTO pg_temp.touched
SELECT student_id, term_code FROM scorer.courses WHERE term_code IN (SELECT term_code FROM pg_temp.touched)
EXCEPT SELECT student_id, term_code FROM pg_temp.touched;

-- name: remove_emptied_enrolments
DELETE FROM scorer.enrolments AS stored USING pg_temp.touched
WHERE (stored.student_id, stored.term_code) = (touched.student_id, touched.term_code)
    AND NOT EXISTS (SELECT FROM scorer.courses WHERE (student_id, term_code) = (stored.student_id, stored.term_code));

-- name: course_totals
SELECT student_id, term_code, jsonb_strip_nulls(jsonb_build_object({measures})) AS attributes
FROM pg_temp.touched
JOIN scorer.enrolments USING (student_id, term_code)
JOIN scorer.terms USING (term_code)
LEFT JOIN (SELECT * FROM scorer.courses WHERE result IS DISTINCT FROM 'audit') AS taken USING (student_id, term_code)
GROUP BY student_id, term_code;

-- What staged rows speak for. Of those stored rows, `--replace` removes the ones that are not staged.

-- name: scope_terms
-- An empty term between others still counts towards the horizon, so only those from the file's first go.
starts_on >= (SELECT min(starts_on) FROM pg_temp.staged)
AND NOT EXISTS (SELECT FROM scorer.enrolments WHERE term_code = stored.term_code)
AND NOT EXISTS (SELECT FROM scorer.outcomes WHERE term_code = stored.term_code)
AND NOT EXISTS (SELECT FROM scorer.activity WHERE term_code = stored.term_code)
AND NOT EXISTS (SELECT FROM scorer.coursework WHERE term_code = stored.term_code);

-- name: scope_students
-- A file of this year's students never takes the history.
outcome IS NULL
AND NOT EXISTS (SELECT FROM scorer.enrolments WHERE student_id = stored.student_id)
AND NOT EXISTS (SELECT FROM scorer.outcomes WHERE student_id = stored.student_id);

-- name: scope_advisers
true;

-- name: scope_whole_terms
term_code IN (SELECT DISTINCT term_code FROM pg_temp.staged);

-- name: scope_outcomes
-- A file of withdrawals says nothing about awards, whose loss would turn graduates into dropouts.
term_code IN (SELECT term_code FROM pg_temp.staged) AND (kind <> 'award' OR kind IN (SELECT kind FROM pg_temp.staged));

-- name: scope_outcomes_of_one_kind
term_code IN (SELECT term_code FROM pg_temp.staged) AND kind IN (SELECT kind FROM pg_temp.staged);

-- name: scope_outcomes_of_source
-- A source takes back only what it gave. Terms before its earliest may only have left its window.
from_source AND term_code IN (
    SELECT term_code FROM scorer.terms WHERE starts_on >= (
        SELECT min(starts_on) FROM scorer.terms WHERE term_code IN (SELECT term_code FROM pg_temp.staged)
    )
);
