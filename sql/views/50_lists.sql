-- Who is on the reader's list, in order, before departures are applied.
CREATE OR REPLACE VIEW scorer.list_places AS
SELECT student_id, rank, group_rank, first_run, NULL::date AS added_on
FROM scorer.readable_listings
WHERE last_run IS NULL
    AND student_id NOT IN (SELECT student_id FROM scorer.standing_overrides WHERE kind = 'snooze')
UNION ALL
SELECT student_id, NULL, NULL, NULL, recorded_at::date
FROM scorer.standing_overrides AS added
WHERE kind = 'add'
    AND ((SELECT sees_everyone FROM scorer.reader) OR student_id IN (SELECT student_id FROM scorer.own_caseload))
    AND NOT EXISTS (SELECT FROM scorer.listings WHERE student_id = added.student_id AND last_run IS NULL)
ORDER BY rank, student_id;

-- Everything is looked up row by row, in order of rank, so a first page costs no more than its rows.
-- Readers: staff
CREATE OR REPLACE VIEW student_risk.at_risk_list WITH (security_barrier) AS
SELECT
    rank,
    places.student_id,
    (SELECT name FROM scorer.students WHERE student_id = places.student_id),
    programme,
    (SELECT adviser FROM scorer.advisers WHERE student_id = places.student_id),
    risk,
    band,
    top_branch,
    risk_change,
    CASE
        WHEN rank IS NULL THEN 'added'
        WHEN (SELECT as_of FROM scorer.runs WHERE run_id = places.first_run)
            > (SELECT as_of - 7 FROM scorer.publication) THEN 'new'
        ELSE 'continuing'
    END AS status,
    coalesce(added_on, (SELECT as_of FROM scorer.runs WHERE run_id = places.first_run)) AS listed_since,
    (
        SELECT array_to_string(wordings, ' | ') FROM scorer.reasons WHERE prediction_id = scores.prediction_id
    ) AS top_reasons,
    (SELECT max(contacted_on) FROM scorer.outreach WHERE student_id = places.student_id) AS last_contact,
    group_rank,
    term_code,
    checkpoint,
    (SELECT as_of FROM scorer.publication),
    run_id,
    (SELECT simulated FROM scorer.publication)
FROM scorer.list_places AS places,
    LATERAL (SELECT * FROM scorer.scores WHERE student_id = places.student_id OFFSET 0) AS scores
WHERE NOT EXISTS (SELECT FROM scorer.published_departures WHERE student_id = places.student_id OFFSET 0)
ORDER BY rank, places.student_id;

CALL scorer.describe(
    'student_risk.at_risk_list',
    'Whom to contact: the highest risks up to the capacity, less those snoozed or gone, plus those added by staff.',
    '{
        "rank": "The place on the whole list. NULL for a student added by staff.",
        "status": "new (listed in the week to as_of), continuing, or added (by staff).",
        "listed_since": "When this unbroken stay on the list began.",
        "top_reasons": "The student''s reasons, strongest first, with | between them.",
        "last_contact": "The latest contact in outreach.",
        "group_rank": "The place within the adviser or programme, where the capacity is set that way."
    }'
);

-- Far quicker than taking the distinct values of at_risk_list, which looks up each row.
-- Readers: staff
CREATE OR REPLACE VIEW student_risk.list_filters WITH (security_barrier) AS
SELECT 'programme' AS filter, programme AS choice
FROM scorer.programmes WHERE (SELECT sees_everyone FROM scorer.reader)
UNION ALL
SELECT DISTINCT 'programme', programme
FROM scorer.scores WHERE programme IS NOT NULL AND NOT (SELECT sees_everyone FROM scorer.reader)
UNION ALL
SELECT 'adviser', adviser COLLATE "default"
FROM (
    -- Hops from one adviser to the next in the index, where DISTINCT would read every student.
    WITH RECURSIVE found (adviser) AS (
        SELECT min(adviser) FROM scorer.advisers
        UNION ALL
        SELECT (SELECT min(adviser) FROM scorer.advisers WHERE adviser > found.adviser)
        FROM found WHERE adviser IS NOT NULL
    )
    SELECT adviser FROM found WHERE adviser IS NOT NULL
) AS advisers
WHERE (SELECT sees_everyone FROM scorer.reader);

