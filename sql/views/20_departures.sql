-- The published run and any that is running. Materialized, so that each config is parsed once.
CREATE OR REPLACE VIEW scorer.open_runs AS
WITH open_runs AS MATERIALIZED (
    SELECT
        run_id,
        as_of,
        replay,
        read_at,
        term_code,
        (SELECT starts_on FROM scorer.terms WHERE term_code = runs.term_code) AS term_starts_on,
        coalesce((config #>> '{target,further_study}')::boolean, false) AS further_study,
        (now() AT TIME ZONE coalesce(config #>> '{worker,time_zone}', 'UTC'))::date AS today
    FROM scorer.runs
    WHERE status = 'running' OR run_id = (SELECT run_id FROM scorer.publication)
)
SELECT * FROM open_runs;

-- Each outcome that keeps a student off a run's lists. It is a view because a function that a view calls
-- runs with the reader's rights.
CREATE OR REPLACE VIEW scorer.leaving_outcomes AS
SELECT
    run.run_id,
    outcomes.student_id,
    outcomes.kind,
    outcomes.loaded_at > run.read_at AS after_run
FROM scorer.outcomes
JOIN scorer.terms USING (term_code)
JOIN scorer.open_runs AS run ON run.term_code IS NOT NULL
WHERE
    CASE
        WHEN kind = 'award' AND NOT run.further_study THEN true
        -- An enrolment made in advance can outlive a student, so this term's does not show a return.
        WHEN kind = 'excluded' AND terms.starts_on < run.term_starts_on THEN NOT EXISTS (
            SELECT FROM scorer.enrolments JOIN scorer.terms AS later USING (term_code)
            WHERE enrolments.student_id = outcomes.student_id
                AND later.starts_on > terms.starts_on
                AND later.starts_on < run.term_starts_on
        )
        -- A student who withdrew in spring and came back in summer has not left.
        ELSE terms.starts_on >= run.term_starts_on AND NOT EXISTS (
            SELECT FROM scorer.enrolments JOIN scorer.terms AS later USING (term_code)
            WHERE enrolments.student_id = outcomes.student_id
                AND later.starts_on > terms.starts_on
                AND later.starts_on <= run.as_of
        )
    END
    AND CASE
        -- A replay's future may have been loaded all along, and must not shape its list.
        WHEN run.replay THEN
            outcomes.loaded_at > run.read_at
            OR coalesce(known_on, terms.results_on) <= run.as_of
            OR kind IN ('withdrawn', 'excluded') AND known_on IS NULL AND terms.starts_on <= run.as_of
        ELSE kind IN ('withdrawn', 'excluded') OR coalesce(known_on, terms.starts_on) <= run.today
    END
UNION ALL
SELECT run.run_id, students.student_id, 'outcome_recorded', students.loaded_at > run.read_at
FROM scorer.students
JOIN scorer.open_runs AS run ON run.term_code IS NULL
WHERE students.outcome IS NOT NULL;

CREATE OR REPLACE VIEW scorer.published_departures AS
SELECT student_id, kind, after_run
FROM scorer.leaving_outcomes
WHERE run_id = (SELECT run_id FROM scorer.publication);

-- One row for each student who must be on no list of the published run, or of one that is running.
CREATE FUNCTION scorer.departures(run integer) RETURNS TABLE (student_id text, kind text, after_run boolean)
LANGUAGE sql STABLE AS $$
    SELECT student_id, (array_agg(kind ORDER BY kind <> 'excluded', kind))[1], bool_or(after_run)
    FROM scorer.leaving_outcomes
    WHERE run_id = run
    GROUP BY student_id
$$;

CREATE OR REPLACE VIEW scorer.standing_overrides AS
SELECT * FROM scorer.overrides
WHERE expires_on > current_date AND NOT EXISTS (
    SELECT FROM scorer.overrides AS later
    WHERE later.student_id = overrides.student_id AND later.override_id > overrides.override_id
);
