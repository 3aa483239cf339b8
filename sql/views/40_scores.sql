CREATE OR REPLACE VIEW scorer.published_settings AS
SELECT (config -> 'columns')::jsonb AS columns, (config -> 'contact')::jsonb AS contact FROM scorer.published_run;

-- From the lowest band up, as width_bucket needs them.
CREATE OR REPLACE VIEW scorer.published_bands AS
SELECT array_agg(band ORDER BY position DESC) AS names, array_agg(lowest_risk ORDER BY position DESC) AS floors
FROM scorer.bands
WHERE run_id = (SELECT run_id FROM scorer.publication);

CALL scorer.plan_once('scorer.published_bands');

-- `old_run` is the last run that is a week or more older than the published one, and `start` the first whose
-- scores count for this week's change. Neither is from before an edit of the target, which changes what a risk means.
CREATE OR REPLACE VIEW scorer.week AS
SELECT old_run, coalesce(old_run, (
    SELECT max(run_id) + 1 FROM scorer.run_targets WHERE target = 'main' AND question <> publication.question
), 0) AS start
FROM scorer.publication LEFT JOIN LATERAL (
    SELECT run_id AS old_run FROM scorer.run_targets
    WHERE target = 'main' AND question = publication.question AND run_id = (
        SELECT max(run_id) FROM scorer.runs WHERE status = 'succeeded' AND as_of <= publication.as_of - 7
    )
) AS old ON true;

CALL scorer.plan_once('scorer.week');

-- The published run's predictions.
CREATE OR REPLACE VIEW scorer.scores AS
SELECT
    predictions.*,
    (SELECT names FROM scorer.published_bands)[
        width_bucket(risk, (SELECT floors FROM scorer.published_bands))
    ] AS band,
    CASE WHEN first_run <= (SELECT old_run FROM scorer.week) THEN 0 ELSE risk - (
        SELECT earlier.risk FROM scorer.predictions AS earlier
        WHERE earlier.student_id = predictions.student_id AND earlier.target = 'main'
            AND (SELECT old_run FROM scorer.week) BETWEEN earlier.first_run AND earlier.last_run
    ) END AS risk_change,
    -- The same, but from the first score of a student who had none a week ago.
    CASE WHEN first_run <= (SELECT old_run FROM scorer.week) THEN 0 ELSE risk - (
        SELECT earlier.risk FROM scorer.predictions AS earlier
        WHERE earlier.student_id = predictions.student_id AND earlier.target = 'main'
            AND earlier.last_run >= (SELECT start FROM scorer.week)
        ORDER BY earlier.last_run LIMIT 1
    ) END AS recent_change,
    (SELECT run_id FROM scorer.publication)
FROM scorer.predictions
WHERE last_run IS NULL AND target = 'main';

-- Without those who left after the run.
CREATE OR REPLACE VIEW scorer.remaining_scores AS
SELECT * FROM scorer.scores WHERE student_id NOT IN (SELECT student_id FROM scorer.new_leavers);

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.current_scores WITH (security_barrier) AS
SELECT
    student_id,
    term_code,
    scores.checkpoint,
    risk,
    predicted_outcome,
    baseline,
    model_version,
    scores.run_id,
    name,
    programme,
    adviser,
    band,
    top_branch,
    risk_change,
    (SELECT as_of FROM scorer.publication),
    (SELECT simulated FROM scorer.publication)
FROM scorer.remaining_scores AS scores
JOIN scorer.model_versions USING (model_version)
LEFT JOIN scorer.students USING (student_id)
LEFT JOIN scorer.advisers USING (student_id);