CALL scorer.describe('student_risk.list_filters', 'What the reader can filter the list by.', '{
    "filter": "programme or adviser.",
    "choice": "A value of that column among the reader''s students."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.left_list WITH (security_barrier) AS
SELECT
    student_id,
    name,
    adviser,
    why.left_because,
    (SELECT as_of FROM scorer.runs WHERE run_id = first_run) AS listed_since,
    (
        SELECT as_of FROM scorer.runs WHERE run_id = coalesce(last_run, (SELECT run_id FROM scorer.publication))
    ) AS last_listed_on,
    rank AS last_rank,
    (SELECT simulated FROM scorer.publication)
FROM scorer.readable_listings AS listings
CROSS JOIN LATERAL (
    SELECT name, adviser, departure FROM student_risk.students WHERE student_id = listings.student_id OFFSET 0
) AS students
CROSS JOIN LATERAL (
    SELECT coalesce(
        departure,
        (SELECT 'snoozed' FROM scorer.standing_overrides WHERE student_id = listings.student_id AND kind = 'snooze'),
        listings.left_because
    ) AS left_because
    OFFSET 0
) AS why
WHERE why.left_because IS NOT NULL
    AND NOT EXISTS (
        SELECT FROM scorer.listings AS later
        WHERE later.student_id = listings.student_id AND later.first_run > listings.first_run
    )
    AND (
        departure IS NOT NULL
        OR student_id NOT IN (SELECT student_id FROM scorer.standing_overrides WHERE kind = 'add')
    );

CALL scorer.describe('student_risk.left_list', 'Students who were on the list and are not now, and why.', '{
    "left_because": "award, withdrawn, transfer, excluded, outcome_recorded, not_enrolled, unscored, below_cut or snoozed.",
    "listed_since": "When their latest stay on the list began.",
    "last_listed_on": "The as_of date of the last run that listed them.",
    "last_rank": "Their place in that run."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.unscored WITH (security_barrier) AS
SELECT
    student_id,
    (SELECT name FROM scorer.students WHERE student_id = unscored.student_id),
    (SELECT adviser FROM scorer.advisers WHERE student_id = unscored.student_id),
    reason,
    (SELECT run_id FROM scorer.publication),
    (SELECT simulated FROM scorer.publication)
FROM scorer.readable_unscored AS unscored
WHERE NOT EXISTS (SELECT FROM scorer.published_departures WHERE student_id = unscored.student_id OFFSET 0);

CALL scorer.describe('student_risk.unscored', 'Current students whom the published run could not score.', '{
    "reason": "Why not."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.without_adviser WITH (security_barrier) AS
SELECT
    student_id,
    (SELECT name FROM scorer.students WHERE student_id = unadvised.student_id),
    programme,
    risk,
    band,
    (SELECT run_id FROM scorer.publication),
    (SELECT simulated FROM scorer.publication)
FROM (
    SELECT * FROM (
        SELECT student_id, programme, risk, band FROM scorer.scores
        UNION ALL
        SELECT student_id, NULL, NULL, NULL FROM scorer.readable_unscored
    ) AS current_students
    WHERE NOT EXISTS (SELECT FROM scorer.advisers WHERE student_id = current_students.student_id)
    OFFSET 0
) AS unadvised
WHERE NOT EXISTS (SELECT FROM scorer.published_departures WHERE student_id = unadvised.student_id OFFSET 0);

CALL scorer.describe('student_risk.without_adviser', 'Current students who are in nobody''s caseload.');
