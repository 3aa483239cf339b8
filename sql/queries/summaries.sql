-- The figures about groups, and the record of which were disclosed.

-- name: censuses
SELECT disclosure_id, roll, scores FROM scorer.disclosures WHERE subject = %s ORDER BY disclosure_id DESC;

-- name: disclosed
SELECT figures FROM scorer.disclosures WHERE disclosure_id = %s;

-- name: disclose
INSERT INTO scorer.disclosures (subject, roll, scores, figures) VALUES (%s, %s, %s, %s);

-- name: forget
DELETE FROM scorer.disclosures WHERE disclosure_id IN (
    SELECT disclosure_id FROM scorer.disclosures WHERE subject = %s ORDER BY disclosure_id DESC OFFSET %s
);

-- name: run
SELECT as_of, term_code, question FROM scorer.runs JOIN scorer.run_targets USING (run_id)
WHERE run_id = %s AND target = %s;

-- name: champions
SELECT model_version, classes, branches FROM scorer.model_versions WHERE status = 'champion' AND target = %s;

-- name: scores
SELECT student_id, model_version, coalesce(programme, %(no_programme)s), top_branch, risk, listed IS NOT NULL, {chances}
FROM scorer.held_predictions LEFT JOIN (
    SELECT student_id, true AS listed FROM scorer.listings
    WHERE last_run IS NULL AND %(target)s = 'main'
        AND student_id NOT IN (SELECT student_id FROM scorer.standing_snoozes)
) AS list USING (student_id)
WHERE target = %(target)s;

-- name: branch_totals
-- One sum for each place in the array is far quicker than unnesting every student's.
SELECT programme, branch, sum(total)
FROM (
    SELECT coalesce(programme, %s) AS programme, model_version, ARRAY[{sums}] AS totals
    FROM scorer.held_predictions JOIN scorer.contributions USING (prediction_id)
    WHERE target = 'main'
    GROUP BY 1, 2
) AS by_model
JOIN scorer.model_versions USING (model_version)
CROSS JOIN unnest(branches, totals) AS parts (branch, total)
WHERE branch IS NOT NULL
GROUP BY 1, 2;

-- name: bands
SELECT band, lowest_risk FROM scorer.bands WHERE run_id = %s ORDER BY position DESC;

-- name: clear
WITH bands AS (
    DELETE FROM scorer.band_cells WHERE term_code IS NOT DISTINCT FROM %(term_code)s
), branches AS (
    DELETE FROM scorer.branch_cells WHERE term_code IS NOT DISTINCT FROM %(term_code)s
)
DELETE FROM scorer.programmes;

-- name: clear_forecast
-- With it go the forecasts of targets that are no longer configured.
DELETE FROM scorer.forecasts WHERE target = %s OR target <> 'main' AND NOT (
    SELECT coalesce(config::jsonb -> 'targets' ? forecasts.target, false) FROM scorer.runs WHERE run_id = %s
);

-- name: clear_branches
DELETE FROM scorer.branches;

-- name: errors
SELECT errors FROM scorer.forecast_errors WHERE model_version = %s;

-- name: add_errors
INSERT INTO scorer.forecast_errors VALUES (%s, %s);

-- name: new_versions
SELECT family, model_version FROM scorer.model_versions WHERE run_id = %s AND target = %s AND checkpoint = %s;

-- name: add_stand_in
INSERT INTO scorer.stand_ins VALUES (%s, %s);

-- name: disclose_courses
-- A course's results are replaced once either count has moved by the given number of students.
-- Terms that ended over a year ago are read only until they have been disclosed.
INSERT INTO scorer.course_cells AS cells
SELECT * FROM scorer.course_results
WHERE term_code = ANY (ARRAY(
    SELECT term_code FROM scorer.terms
    WHERE results_on <= %(as_of)s::date
        AND (results_on > %(as_of)s::date - 366 OR term_code NOT IN (SELECT term_code FROM scorer.course_cells))
))
ON CONFLICT (term_code, course) DO UPDATE SET passed = excluded.passed, not_passed = excluded.not_passed
WHERE greatest(abs(cells.passed - excluded.passed), abs(cells.not_passed - excluded.not_passed)) >= %(changes)s;
