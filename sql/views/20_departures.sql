-- Who has left. This repeats the rule of scorer/targets/departures.py, so that an outcome takes a student off
-- the lists as soon as it is loaded. A property test holds the two equal.

-- The published run and any that is running.
CREATE OR REPLACE VIEW scorer.open_runs AS
SELECT
    run_id,
    as_of,
    replay,
    read_at,
    term_code,
    further_study,
    (SELECT max(starts_on) FROM scorer.terms WHERE required AND starts_on <= as_of) AS term_starts_on,
    (now() AT TIME ZONE time_zone)::date AS today
FROM scorer.runs
WHERE status = 'running' OR run_id = (SELECT run_id FROM scorer.publication);

CALL scorer.plan_once('scorer.open_runs');

-- Each outcome that keeps a student off a run's lists. Of several, staff are told the first by `precedence`.
CREATE OR REPLACE VIEW scorer.leaving_outcomes AS
SELECT
    run.run_id,
    outcomes.student_id,
    outcomes.kind,
    outcomes.loaded_at > run.read_at AS after_run,
    array_position(ARRAY['excluded', 'award', 'transfer', 'withdrawn'], kind) AS precedence
FROM scorer.outcomes
JOIN scorer.terms USING (term_code)
JOIN scorer.open_runs AS run ON run.term_code IS NOT NULL
WHERE
    CASE
        -- A replay's future may have been loaded all along, and must not shape its list.
        WHEN run.replay THEN outcomes.loaded_at > run.read_at OR coalesce(known_on, terms.results_on) <= run.as_of
        ELSE kind IN ('withdrawn', 'excluded') OR coalesce(known_on, terms.starts_on) <= run.today
    END
    AND (
        kind = 'award' AND NOT run.further_study
        OR NOT EXISTS (
            SELECT FROM scorer.enrolments JOIN scorer.terms AS later USING (term_code)
            WHERE enrolments.student_id = outcomes.student_id
                AND later.starts_on > terms.starts_on
                -- A student who has died may still have an enrolment that was made in advance.
                AND later.starts_on <= CASE kind WHEN 'excluded' THEN run.term_starts_on - 1 ELSE run.as_of END
        )
    )
UNION ALL
SELECT run.run_id, students.student_id, 'outcome_recorded', students.loaded_at > run.read_at, 1
FROM scorer.students
JOIN scorer.open_runs AS run ON run.term_code IS NULL
-- The second test is made once, and spares a college with a calendar a look-up for each student.
WHERE students.outcome IS NOT NULL AND EXISTS (SELECT FROM scorer.open_runs WHERE term_code IS NULL);

CREATE OR REPLACE VIEW scorer.published_departures AS
SELECT student_id, kind, after_run, precedence
FROM scorer.leaving_outcomes
WHERE run_id = (SELECT run_id FROM scorer.publication);

-- Those who have left since the published run read the records.
CREATE OR REPLACE VIEW scorer.new_leavers AS
SELECT student_id FROM scorer.published_departures WHERE after_run;

CALL scorer.plan_once('scorer.new_leavers');
