-- Whose rows are whose: erasures, merged ids and likely duplicates.

-- name: new_key
INSERT INTO scorer.erasure_key (key) VALUES (%s) ON CONFLICT DO NOTHING;

-- name: key
SELECT key FROM scorer.erasure_key;

-- name: remember
INSERT INTO scorer.erasures (id_hash, any_case_hash, any_zeros_hash) VALUES (%s, %s, %s)
ON CONFLICT (id_hash) DO UPDATE SET any_case_hash = excluded.any_case_hash, any_zeros_hash = excluded.any_zeros_hash;

-- name: erasures
SELECT key, id_hash, any_case_hash, any_zeros_hash FROM scorer.erasure_key, scorer.erasures;

-- name: merged
SELECT old_id, student_id FROM scorer.merged_ids;

-- name: count
SELECT count(*) FROM scorer.students;

-- name: roster
-- Each is one text with an id on each line, which is far quicker to fetch than rows.
SELECT (SELECT string_agg(student_id, E'\n') FROM scorer.students), string_agg(old_id, E'\n'), string_agg(student_id, E'\n')
FROM scorer.merged_ids;

-- name: student
-- The student who has this id, or once had it.
SELECT student_id, name, array(SELECT old_id FROM scorer.merged_ids WHERE student_id = students.student_id)
FROM scorer.students
WHERE student_id = coalesce((SELECT student_id FROM scorer.merged_ids WHERE old_id = %(id)s), %(id)s);

-- name: tables
SELECT
    relname,
    array_agg(attname::text ORDER BY attnum),
    coalesce(array_agg(attname::text) FILTER (WHERE NOT attnotnull), '{}')
FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
WHERE relnamespace = 'scorer'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
GROUP BY relname
HAVING bool_or(attname IN ('student_id', 'prediction_id'))
ORDER BY relname <> 'students', NOT bool_or(attname = 'student_id'), relname;

-- name: by_id
student_id = ANY(%(ids)s);

-- name: by_prediction
prediction_id IN (SELECT prediction_id FROM scorer.predictions WHERE student_id = ANY(%(ids)s));

-- name: keys
-- A table's unique indexes that hold student_id.
SELECT array_agg(attname::text), indnullsnotdistinct, pg_get_expr(indpred, indrelid)
FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
WHERE indrelid = ('scorer.' || quote_ident(%s))::regclass AND indisunique
GROUP BY indexrelid, 2, 3
HAVING bool_or(attname = 'student_id');

-- name: update_triggers
SELECT relname, tgname
FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
JOIN pg_attribute ON attrelid = tgrelid AND attname = 'student_id'
WHERE relnamespace = 'scorer'::regnamespace AND NOT tgisinternal AND tgenabled = 'O' AND attnum = ANY(tgattr);

-- name: staff_texts
-- What staff write freely: the texts of the rows that they sign. Codes and logins are not among them.
SELECT relname, attname FROM pg_class JOIN pg_attribute AS texts ON attrelid = pg_class.oid
WHERE relnamespace = 'scorer'::regnamespace AND relkind = 'r' AND atttypid = 'text'::regtype
    AND attname !~ '^author$|_(by|id|code)$'
    AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'author')
    AND NOT EXISTS (
        SELECT FROM pg_constraint
        WHERE conrelid = pg_class.oid AND conkey = ARRAY[texts.attnum] AND pg_get_constraintdef(oid) ~ '= ANY'
    );

-- name: models_of_student
SELECT to_json(held) FROM (
    SELECT model_version, target, family, checkpoint, classes, branches, baseline FROM scorer.model_versions
    WHERE model_version IN (SELECT model_version FROM scorer.predictions WHERE student_id = %s) ORDER BY 1
) AS held;

-- name: runs_of_student
SELECT to_json(held) FROM (
    SELECT run_id, as_of FROM scorer.runs
    WHERE run_id IN (SELECT unnest(ARRAY[first_run, last_run]) FROM scorer.predictions WHERE student_id = %s)
    ORDER BY 1
) AS held;

-- name: delete_models
-- Those that hold students' rows, or one of the given texts.
UPDATE scorer.model_versions SET artifact = NULL
WHERE artifact IS NOT NULL AND (
    holds_rows OR EXISTS (SELECT FROM unnest(%s::bytea[]) AS form WHERE position(form IN artifact) > 0)
);

-- name: create_moves
DROP TABLE IF EXISTS pg_temp.moves;
CREATE TEMPORARY TABLE moves (from_id text COLLATE "C" UNIQUE, to_id text COLLATE "C" UNIQUE) ON COMMIT DROP;

-- name: add_new_ids
INSERT INTO scorer.students (student_id, {columns})
SELECT to_id, {columns} FROM scorer.students JOIN pg_temp.moves ON from_id = student_id
ON CONFLICT DO NOTHING;

-- name: fill_blanks
UPDATE {table} AS kept SET {changes}
FROM pg_temp.moves JOIN {table} AS moved ON moved.student_id = from_id
WHERE kept.student_id = to_id AND ({same_key});

-- name: add_up_activity
UPDATE scorer.activity AS kept SET (days, amounts) = (
    SELECT array_agg(day ORDER BY day), array_agg(amount ORDER BY day) FROM (
        SELECT day, sum(amount) AS amount
        FROM unnest(kept.days || moved.days, kept.amounts || moved.amounts) AS each (day, amount) GROUP BY day
    ) AS totals
)
FROM pg_temp.moves JOIN scorer.activity AS moved ON moved.student_id = from_id
WHERE (kept.student_id, kept.term_code, kept.course, kept.kind) = (to_id, moved.term_code, moved.course, moved.kind);

