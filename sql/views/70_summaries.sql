-- Figures about groups. The run stores each twice, and a reader who may not see every student gets the form
-- that the disclosure rule allows: see scorer/scoring/summaries.py.

-- Exact figures leave out at once whoever has left since the run, as the list does.
CREATE OR REPLACE VIEW scorer.scores_of_leavers AS
SELECT prediction_id, model_version, coalesce(programme, 'No programme') AS programme, band, risk, run_id, true AS exact
FROM (SELECT DISTINCT student_id FROM scorer.new_leavers) AS leavers,
    LATERAL (SELECT * FROM scorer.scores WHERE student_id = leavers.student_id OFFSET 0) AS scores
WHERE (SELECT sees_everyone FROM scorer.reader);

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.risk_summary WITH (security_barrier) AS
SELECT
    cells.term_code,
    programme,
    band,
    (n - coalesce(gone, 0))::integer AS n,
    coalesce((n * mean - total) / (n - gone), mean) AS mean,
    run_id,
    as_of,
    (SELECT simulated FROM scorer.publication)
FROM scorer.band_cells AS cells
JOIN scorer.runs USING (run_id)
LEFT JOIN (
    SELECT run_id, exact, programme, band, count(*) AS gone, sum(risk) AS total
    FROM scorer.scores_of_leavers GROUP BY 1, 2, 3, 4
) AS leavers USING (run_id, exact, programme, band)
WHERE exact = (SELECT sees_everyone FROM scorer.reader) AND n > coalesce(gone, 0);

