-- Every target's scores, and each student's courses.

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.target_scores WITH (security_barrier) AS
WITH latest AS MATERIALIZED (
    SELECT DISTINCT ON (target) target, run_id, meaning, as_of
    FROM scorer.run_targets JOIN scorer.runs USING (run_id)
    ORDER BY target, run_id DESC
)
SELECT
    student_id,
    target,
    risk,
    checkpoint,
    model_version,
    run_id,
    term_code,
    meaning,
    as_of,
    run_id <> (SELECT run_id FROM scorer.publication) AS old,
    top_branch,
    (SELECT array_to_string(wordings, ' | ') FROM scorer.reasons WHERE prediction_id = held.prediction_id) AS top_reasons,
    (SELECT simulated FROM scorer.publication)
FROM scorer.held_predictions AS held
JOIN latest USING (target)
WHERE NOT EXISTS (
    SELECT FROM scorer.published_departures
    WHERE student_id = held.student_id AND (after_run OR run_id <> (SELECT run_id FROM scorer.publication))
    OFFSET 0
);

CALL scorer.keep_to_caseload('target_scores');
CALL scorer.describe('student_risk.target_scores', 'Each current student''s score for every target.', '{
    "target": "main, or the name of one of the config''s other targets. Risks of two targets are not comparable.",
    "run_id": "The last run that scored this target.",
    "meaning": "What the risk is the chance of, in words.",
    "old": "True where the published run could not score this target, so that these are an earlier run''s scores.",
    "top_reasons": "The student''s reasons for this target, strongest first, with | between them."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.target_contributions WITH (security_barrier) AS
SELECT student_id, scores.target, branch, contribution, baseline, scores.run_id
FROM scorer.all_target_scores AS scores
JOIN scorer.held_predictions USING (student_id, target, model_version)
JOIN scorer.model_versions USING (model_version)
JOIN scorer.contributions USING (prediction_id)
CROSS JOIN unnest(branches, log_odds) AS parts (branch, contribution);

CALL scorer.keep_to_caseload('target_contributions');
CALL scorer.describe('student_risk.target_contributions', 'How far each branch moves each risk in target_scores.', '{
    "target": "As in target_scores.",
    "contribution": "In log-odds. A student''s, plus the baseline, are the log-odds of the risk.",
    "baseline": "The log-odds that the student''s contributions are added to."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.student_courses WITH (security_barrier) AS
SELECT
    student_id, nullif(course, '') AS course, last_active_on, missed, mean_score, class_mean_score, tracked, term_code
FROM scorer.course_progress;

CALL scorer.keep_to_caseload('student_courses');
CALL scorer.describe('student_risk.student_courses', 'The courses that each student held on the published run''s day.', '{
    "course": "The course. NULL for activity that belongs to no one course.",
    "last_active_on": "The last day with activity in it.",
    "missed": "Assignments that were due and not handed in. Work that few of the class handed in does not count.",
    "mean_score": "The mean of the marks so far, as a percentage.",
    "class_mean_score": "The same for the class. NULL where fewer than 10 have marks.",
    "tracked": "False where the student is scored without activity in this course: too few of the class have any, its feed has stopped, or the student has no account.",
    "term_code": "The course''s term."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.missed_work WITH (security_barrier) AS
SELECT student_id, course, assignment, due_on, term_code FROM scorer.missed_work;

CALL scorer.keep_to_caseload('missed_work');
CALL scorer.describe('student_risk.missed_work', 'The assignments that student_courses counts as missed.', '{
    "course": "The course.",
    "assignment": "The assignment.",
    "due_on": "When it was due.",
    "term_code": "The course''s term."
}');

-- Readers: staff
CREATE OR REPLACE VIEW student_risk.student_weeks WITH (security_barrier) AS
SELECT
    student_id,
    nullif(course, '') AS course,
    week_starts_on,
    (
        SELECT count(DISTINCT day) FROM scorer.activity, unnest(days, amounts) AS each (day, amount)
        WHERE amount > 0 AND (student_id, course) = (progress.student_id, progress.course)
            AND (term_code = progress.term_code OR course = '')
            AND day >= week_starts_on AND day < least(week_starts_on + 7, (SELECT as_of FROM scorer.publication))
    )::integer AS active_days,
    active_days AS class_active_days,
    term_code
FROM scorer.course_progress AS progress
JOIN scorer.class_weeks USING (term_code, course)
WHERE tracked;

CALL scorer.keep_to_caseload('student_weeks');
CALL scorer.describe('student_risk.student_weeks', 'Each student''s activity in each tracked course, week by week.', '{
    "course": "The course. NULL for activity that belongs to no one course.",
    "week_starts_on": "The first day of this week of the term. The last week may be unfinished.",
    "active_days": "On how many of its days the student was active.",
    "class_active_days": "The mean of that over the class. NULL for a class of under 10.",
    "term_code": "The course''s term."
}');
