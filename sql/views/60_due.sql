-- What each adviser has to do next.

-- Each person's last look at a list before the published one. What is new to them thus stays new all day.
CREATE OR REPLACE VIEW scorer.last_looks AS
SELECT
    author COLLATE "C" AS adviser,
    max(run_id) AS run_id,
    (max(recorded_at) AT TIME ZONE (SELECT time_zone FROM student_risk.college))::date AS looked_on
FROM scorer.visits WHERE run_id < (SELECT run_id FROM scorer.publication)
GROUP BY author;

-- Each listed student, and how far their adviser has got.
CREATE OR REPLACE VIEW scorer.list_work AS
SELECT
    student_id,
    rank,
    adviser,
    tried,
    reached_at IS NOT NULL AS reached,
    reached_at IS NULL AND coalesce(
        began_with > looks.run_id,
        since > looks.looked_on,
        since > (SELECT as_of - 7 FROM scorer.publication)
    ) AS new,
    -- Ten points within the week, and since the student was last reached.
    coalesce((
        SELECT CASE WHEN recent_change >= 0.1 THEN reached_at IS NULL OR risk - (
            SELECT risk FROM scorer.predictions WHERE student_id = scores.student_id AND target = 'main'
                AND (SELECT finished_at FROM scorer.runs WHERE run_id = first_run) <= reached_at
            ORDER BY last_run DESC LIMIT 1
        ) >= 0.1 END
        FROM scorer.scores WHERE student_id = places.student_id
    ), false) AS risen
FROM scorer.list_places AS places
LEFT JOIN scorer.advisers USING (student_id)
LEFT JOIN scorer.last_looks AS looks USING (adviser)
CROSS JOIN LATERAL (
    SELECT count(*) > 0 AS tried, max(recorded_at) FILTER (WHERE reached) AS reached_at
    FROM scorer.contacts WHERE student_id = places.student_id AND contacted_on >= places.since
) AS work
WHERE NOT EXISTS (SELECT FROM scorer.published_departures WHERE student_id = places.student_id OFFSET 0);

-- Each listed student, and each other who has a follow-up, with the first reason why they are due.
-- Readers: staff
CREATE OR REPLACE VIEW student_risk.caseload_work WITH (security_barrier) AS
SELECT
    student_id,
    adviser,
    rank,
    true AS listed,
    tried,
    reached,
    follow_up_on,
    CASE
        WHEN follow_up_on <= (SELECT today FROM student_risk.college) THEN 'follow_up'
        WHEN risen THEN 'risen'
        WHEN new THEN 'new'
        WHEN NOT reached THEN 'not_reached'
    END AS due,
    (SELECT plain_name FROM scorer.students WHERE student_id = list_work.student_id)
FROM scorer.list_work LEFT JOIN scorer.follow_ups USING (student_id)
UNION ALL
SELECT
    student_id,
    (SELECT adviser FROM scorer.advisers WHERE student_id = follow_ups.student_id),
    NULL,
    false,
    NULL,
    NULL,
    follow_up_on,
    CASE WHEN follow_up_on <= (SELECT today FROM student_risk.college) THEN 'follow_up' END,
    (SELECT plain_name FROM scorer.students WHERE student_id = follow_ups.student_id)
FROM scorer.follow_ups
WHERE NOT EXISTS (SELECT FROM scorer.list_places WHERE student_id = follow_ups.student_id)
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
FROM (SELECT * FROM student_risk.caseload_work OFFSET 0) AS work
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