CALL scorer.describe('student_risk.risk_summary', 'Students by programme and band, in the last run of each term.', '{
    "programme": "The programme. Unless figures are exact, small ones are pooled as Other programmes.",
    "band": "The band. Unless figures are exact, small cells are pooled as Pooled bands.",
    "n": "How many students.",
    "mean": "Their mean risk."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.branch_summary WITH (security_barrier) AS
SELECT
    cells.term_code,
    programme,
    branch,
    (n - coalesce(gone, 0))::integer AS n,
    coalesce((n * mean - coalesce(total, 0)) / (n - gone), mean) AS mean,
    run_id,
    as_of,
    (SELECT simulated FROM scorer.publication)
FROM scorer.branch_cells AS cells
JOIN scorer.runs USING (run_id)
LEFT JOIN (
    SELECT run_id, exact, programme, count(*) AS gone FROM scorer.scores_of_leavers GROUP BY 1, 2, 3
) AS leavers USING (run_id, exact, programme)
LEFT JOIN (
    SELECT leavers.run_id, exact, programme, branch, sum(contribution) AS total
    FROM scorer.scores_of_leavers AS leavers
    JOIN scorer.model_versions USING (model_version)
    JOIN scorer.contributions USING (prediction_id)
    CROSS JOIN unnest(branches, log_odds) AS parts (branch, contribution)
    GROUP BY 1, 2, 3, 4
) AS theirs USING (run_id, exact, programme, branch)
WHERE exact = (SELECT sees_everyone FROM scorer.reader) AND n > coalesce(gone, 0);

CALL scorer.describe('student_risk.branch_summary', 'Mean contributions by programme, in the last run of each term.', '{
    "programme": "The programme. Unless figures are exact, small ones are pooled as Other programmes.",
    "n": "How many students.",
    "mean": "Their mean contribution, in log-odds. It is 0 for a student whose model lacks the branch."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.branches WITH (security_barrier) AS
SELECT branch, holds FROM scorer.branches;

CALL scorer.describe('student_risk.branches', 'What each branch of the models in use holds.', '{
    "holds": "Its columns as people call them, with semicolons between."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.programme_summary WITH (security_barrier) AS
WITH leavers AS (
    SELECT programme, count(*) AS gone, sum(risk) AS total FROM scorer.scores_of_leavers GROUP BY ROLLUP (programme)
), list AS (
    SELECT programme, count(*) AS listed
    FROM (
        SELECT coalesce(programme, 'No programme') AS programme FROM student_risk.at_risk_list
        WHERE (SELECT sees_everyone FROM scorer.reader)
    ) AS listed
    GROUP BY ROLLUP (programme)
)
SELECT
    cells.programme,
    (students - coalesce(gone, 0))::integer AS students,
    CASE WHEN exact THEN coalesce(list.listed, 0)::integer ELSE cells.listed END AS listed,
    expected - coalesce(total, 0) AS expected,
    coalesce((expected - total) / (students - gone), mean_risk) AS mean_risk,
    driver,
    counted_on,
    exact,
    run_id,
    (SELECT simulated FROM scorer.publication)
FROM scorer.programme_cells AS cells
LEFT JOIN leavers ON leavers.programme IS NOT DISTINCT FROM cells.programme
LEFT JOIN list ON list.programme IS NOT DISTINCT FROM cells.programme
WHERE run_id = (SELECT run_id FROM scorer.publication)
    AND exact = (SELECT sees_everyone FROM scorer.reader) AND students > coalesce(gone, 0);

CALL scorer.describe('student_risk.programme_summary', 'Where the risk is now, by programme.', '{
    "programme": "The programme. NULL for the whole college.",
    "students": "How many have a score.",
    "listed": "How many are on the list.",
    "expected": "How many will have the at-risk outcome: the sum of their risks.",
    "mean_risk": "Their mean risk.",
    "driver": "The branch that most raises the risk of those above the college''s mean. NULL with too few."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.programme_trend WITH (security_barrier) AS
SELECT
    programme, counted_on, term_code, students, listed, expected, mean_risk, run_id,
    (SELECT simulated FROM scorer.publication)
FROM scorer.programme_cells JOIN scorer.runs USING (run_id)
WHERE exact = (SELECT sees_everyone FROM scorer.reader) AND run_id IN (
    SELECT max(run_id) FROM scorer.runs JOIN scorer.run_targets USING (run_id)
    WHERE status = 'succeeded' AND target = 'main' AND question = (SELECT question FROM scorer.publication)
    GROUP BY date_trunc('week', as_of)
);

CALL scorer.describe(
    'student_risk.programme_trend',
    'programme_summary as the last run of each week left it, for as long as risk has meant the same.',
    '{
        "programme": "The programme. NULL for the whole college.",
        "students": "How many had a score.",
        "listed": "How many were on the list.",
        "expected": "The sum of their risks.",
        "mean_risk": "Their mean risk."
    }'
);

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.outcome_forecast WITH (security_barrier) AS
SELECT
    target, outcome, at_risk, programme, entry_term, first_years, students, expected, low, high, meaning,
    counted_on, exact, run_id, (SELECT simulated FROM scorer.publication)
FROM scorer.forecasts JOIN scorer.run_targets USING (run_id, target)
WHERE exact = (SELECT sees_everyone FROM scorer.reader);

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.forecast WITH (security_barrier) AS
SELECT target, programme, entry_term, students, expected, low, high, counted_on, exact, run_id, simulated
FROM student_risk.outcome_forecast WHERE at_risk AND NOT first_years;

DO $$
DECLARE
    columns jsonb := '{
        "target": "The target. The main one makes the list.",
        "outcome": "One of the target''s outcomes.",
        "at_risk": "True for the at-risk outcome.",
        "programme": "The programme. NULL for the total over all programmes.",
        "entry_term": "The term of the students'' first enrolment. NULL for the total over all of them.",
        "first_years": "True for a row that counts only those who first enrolled under a year before this term.",
        "students": "How many have a score.",
        "expected": "How many of them will have the outcome.",
        "low": "The lower end of its 90% interval.",
        "high": "The upper end.",
        "meaning": "What the target''s risk is the chance of, in words."
    }';
BEGIN
    CALL scorer.describe('student_risk.forecast', 'How many current students will have the at-risk outcome.', columns);
    CALL scorer.describe('student_risk.outcome_forecast', 'The forecast for every outcome, and for first-years.', columns);
END
$$;

-- An incomplete, an audit or a grade that is not yet posted is neither.
CREATE OR REPLACE VIEW scorer.course_results AS
SELECT
    term_code,
    course,
    count(*) FILTER (WHERE result = 'passed')::integer AS passed,
    count(*) FILTER (WHERE result <> 'passed')::integer AS not_passed
FROM scorer.courses WHERE result IN ('passed', 'failed', 'withdrawn')
GROUP BY term_code, course;

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.course_summary WITH (security_barrier) AS
SELECT *, (SELECT simulated FROM scorer.publication)
FROM (
    SELECT
        term_code, course, passed + not_passed AS students,
        not_passed::float8 / (passed + not_passed) AS not_passed_share, not_passed
    FROM scorer.course_results
    -- Until a term's results are out, nearly all that is posted is withdrawals.
    WHERE (SELECT sees_everyone FROM scorer.reader)
        AND term_code IN (
            SELECT term_code FROM scorer.terms WHERE results_on <= coalesce(
                (SELECT as_of FROM scorer.published_run WHERE replay), (SELECT today FROM student_risk.college)
            )
        )
    UNION ALL
    SELECT
        term_code, course, shown.students,
        CASE WHEN passed + cells.not_passed >= 23 THEN round(shown.not_passed::numeric / shown.students, 2)::float8 END,
        CASE WHEN passed + cells.not_passed >= 23 THEN shown.not_passed END
    FROM scorer.course_cells AS cells, LATERAL (
        SELECT (passed + not_passed + 2) / 5 * 5 AS students, (not_passed + 2) / 5 * 5 AS not_passed
    ) AS shown
    WHERE NOT (SELECT sees_everyone FROM scorer.reader) AND passed + cells.not_passed >= 10
) AS courses;

CALL scorer.describe('student_risk.course_summary', 'How each course went, in the terms whose results are out.', '{
    "term_code": "The term.",
    "course": "The course.",
    "students": "How many passed, failed or withdrew.",
    "not_passed_share": "The share of them who failed or withdrew. NULL where they are too few to disclose.",
    "not_passed": "How many did."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.terms WITH (security_barrier) AS
SELECT term_code, starts_on, results_on, required FROM scorer.terms;

CALL scorer.describe('student_risk.terms', 'The calendar. Order terms by date, since their codes may not sort.', '{
    "term_code": "The term.",
    "starts_on": "Its first day.",
    "results_on": "The day on which its results are out.",
    "required": "False for a term that students may skip, such as a summer."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.impact WITH (security_barrier) AS
SELECT found.*, exact, run_id, (SELECT simulated FROM scorer.publication)
FROM scorer.impact, jsonb_to_record(figures) AS found (
    verdict text, needed integer, needed_for_small integer, terms text, compared text,
    students integer, foretold float8, stayed float8, others integer, others_foretold float8, others_stayed float8,
    effect float8, low float8, high float8, attempts_logged boolean
)
WHERE exact = (SELECT sees_everyone FROM scorer.reader);

CALL scorer.describe('student_risk.impact', 'Whether outreach has helped students to stay. It has one row.', '{
    "verdict": "no_contacts, too_few, no_clear_effect, helped, worse, or doubtful (it may be who answers).",
    "needed": "How many listed students it would take to find an effect of 10 points.",
    "needed_for_small": "How many for 5 points.",
    "terms": "The terms that were judged.",
    "compared": "tried (with other listed students), or listed (with those just under the list''s cut).",
    "students": "How many were tried, or listed.",
    "foretold": "The share of them that their risks foretold would not have the at-risk outcome.",
    "stayed": "The share that did not have it.",
    "others": "How many they were compared with.",
    "others_foretold": "As foretold, for those.",
    "others_stayed": "As stayed, for those.",
    "effect": "How much an attempt raised the share who stayed.",
    "low": "The lower end of its 95% interval.",
    "high": "The upper end.",
    "attempts_logged": "False where no failed attempt is on record.",
    "run_id": "The run that last found an outcome or a contact changed."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.column_labels WITH (security_barrier) AS
SELECT key AS column_name, coalesce(value ->> 'label', replace(key, '_', ' ')) AS label
FROM scorer.published_run, json_each(config -> 'columns');

CALL scorer.describe('student_risk.column_labels', 'What people call each column that the published run read.', '{
    "column_name": "The column, as the file names it.",
    "label": "Its label in the config, or else its name."
}');
