-- Who is on the list, in order, before readers' rights and departures are applied.
CREATE OR REPLACE VIEW scorer.list_places AS
SELECT student_id, rank, group_rank, first_run, NULL::date AS added_on
FROM scorer.listings
WHERE last_run IS NULL
    AND student_id NOT IN (SELECT student_id FROM scorer.standing_overrides WHERE kind = 'snooze')
UNION ALL
SELECT student_id, NULL, NULL, NULL, recorded_at::date
FROM scorer.standing_overrides AS added
WHERE kind = 'add'
    AND NOT EXISTS (SELECT FROM scorer.listings WHERE student_id = added.student_id AND last_run IS NULL)
ORDER BY rank, student_id;

-- The readers' students who are free to be listed. See scorer.remaining_students for the OFFSET.
CREATE OR REPLACE VIEW scorer.listable_students AS
SELECT student_id, name
FROM scorer.readable_students AS students
WHERE NOT EXISTS (SELECT FROM scorer.published_departures WHERE student_id = students.student_id OFFSET 0);

-- Everything is looked up row by row, in order of rank, so a first page costs no more than its rows.
CREATE OR REPLACE VIEW student_risk.at_risk_list WITH (security_barrier) AS
SELECT
    rank,
    places.student_id,
    name,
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
    LATERAL (SELECT name FROM scorer.listable_students WHERE student_id = places.student_id OFFSET 0) AS students,
    LATERAL (SELECT * FROM scorer.scores WHERE student_id = places.student_id OFFSET 0) AS scores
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
CREATE OR REPLACE VIEW student_risk.list_filters WITH (security_barrier) AS
SELECT DISTINCT programme, adviser
FROM scorer.list_places
JOIN scorer.predictions USING (student_id)
LEFT JOIN scorer.advisers USING (student_id)
WHERE last_run IS NULL AND ((SELECT sees_everyone FROM scorer.reader) OR adviser IN (SELECT unnest(logins) FROM scorer.reader));

CALL scorer.describe('student_risk.list_filters', 'The programmes and advisers that the list can be filtered by.');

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
FROM scorer.listings
JOIN student_risk.students USING (student_id)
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

CREATE OR REPLACE VIEW student_risk.unscored WITH (security_barrier) AS
SELECT
    student_id,
    name,
    adviser,
    reason,
    (SELECT run_id FROM scorer.publication),
    (SELECT simulated FROM scorer.publication)
FROM scorer.unscored
JOIN scorer.listable_students USING (student_id)
LEFT JOIN scorer.advisers USING (student_id);

CALL scorer.describe('student_risk.unscored', 'Current students whom the published run could not score.', '{
    "reason": "Why not."
}');

CREATE OR REPLACE VIEW student_risk.without_adviser WITH (security_barrier) AS
SELECT
    student_id,
    name,
    programme,
    risk,
    band,
    (SELECT run_id FROM scorer.publication),
    (SELECT simulated FROM scorer.publication)
FROM (
    SELECT student_id, programme, risk, band FROM scorer.scores
    UNION ALL
    SELECT student_id, NULL, NULL, NULL FROM scorer.unscored
) AS current_students
JOIN scorer.listable_students USING (student_id)
WHERE NOT EXISTS (SELECT FROM scorer.advisers WHERE student_id = current_students.student_id);

CALL scorer.describe('student_risk.without_adviser', 'Current students who are in nobody''s caseload.');
