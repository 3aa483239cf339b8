-- What each adviser has to do next.

-- Each person's looks at a list before the published one. What is new to them thus stays new all day.
CREATE OR REPLACE VIEW scorer.looks AS
SELECT
    author AS adviser,
    run_id,
    (recorded_at AT TIME ZONE (SELECT time_zone FROM student_risk.college))::date AS looked_on
FROM scorer.visits WHERE run_id < (SELECT run_id FROM scorer.publication);

-- The scores that have risen by ten points within the week.
CREATE OR REPLACE VIEW scorer.risen_scores AS
SELECT student_id, risk FROM scorer.scores WHERE recent_change >= 0.1;

-- Each listed student, and each other who has a follow-up, with the first reason why they are due.
-- Each CASE keeps a slow look-up for the few students who need it.
-- Readers: staff
CREATE OR REPLACE VIEW student_risk.caseload_work WITH (security_barrier) AS
SELECT
    student_id,
    (SELECT name FROM scorer.students WHERE student_id = places.student_id),
    (SELECT adviser FROM scorer.advisers WHERE student_id = places.student_id),
    rank,
    true AS listed,
    coalesce(last_attempt >= since, false) AS tried,
    coalesce(last_contact >= since, false) AS reached,
    follow_up_on,
    due,
    (SELECT plain_name FROM scorer.students WHERE student_id = places.student_id)
FROM scorer.list_places AS places
LEFT JOIN scorer.contact_states USING (student_id)
CROSS JOIN LATERAL (
    SELECT CASE
        WHEN follow_up_on <= (SELECT today FROM student_risk.college) THEN 'follow_up'
        -- A rise counts only if it is one since the student was last reached, too.
        WHEN may_have_risen AND EXISTS (
            SELECT FROM scorer.risen_scores WHERE student_id = places.student_id AND (coalesce(last_contact < since, true) OR risk - (
                SELECT risk FROM scorer.predictions WHERE student_id = places.student_id AND target = 'main'
                    AND (SELECT finished_at FROM scorer.runs WHERE run_id = first_run) <= reached_at
                ORDER BY last_run DESC LIMIT 1
            ) >= 0.1)
        ) THEN 'risen'
        WHEN last_contact >= since THEN NULL
        WHEN began_with = (SELECT run_id FROM scorer.publication) OR coalesce(
            (
                SELECT coalesce(began_with > run_id, since >= looked_on)
                FROM scorer.looks
                WHERE adviser = (SELECT adviser FROM scorer.advisers WHERE student_id = places.student_id) COLLATE "default"
                ORDER BY run_id DESC LIMIT 1
            ),
            since > (SELECT as_of - 7 FROM scorer.publication)
        ) THEN 'new'
        ELSE 'not_reached'
    END AS due
    OFFSET 0
) AS reason
UNION ALL
SELECT
    student_id,
    (SELECT name FROM scorer.students WHERE student_id = follow_ups.student_id),
    (SELECT adviser FROM scorer.advisers WHERE student_id = follow_ups.student_id),
    NULL,
    false,
    NULL,
    NULL,
    follow_up_on,
    CASE WHEN follow_up_on <= (SELECT today FROM student_risk.college) THEN 'follow_up' END,
    (SELECT plain_name FROM scorer.students WHERE student_id = follow_ups.student_id)
FROM scorer.contact_states AS follow_ups
WHERE follow_up_on IS NOT NULL
    AND NOT EXISTS (SELECT FROM scorer.list_places WHERE student_id = follow_ups.student_id)
    AND NOT EXISTS (SELECT FROM scorer.published_departures WHERE student_id = follow_ups.student_id OFFSET 0);

CALL scorer.keep_to_caseload('caseload_work');
CALL scorer.describe('student_risk.caseload_work', 'Each student who is listed or has a follow-up, and what is due.', '{
    "rank": "The place on the whole list.",
    "listed": "True for a student who is on the list.",
    "tried": "True once a contact has been logged in this stay on the list, whatever its outcome.",
    "reached": "True once the student has been reached in this stay.",
    "follow_up_on": "The day of the follow-up that is still to be made.",
    "due": "The first that holds of follow_up, risen (by 10 points), new (since the adviser last looked) and not_reached. NULL if none does."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.adviser_progress WITH (security_barrier) AS
SELECT
    adviser,
    count(*) FILTER (WHERE listed)::integer AS listed,
    count(*) FILTER (WHERE tried)::integer AS tried,
    count(*) FILTER (WHERE reached)::integer AS reached,
    count(due)::integer AS due,
    count(*) FILTER (WHERE due = 'follow_up')::integer AS follow_ups,
    count(*) FILTER (WHERE due = 'risen')::integer AS risen,
    count(*) FILTER (WHERE due = 'new')::integer AS new,
    count(*) FILTER (WHERE due = 'not_reached')::integer AS not_reached,
    coalesce(adviser IN (SELECT adviser FROM scorer.working_advisers), false) AS has_access
FROM (SELECT adviser, listed, tried, reached, due FROM student_risk.caseload_work OFFSET 0) AS work
GROUP BY adviser
OFFSET 0;

CALL scorer.describe('student_risk.adviser_progress', 'How far each adviser has got with the list.', '{
    "adviser": "The adviser''s login. NULL for the students who have none.",
    "listed": "How many of their students are on the list.",
    "tried": "How many of those have had a contact logged since they were listed.",
    "reached": "How many of those have been reached.",
    "due": "How many students are due. Each counts in one of the next four columns.",
    "follow_ups": "Those whose follow-up is due.",
    "risen": "Those whose risk has risen sharply.",
    "new": "Those listed since the adviser last looked.",
    "not_reached": "The others who have not been reached.",
    "has_access": "False for an adviser who has no login or has been shut out."
}');