CALL scorer.keep_to_caseload('current_scores');
CALL scorer.describe('student_risk.current_scores', 'Each current student''s score in the published run.', '{
    "predicted_outcome": "The most probable outcome.",
    "baseline": "The log-odds that the student''s branch contributions are added to."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.outcome_probabilities WITH (security_barrier) AS
SELECT student_id, outcome, probability, scores.run_id
FROM scorer.remaining_scores AS scores
JOIN scorer.model_versions USING (model_version)
CROSS JOIN unnest(classes, probabilities) AS outcomes (outcome, probability);

CALL scorer.keep_to_caseload('outcome_probabilities');
CALL scorer.describe('student_risk.outcome_probabilities', 'Each current student''s chance of each outcome.', '{
    "outcome": "One of the target''s classes.",
    "probability": "From 0 to 1. A student''s add up to 1."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.branch_contributions WITH (security_barrier) AS
SELECT student_id, branch, contribution, scores.run_id
FROM scorer.remaining_scores AS scores
JOIN scorer.model_versions USING (model_version)
JOIN scorer.contributions USING (prediction_id)
CROSS JOIN unnest(branches, log_odds) AS parts (branch, contribution);

CALL scorer.keep_to_caseload('branch_contributions');
CALL scorer.describe(
    'student_risk.branch_contributions',
    'How far each branch moves each current student''s risk. These are associations, not causes.',
    '{"contribution": "In log-odds. A student''s, plus the baseline, are the log-odds of the risk."}'
);

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.reasons WITH (security_barrier) AS
SELECT
    student_id,
    position::integer,
    branch,
    feature,
    reason,
    contribution,
    run_id,
    (SELECT action FROM scorer.actions WHERE actions.feature = parts.feature)
FROM scorer.remaining_scores AS scores
JOIN scorer.reasons USING (prediction_id)
CROSS JOIN unnest(branches, features, wordings, log_odds)
    WITH ORDINALITY AS parts (branch, feature, reason, contribution, position);

CALL scorer.keep_to_caseload('reasons');
CALL scorer.describe(
    'student_risk.reasons',
    'The facts that raise each current student''s risk most. These are associations, not causes.',
    '{
        "position": "1 for the strongest.",
        "feature": "The column that the fact comes from.",
        "reason": "The fact, in words.",
        "contribution": "How far this raises the log-odds above the average student''s, with the columns that tell the same story.",
        "action": "The next step that the college suggests for this reason."
    }'
);

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.score_history WITH (security_barrier) AS
SELECT
    student_id,
    predictions.term_code,
    checkpoint,
    risk,
    model_version,
    runs.as_of AS scored_on,
    first_run,
    last_run,
    question = (SELECT question FROM scorer.publication) AS comparable
FROM scorer.predictions
JOIN scorer.runs ON run_id = first_run
JOIN scorer.run_targets USING (run_id, target)
WHERE target = 'main';

CALL scorer.keep_to_caseload('score_history');
CALL scorer.describe('student_risk.score_history', 'One row each time that a student''s score changed.', '{
    "scored_on": "The as_of date of the first run that gave this score.",
    "first_run": "The first run for which the score held.",
    "last_run": "The last. NULL while it holds.",
    "comparable": "False where the target has been edited since, so that the risk meant something else."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.students WITH (security_barrier) AS
SELECT
    student_id,
    name,
    (SELECT adviser FROM scorer.advisers WHERE student_id = students.student_id),
    (
        SELECT kind FROM scorer.published_departures WHERE student_id = students.student_id
        ORDER BY precedence LIMIT 1
    ) AS departure,
    (SELECT simulated FROM scorer.publication),
    plain_name
FROM scorer.students
ORDER BY plain_name, student_id;

CALL scorer.keep_to_caseload('students', 'plain_name, student_id');
CALL scorer.describe('student_risk.students', 'Every student that the reader may see, current or not.', '{
    "departure": "The outcome that keeps the student off the published lists, if there is one."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.student_terms WITH (security_barrier) AS
SELECT
    student_id,
    term_code,
    starts_on,
    (
        SELECT count(*)::integer FROM scorer.courses
        WHERE (student_id, term_code) = (enrolments.student_id, enrolments.term_code) HAVING count(*) > 0
    ) AS courses,
    (
        SELECT count(*) FILTER (WHERE result = 'passed')::integer FROM scorer.courses
        WHERE (student_id, term_code) = (enrolments.student_id, enrolments.term_code) HAVING count(result) > 0
    ) AS passed,
    (
        SELECT string_agg(kind, ', ' ORDER BY kind) FROM scorer.outcomes
        WHERE (student_id, term_code) = (enrolments.student_id, enrolments.term_code)
    ) AS outcome
FROM scorer.enrolments JOIN scorer.terms USING (term_code);

CALL scorer.keep_to_caseload('student_terms');
CALL scorer.describe('student_risk.student_terms', 'Each term in which a student enrolled or has registered.', '{
    "term_code": "The term.",
    "starts_on": "Its first day.",
    "courses": "How many courses the student took. NULL where none are loaded.",
    "passed": "How many they passed. NULL until a grade is loaded.",
    "outcome": "Any award, withdrawal, transfer or exclusion in that term."
}');

-- What the config's [contact] names, in its order.
CREATE OR REPLACE VIEW scorer.shown_columns AS
SELECT
    position::integer,
    CASE position WHEN 1 THEN 'email' WHEN 2 THEN 'phone' ELSE 'fact' END AS kind,
    name,
    coalesce(columns -> name ->> 'label', name) AS label,
    columns -> name -> 'labels' AS labels
FROM scorer.published_settings, jsonb_array_elements_text(
    jsonb_build_array(contact -> 'email', contact -> 'phone') || coalesce(contact -> 'show', '[]')
) WITH ORDINALITY AS shown (name, position)
WHERE name IS NOT NULL;

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.student_facts WITH (security_barrier) AS
WITH shown AS MATERIALIZED (SELECT * FROM scorer.shown_columns)
SELECT student_id, position, kind, label, coalesce(labels ->> found.value, found.value) AS value
FROM scorer.students, shown, LATERAL (
    SELECT coalesce(students.attributes ->> shown.name, (
        SELECT attributes ->> shown.name FROM scorer.enrolments
        WHERE student_id = students.student_id AND term_code = (SELECT term_code FROM scorer.published_run)
    )) AS value
) AS found;

CALL scorer.keep_to_caseload('student_facts');
CALL scorer.describe('student_risk.student_facts', 'How to reach each student, and the other facts in [contact].', '{
    "position": "The order in which to show them.",
    "kind": "email, phone or fact.",
    "label": "What people call the column.",
    "value": "The student''s value. NULL where it is blank."
}');
