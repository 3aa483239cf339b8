-- Who has not registered for next term, and who has not come back from the last.

-- The required terms before and after the published run's day, and the one that it is in.
CREATE OR REPLACE VIEW scorer.published_terms AS
WITH required AS MATERIALIZED (
    SELECT term_code, starts_on, starts_on <= (SELECT as_of FROM scorer.publication) AS begun
    FROM scorer.terms WHERE required
)
SELECT
    (SELECT term_code FROM required WHERE begun ORDER BY starts_on DESC OFFSET 1 LIMIT 1) AS last_term,
    (SELECT term_code FROM required WHERE begun ORDER BY starts_on DESC LIMIT 1) AS this_term,
    (SELECT term_code FROM required WHERE NOT begun ORDER BY starts_on LIMIT 1) AS next_term;

CALL scorer.plan_once('scorer.published_terms');

-- Enrolments that had been made. Tonight that is all that are loaded, and a replay goes by their dates.
CREATE OR REPLACE VIEW scorer.made_enrolments AS
SELECT student_id, term_code FROM scorer.enrolments
WHERE NOT (SELECT replay FROM scorer.publication)
    OR registered_on IS NULL OR registered_on < (SELECT as_of FROM scorer.publication);

-- Whether half of the current students have an enrolment in the next required term.
-- Matching them takes too long for a page, so it is done only between the load that passes half and the next run.
CREATE OR REPLACE VIEW scorer.registration AS
SELECT CASE
    WHEN most_registered THEN true
    WHEN 2 * (SELECT count(*) FROM scorer.enrolments WHERE term_code = next_term) < students_scored THEN false
    ELSE 2 * (
        SELECT count(*) FROM scorer.made_enrolments JOIN scorer.held_predictions USING (student_id)
        WHERE target = 'main' AND made_enrolments.term_code = next_term
    ) >= students_scored
END AS most_registered
FROM scorer.published_run, (SELECT next_term FROM scorer.published_terms OFFSET 0) AS terms;

CALL scorer.plan_once('scorer.registration');

-- The scores of students with no enrolment in the next required term, once most have one.
CREATE OR REPLACE VIEW scorer.unregistered AS
SELECT * FROM scorer.remaining_scores AS scores
WHERE (SELECT most_registered FROM scorer.registration) AND NOT EXISTS (
    SELECT FROM scorer.made_enrolments
    WHERE student_id = scores.student_id AND term_code = (SELECT next_term FROM scorer.published_terms)
);

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.not_registered WITH (security_barrier) AS
SELECT
    student_id,
    risk,
    adviser,
    (SELECT name FROM scorer.students WHERE student_id = unregistered.student_id),
    programme,
    band,
    (SELECT next_term FROM scorer.published_terms) AS next_term_code,
    run_id,
    (SELECT simulated FROM scorer.publication),
    (SELECT plain_name FROM scorer.students WHERE student_id = unregistered.student_id)
FROM scorer.unregistered LEFT JOIN scorer.advisers USING (student_id);

CALL scorer.keep_to_caseload('not_registered');
CALL scorer.describe(
    'student_risk.not_registered',
    'Current students with no enrolment in the next required term. Empty until half of them have one.',
    '{"next_term_code": "The term that they have not registered for."}'
);

-- Those of the last required term's students with no score tonight who are still unaccounted for.
CREATE OR REPLACE VIEW scorer.still_absent AS
SELECT * FROM scorer.absentees AS absent
WHERE NOT EXISTS (
    SELECT FROM scorer.made_enrolments
    WHERE student_id = absent.student_id AND term_code = (SELECT this_term FROM scorer.published_terms)
) AND CASE
    -- Most have no outcome at all, which is the quickest to tell.
    WHEN NOT EXISTS (SELECT FROM scorer.outcomes WHERE student_id = absent.student_id OFFSET 0) THEN true
    WHEN EXISTS (SELECT FROM scorer.published_departures WHERE student_id = absent.student_id OFFSET 0) THEN false
    -- A student who has graduated and may study on is no departure, but neither are they missing.
    ELSE NOT EXISTS (
        SELECT FROM scorer.outcomes
        WHERE (student_id, term_code) = (absent.student_id, absent.term_code)
            AND coalesce(known_on, (SELECT as_of FROM scorer.publication)) <= (SELECT as_of FROM scorer.publication)
    )
END;

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.not_returned WITH (security_barrier) AS
SELECT
    student_id,
    term_code AS last_term_code,
    last_risk,
    (SELECT adviser FROM scorer.advisers WHERE student_id = absent.student_id),
    (SELECT name FROM scorer.students WHERE student_id = absent.student_id),
    (SELECT run_id FROM scorer.publication),
    (SELECT simulated FROM scorer.publication),
    (SELECT plain_name FROM scorer.students WHERE student_id = absent.student_id)
FROM scorer.still_absent AS absent;

CALL scorer.keep_to_caseload('not_returned');
CALL scorer.describe(
    'student_risk.not_returned',
    'The students of the last required term who have no outcome and are not enrolled in this one.',
    '{
        "last_term_code": "That term.",
        "last_risk": "Their last risk in it. NULL if no run scored them then."
    }'
);
