-- What the advisers' pages and commands read and write.

-- A text as people search and sort it: in lower case, with no accents, vowel marks, apostrophes or stops. The letters
-- that are replaced have no accent that Unicode can take off, or are capitals that the C locale does not lower.
-- It defines students.plain_name, so a change needs a migration.
-- name: plain
translate(
    CASE WHEN octet_length({0}) = length({0}) THEN lower({0} COLLATE "C") ELSE
        replace(replace(replace(replace(translate(
            lower(regexp_replace(
                normalize(replace({0}, U&'\00B4', ''), NFKD),
                '[\u0300-\u036f\u02b9-\u02bf\u2018\u2019\u200b-\u200f'
                    || '\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670]',
                '', 'g'
            ) COLLATE "default") COLLATE "C",
            U&'øłđðħəØŁĐÐĦƏẞÆŒÞ\0131\03C2\2010\2013\05BE\06CC\0649\06A9\0629'
                || 'АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯЄІЈЉЊЂЋЏҐΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ',
            U&'olddheolddheßæœþi\03C3---\064A\064A\0643\0647'
                || 'абвгдежзиклмнопрстуфхцчшщъыьэюяєіјљњђћџґαβγδεζηθικλμνξοπρστυφχψω'
        ), 'ß', 'ss'), 'æ', 'ae'), 'œ', 'oe'), 'þ', 'th')
    END,
    '-,.''`', ' '
);

-- name: holds
-- Whether a text holds a part that is not empty. LIKE is quicker than strpos.
{text} LIKE '%' || regexp_replace(nullif({part}, ''), '[\\%_]', '\\\&', 'g') || '%';

-- name: holds_across_spaces
-- The first test, for the part's letters in order, spares nearly all names the second.
({text} LIKE '%' || regexp_replace(nullif({part}, ''), '.', '\\\&%', 'g') AND strpos(replace({text}, ' ', ''), {part}) > 0);

-- name: matches
SELECT ARRAY(SELECT student_id FROM student_risk.names WHERE {tests} ORDER BY student_id LIMIT {most});

-- name: search_in_order
SELECT * FROM ({listed}) AS listed
WHERE EXISTS (SELECT FROM student_risk.names WHERE student_id = listed.student_id AND {tests} OFFSET 0)
OFFSET {skip} LIMIT {most};

-- name: published_run
SELECT runs.*, warning, records_changed_on
FROM student_risk.runs, student_risk.list_status WHERE published;

-- name: choices
SELECT filter, array_agg(choice ORDER BY {}, choice) FROM student_risk.list_filters GROUP BY filter;

-- name: progress
SELECT * FROM student_risk.adviser_progress ORDER BY has_access, lower(adviser) NULLS FIRST;

-- name: log_contact
INSERT INTO student_risk.outreach (student_id, contacted_on, channel, note, outcome, follow_up_on, entry_key)
VALUES (%s, %s, %s, %s, %s, %s, %s);

-- name: follow_up
-- `set_by` is NULL unless a contact after the one with the given id set it.
SELECT follow_up_on, departure, (
    SELECT author FROM student_risk.outreach
    WHERE student_id = overview.student_id AND follow_up_on = overview.follow_up_on AND contact_id > %s LIMIT 1
) AS set_by
FROM student_risk.student_overview AS overview WHERE student_id = %s;

-- name: contact
SELECT contact_id FROM student_risk.outreach WHERE student_id = %s AND contact_id = %s;

-- name: strike_out
INSERT INTO student_risk.struck_contacts (contact_id, reason) VALUES (%s, %s);

-- Decisions about one student wait for each other. The first key only sets these locks apart from others.
-- name: take_turn
SELECT pg_advisory_xact_lock(6, hashtext(%s));

-- name: overrides
SELECT override_id, kind, standing, author, entry_key FROM student_risk.overrides WHERE student_id = %s ORDER BY override_id DESC;

-- name: override
INSERT INTO student_risk.overrides (student_id, kind, reason, expires_on, entry_key) VALUES (%s, %s, %s, %s, %s);

-- name: note_visit
INSERT INTO student_risk.visits (run_id)
SELECT %(run)s WHERE NOT EXISTS (SELECT FROM student_risk.visits WHERE run_id = %(run)s);

-- name: due_counts
SELECT due, count(*) FROM student_risk.caseload_work WHERE due IS NOT NULL GROUP BY due;

-- name: rights
-- What the reader may do, and the college's day.
SELECT has_table_privilege('student_risk.at_risk_list', 'SELECT') AS students,
    has_table_privilege('student_risk.caseloads', 'SELECT') AS everyone,
    has_any_column_privilege('student_risk.outreach', 'INSERT') AS writing,
    today, time_zone
FROM student_risk.college;
