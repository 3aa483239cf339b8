-- The model's stays on the list, each with the day on which it began.
CREATE OR REPLACE VIEW scorer.stays AS
SELECT
    student_id,
    rank,
    group_rank,
    first_run,
    last_run,
    left_because,
    since IS NULL AS begun_by_run,
    coalesce(since, (SELECT as_of FROM scorer.runs WHERE run_id = first_run)) AS since
FROM scorer.listings;

-- Students whom staff have added. A stay that the addition renewed or outlasted keeps its first day.
CREATE OR REPLACE VIEW scorer.additions AS
SELECT student_id, least(
    (
        SELECT min(recorded_at AT TIME ZONE college.time_zone)::date FROM scorer.overrides AS earlier
        WHERE student_id = added.student_id AND kind = 'add'
            AND expires_on >= (added.recorded_at AT TIME ZONE college.time_zone)::date
            AND NOT EXISTS (
                SELECT FROM scorer.overrides
                WHERE student_id = added.student_id AND override_id > earlier.override_id AND kind <> 'add'
            )
    ),
    (
        SELECT min(since) FROM scorer.stays WHERE student_id = added.student_id AND last_run >= (
            SELECT max(run_id) FROM scorer.runs WHERE status = 'succeeded' AND finished_at <= added.recorded_at
        )
    )
) AS since
FROM scorer.standing_overrides AS added, student_risk.college
WHERE kind = 'add';

-- Who is on the list, in order, before departures are applied. A snoozed student keeps their row in `listings`.
CREATE OR REPLACE VIEW scorer.list_places AS
SELECT student_id, rank, group_rank, CASE WHEN begun_by_run THEN first_run END AS began_with, since
FROM scorer.stays
WHERE last_run IS NULL
    AND student_id NOT IN (SELECT student_id FROM scorer.standing_overrides WHERE kind = 'snooze')
UNION ALL
SELECT student_id, NULL, NULL, NULL, since
FROM scorer.additions AS added
WHERE EXISTS (SELECT FROM scorer.held_predictions WHERE student_id = added.student_id AND target = 'main')
    AND NOT EXISTS (SELECT FROM scorer.listings WHERE student_id = added.student_id AND last_run IS NULL);

-- Everything is looked up row by row, so a first page costs no more than its rows. With DISTINCT ON, the planner
-- knows that it can skip the score where a query does not use it.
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
        WHEN began_with IS NOT NULL AND since > (SELECT as_of - 7 FROM scorer.publication) THEN 'new'
        ELSE 'continuing'
    END AS status,
    since AS listed_since,
    (
        SELECT array_to_string(wordings, ' | ') FROM scorer.reasons WHERE prediction_id = scores.prediction_id
    ) AS top_reasons,
    (SELECT max(contacted_on) FROM scorer.contacts WHERE student_id = places.student_id AND reached) AS last_contact,
    group_rank,
    term_code,
    checkpoint,
    (SELECT as_of FROM scorer.publication),
    run_id,
    (SELECT simulated FROM scorer.publication),
    recent_change,
    (SELECT max(contacted_on) FROM scorer.contacts WHERE student_id = places.student_id) AS last_attempt,
    (SELECT follow_up_on FROM scorer.follow_ups WHERE student_id = places.student_id),
    (SELECT plain_name FROM scorer.students WHERE student_id = places.student_id),
    EXISTS (SELECT FROM scorer.unregistered WHERE student_id = places.student_id OFFSET 0) AS not_registered
FROM (SELECT * FROM scorer.list_places ORDER BY rank, student_id) AS places
LEFT JOIN LATERAL (
    SELECT DISTINCT ON (student_id) * FROM scorer.scores WHERE student_id = places.student_id
) AS scores ON scores.student_id = places.student_id
WHERE NOT EXISTS (SELECT FROM scorer.published_departures WHERE student_id = places.student_id OFFSET 0)
ORDER BY rank, places.student_id;