-- name: join_listings
-- Stays on the list that overlap become one. The one that ends last stays, with the earliest start.
WITH stays AS (
    SELECT listing_id, to_id, first_run, last_run, since, rank, first_run > max(coalesce(last_run, 2147483647)) OVER (
        PARTITION BY to_id ORDER BY first_run, listing_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS after_gap
    FROM pg_temp.moves CROSS JOIN unnest(ARRAY[from_id, to_id]) AS student_id JOIN scorer.listings USING (student_id)
), numbered AS (
    SELECT *, count(*) FILTER (WHERE after_gap) OVER (PARTITION BY to_id ORDER BY first_run, listing_id) AS stay
    FROM stays
), joined AS (
    SELECT
        listing_id,
        min(first_run) OVER (PARTITION BY to_id, stay) AS first_run,
        first_value(since) OVER (PARTITION BY to_id, stay ORDER BY first_run, since) AS since,
        row_number() OVER (PARTITION BY to_id, stay ORDER BY last_run DESC, rank) = 1 AS stays
    FROM numbered
), dropped AS (
    DELETE FROM scorer.listings USING joined WHERE listings.listing_id = joined.listing_id AND NOT stays
)
UPDATE scorer.listings SET first_run = joined.first_run, since = joined.since
FROM joined WHERE listings.listing_id = joined.listing_id AND stays AND listings.first_run > joined.first_run;

-- name: trim_predictions
-- A student has one score for a target in each run. Of two, the one that holds longer stays, or the new id's.
WITH spans AS (
    SELECT prediction_id, first_run, last_run, min(first_run) OVER (
        PARTITION BY to_id, target ORDER BY last_run DESC, student_id = from_id
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS taken_from
    FROM pg_temp.moves CROSS JOIN unnest(ARRAY[from_id, to_id]) AS student_id JOIN scorer.predictions USING (student_id)
), dropped AS (
    DELETE FROM scorer.predictions WHERE prediction_id IN (SELECT prediction_id FROM spans WHERE first_run >= taken_from)
)
UPDATE scorer.predictions SET last_run = greatest(
    spans.first_run, (SELECT max(run_id) FROM scorer.runs WHERE status = 'succeeded' AND run_id < taken_from)
)
FROM spans
WHERE predictions.prediction_id = spans.prediction_id
    AND spans.first_run < taken_from AND taken_from <= coalesce(spans.last_run, taken_from);

-- name: move
UPDATE {table} AS moved SET student_id = to_id FROM pg_temp.moves
WHERE moved.student_id = from_id
    AND NOT EXISTS (SELECT FROM {table} AS kept WHERE kept.student_id = to_id AND ({same_key}));

-- name: note_moves
-- An id that is in use again is no longer an old one.
DELETE FROM scorer.merged_ids WHERE old_id = student_id;
INSERT INTO scorer.merged_ids (old_id, student_id) SELECT from_id, to_id FROM pg_temp.moves;

-- name: shared_terms
-- The enrolments in which each pair's courses will be put together.
SELECT DISTINCT new_id, term_code
FROM unnest(%s::text[], %s::text[]) AS pairs (old_id, new_id)
JOIN scorer.courses AS moved ON moved.student_id = old_id
WHERE EXISTS (SELECT FROM scorer.courses WHERE student_id = new_id AND term_code = moved.term_code);

-- name: described
SELECT student_id, name{values} FROM scorer.students WHERE student_id IN (SELECT unnest(%s::text[]));

-- name: names
SELECT student_id, name FROM scorer.students WHERE name IS NOT NULL;

-- name: duplicates
SELECT array_agg(student_id ORDER BY student_id) FROM scorer.likely_duplicates
GROUP BY person HAVING count(*) > 1 ORDER BY 1;

-- name: forget_duplicates
DELETE FROM scorer.likely_duplicates WHERE student_id = ANY(%s);

-- name: add_duplicates
INSERT INTO scorer.likely_duplicates
SELECT student_id, number + (SELECT coalesce(max(person), 0) FROM scorer.likely_duplicates)
FROM unnest(%s::text[], %s::bigint[]) AS found (student_id, number)
ON CONFLICT (student_id) DO UPDATE SET person = excluded.person;

-- name: scored_duplicates
-- How many people with several ids are scored now, and how many of them are listed more than once.
SELECT count(*), count(*) FILTER (WHERE places > 1) FROM (
    SELECT count(*) FILTER (
        WHERE EXISTS (SELECT FROM scorer.listings WHERE student_id = ids.student_id AND last_run IS NULL)
    ) AS places
    FROM scorer.likely_duplicates AS ids
    GROUP BY person
    HAVING count(*) > 1
        AND bool_or(EXISTS (SELECT FROM scorer.predictions WHERE student_id = ids.student_id AND last_run IS NULL))
) AS people;

-- name: last_config
SELECT config FROM scorer.runs WHERE status = 'succeeded' ORDER BY run_id DESC LIMIT 1;

-- name: note_contacts
SELECT scorer.note_contacts(ARRAY(SELECT to_id FROM pg_temp.moves JOIN scorer.outreach ON student_id = to_id));
