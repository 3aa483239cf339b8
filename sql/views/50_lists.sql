-- The model's stays on the list, each with the day on which it began.
CREATE OR REPLACE VIEW scorer.stays AS
SELECT
    student_id,
    rank,
    group_rank,
    first_run,
    last_run,
    left_because,
    risen,
    has_outcome OR student_id IN (SELECT student_id FROM scorer.new_leavers) AS may_have_left,
    since IS NULL AS begun_by_run,
    coalesce(since, runs.as_of) AS since
FROM scorer.listings LEFT JOIN scorer.runs ON run_id = first_run;

-- Students whom staff have added, up to today. A stay that the addition renewed or outlasted keeps its first day.
CREATE OR REPLACE VIEW scorer.additions AS
SELECT student_id, least(
    (
        SELECT min(recorded_at AT TIME ZONE college.time_zone)::date FROM scorer.overrides AS earlier
        WHERE student_id = added.student_id AND kind = 'add'
            AND expires_on >= (added.recorded_at AT TIME ZONE college.time_zone)::date
            AND NOT EXISTS (
                SELECT FROM scorer.addition_ends WHERE student_id = added.student_id AND override_id > earlier.override_id
            )
    ),
    (
        SELECT min(since) FROM scorer.stays WHERE student_id = added.student_id AND last_run >= (
            SELECT max(run_id) FROM scorer.runs WHERE status = 'succeeded' AND finished_at <= added.recorded_at
        )
    )
) AS since
FROM scorer.latest_additions AS added, student_risk.college
WHERE expires_on >= today;

-- Those of them whose addition holds, who have a score, and whom the model has not listed.
CREATE OR REPLACE VIEW scorer.added_places AS
SELECT * FROM scorer.additions AS added
WHERE student_id IN (SELECT student_id FROM scorer.standing_overrides WHERE kind = 'add')
    AND EXISTS (SELECT FROM scorer.held_predictions WHERE student_id = added.student_id AND target = 'main')
    AND NOT EXISTS (SELECT FROM scorer.listings WHERE student_id = added.student_id AND last_run IS NULL);

CALL scorer.plan_once('scorer.added_places');

-- Who is on the list. A snoozed student keeps their row in `listings`.
CREATE OR REPLACE VIEW scorer.list_places AS
SELECT * FROM (
    SELECT
        student_id, rank, group_rank, CASE WHEN begun_by_run THEN first_run END AS began_with, since,
        risen AS may_have_risen, may_have_left
    FROM scorer.stays
    WHERE last_run IS NULL
        AND student_id NOT IN (SELECT student_id FROM scorer.standing_snoozes)
    UNION ALL
    SELECT student_id, NULL, NULL, NULL, since, true, true FROM scorer.added_places
) AS places
WHERE NOT may_have_left
    OR NOT EXISTS (SELECT FROM scorer.published_departures WHERE student_id = places.student_id OFFSET 0);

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
    last_contact,
    group_rank,
    term_code,
    checkpoint,
    (SELECT as_of FROM scorer.publication),
    run_id,
    (SELECT simulated FROM scorer.publication),
    recent_change,
    last_attempt,
    follow_up_on,
    (SELECT plain_name FROM scorer.students WHERE student_id = places.student_id),
    EXISTS (SELECT FROM scorer.unregistered WHERE student_id = places.student_id OFFSET 0) AS not_registered
FROM (SELECT * FROM scorer.list_places ORDER BY rank, student_id) AS places
LEFT JOIN LATERAL (
    SELECT DISTINCT ON (student_id) * FROM scorer.scores WHERE student_id = places.student_id
) AS scores ON scores.student_id = places.student_id
LEFT JOIN scorer.contact_states ON contact_states.student_id = places.student_id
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
FROM scorer.own_caseload AS own, LATERAL (
    SELECT programme FROM scorer.held_predictions WHERE student_id = own.student_id AND target = 'main' OFFSET 0
) AS scores
WHERE programme IS NOT NULL AND NOT (SELECT sees_everyone FROM scorer.reader)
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
    student_id,
    (SELECT name FROM scorer.students WHERE student_id = latest.student_id),
    (SELECT adviser FROM scorer.advisers WHERE student_id = latest.student_id),
    coalesce(departure, CASE override WHEN 'snooze' THEN 'snoozed' END, left_because) AS left_because,
    since AS listed_since,
    coalesce(runs.as_of, (SELECT as_of FROM scorer.publication)) AS last_listed_on,
    rank AS last_rank,
    (SELECT simulated FROM scorer.publication),
    (SELECT plain_name FROM scorer.students WHERE student_id = latest.student_id)
FROM scorer.stays AS latest
LEFT JOIN scorer.runs ON run_id = last_run
LEFT JOIN (SELECT student_id, kind AS override FROM scorer.standing_overrides) AS overrides USING (student_id)
CROSS JOIN LATERAL (
    SELECT CASE WHEN may_have_left THEN (
        SELECT kind FROM scorer.published_departures WHERE student_id = latest.student_id ORDER BY precedence LIMIT 1
    ) END AS departure
    OFFSET 0
) AS departures
WHERE NOT EXISTS (SELECT FROM scorer.listings WHERE student_id = latest.student_id AND first_run > latest.first_run)
    AND (departure IS NOT NULL OR override = 'snooze' OR override IS NULL AND left_because IS NOT NULL);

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
    (SELECT adviser FROM scorer.advisers WHERE student_id = unadvised.student_id),
    (SELECT plain_name FROM scorer.students WHERE student_id = unadvised.student_id)
FROM (
    SELECT student_id, programme, risk, band FROM scorer.remaining_scores
    UNION ALL
    SELECT student_id, NULL, NULL, NULL FROM scorer.all_unscored
) AS unadvised
WHERE NOT EXISTS (
    SELECT FROM scorer.advisers JOIN scorer.working_advisers USING (adviser) WHERE student_id = unadvised.student_id
);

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
    last_contact,
    last_attempt,
    follow_up_on,
    risk IS NOT NULL AND EXISTS (SELECT FROM scorer.unregistered WHERE student_id = students.student_id OFFSET 0) AS not_registered
FROM scorer.all_students AS students
LEFT JOIN LATERAL (
    SELECT * FROM scorer.scores WHERE student_id = students.student_id AND departure IS NULL OFFSET 0
) AS scores ON true
LEFT JOIN LATERAL (
    SELECT * FROM scorer.list_places WHERE student_id = students.student_id OFFSET 0
) AS place ON true
LEFT JOIN scorer.contact_states ON contact_states.student_id = students.student_id
LEFT JOIN scorer.unscored ON unscored.student_id = students.student_id
LEFT JOIN LATERAL (
    SELECT expires_on FROM scorer.standing_snoozes WHERE student_id = students.student_id OFFSET 0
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