CALL scorer.keep_to_caseload('at_risk_list', 'rank, student_id');
CALL scorer.describe(
    'student_risk.at_risk_list',
    'Whom to contact: the highest risks up to the capacity, less those snoozed or gone, plus those added by staff.',
    '{
        "rank": "The place on the whole list. NULL for a student added by staff.",
        "status": "new (listed in the week to as_of), continuing, or added (by staff).",
        "listed_since": "When this unbroken stay on the list began.",
        "top_reasons": "The student''s reasons, strongest first, with | between them.",
        "last_contact": "The latest day on which the student was reached.",
        "last_attempt": "The latest day on which somebody tried, whether or not they reached the student.",
        "follow_up_on": "The day of the follow-up that is still to be made.",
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
FROM student_risk.current_scores WHERE programme IS NOT NULL AND NOT (SELECT sees_everyone FROM scorer.reader)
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
WHERE (SELECT sees_everyone FROM scorer.reader)
OFFSET 0;

CALL scorer.describe('student_risk.list_filters', 'What the reader can filter the list by.', '{
    "filter": "programme or adviser.",
    "choice": "A value of that column among the reader''s students."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.left_list WITH (security_barrier) AS
SELECT
    listings.student_id,
    name,
    adviser,
    why.left_because,
    since AS listed_since,
    (
        SELECT as_of FROM scorer.runs WHERE run_id = coalesce(last_run, (SELECT run_id FROM scorer.publication))
    ) AS last_listed_on,
    rank AS last_rank,
    (SELECT simulated FROM scorer.publication),
    plain_name
FROM scorer.stays AS listings
CROSS JOIN LATERAL (
    SELECT name, plain_name, adviser, departure FROM scorer.all_students WHERE student_id = listings.student_id OFFSET 0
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

CALL scorer.keep_to_caseload('left_list');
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
    (SELECT simulated FROM scorer.publication),
    (SELECT plain_name FROM scorer.students WHERE student_id = unscored.student_id)
FROM scorer.unscored
WHERE NOT EXISTS (SELECT FROM scorer.published_departures WHERE student_id = unscored.student_id OFFSET 0);

CALL scorer.keep_to_caseload('unscored');
CALL scorer.describe('student_risk.unscored', 'Current students whom the published run could not score.', '{
    "reason": "Why not."
}');

-- The logins that can get in and read the list.
CREATE OR REPLACE VIEW scorer.working_advisers AS
SELECT rolname::text COLLATE "C" AS adviser FROM pg_roles
WHERE rolcanlogin AND rolconnlimit <> 0 AND coalesce(rolvaliduntil > now(), true)
    AND has_table_privilege(oid, 'student_risk.at_risk_list'::regclass, 'SELECT');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.without_adviser WITH (security_barrier) AS
SELECT
    student_id,
    (SELECT name FROM scorer.students WHERE student_id = unadvised.student_id),
    programme,
    risk,
    band,
    (SELECT run_id FROM scorer.publication),
    (SELECT simulated FROM scorer.publication),
    adviser,
    (SELECT plain_name FROM scorer.students WHERE student_id = unadvised.student_id)
FROM (
    SELECT * FROM (
        SELECT student_id, programme, risk, band FROM scorer.scores
        UNION ALL
        SELECT student_id, NULL, NULL, NULL FROM scorer.unscored
    ) AS current_students
    LEFT JOIN scorer.advisers USING (student_id)
) AS unadvised
-- The CASE keeps the slow test for the few who pass the quick one.
WHERE CASE WHEN adviser IS NULL OR adviser NOT IN (SELECT adviser FROM scorer.working_advisers) THEN
    NOT EXISTS (SELECT FROM scorer.published_departures WHERE student_id = unadvised.student_id OFFSET 0)
END;

CALL scorer.keep_to_caseload('without_adviser');
CALL scorer.describe('student_risk.without_adviser', 'Current students whom no adviser can see.', '{
    "adviser": "The adviser on record, who has no login or has been shut out. NULL where there is none."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.student_overview WITH (security_barrier) AS
SELECT
    students.student_id,
    name,
    adviser,
    CASE
        WHEN departure IS NOT NULL THEN departure
        WHEN place.student_id IS NOT NULL THEN CASE WHEN rank IS NULL THEN 'added' ELSE 'listed' END
        WHEN unscored.reason IS NOT NULL THEN 'unscored'
        WHEN risk IS NULL THEN 'not_current'
        WHEN snooze.expires_on IS NOT NULL THEN 'snoozed'
        ELSE 'not_listed'
    END AS state,
    departure,
    unscored.reason AS unscored_because,
    snooze.expires_on AS snoozed_until,
    rank,
    since AS listed_since,
    programme,
    risk,
    band,
    recent_change,
    (
        SELECT array_to_string(wordings, ' | ') FROM scorer.reasons WHERE prediction_id = scores.prediction_id
    ) AS top_reasons,
    (SELECT max(contacted_on) FROM scorer.contacts WHERE student_id = students.student_id AND reached) AS last_contact,
    (SELECT max(contacted_on) FROM scorer.contacts WHERE student_id = students.student_id) AS last_attempt,
    (SELECT follow_up_on FROM scorer.follow_ups WHERE student_id = students.student_id),
    risk IS NOT NULL AND EXISTS (SELECT FROM scorer.unregistered WHERE student_id = students.student_id OFFSET 0) AS not_registered
FROM scorer.all_students AS students
LEFT JOIN LATERAL (
    SELECT * FROM scorer.scores WHERE student_id = students.student_id AND departure IS NULL OFFSET 0
) AS scores ON true
LEFT JOIN LATERAL (
    SELECT * FROM scorer.list_places WHERE student_id = students.student_id AND departure IS NULL OFFSET 0
) AS place ON true
LEFT JOIN scorer.unscored ON unscored.student_id = students.student_id
LEFT JOIN LATERAL (
    SELECT expires_on FROM scorer.standing_overrides WHERE student_id = students.student_id AND kind = 'snooze' OFFSET 0
) AS snooze ON true;

CALL scorer.keep_to_caseload('student_overview');
CALL scorer.describe('student_risk.student_overview', 'Where each student stands, current or not.', '{
    "state": "listed, added, snoozed, not_listed, unscored, not_current, or the departure.",
    "departure": "The outcome that keeps the student off the published lists, if there is one.",
    "unscored_because": "Why a current student has no score.",
    "snoozed_until": "The day on which a snooze ends.",
    "rank": "The place on the list.",
    "listed_since": "When this unbroken stay on the list began.",
    "top_reasons": "The student''s reasons, strongest first, with | between them.",
    "last_contact": "The latest day on which the student was reached.",
    "last_attempt": "The latest day on which somebody tried.",
    "follow_up_on": "The day of the follow-up that is still to be made."
}');
