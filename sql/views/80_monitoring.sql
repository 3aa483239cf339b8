-- Each figure is stored exact and as the disclosure rule allows: see scorer/monitoring/sharing.py.

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.drift WITH (security_barrier) AS
SELECT
    run_id,
    subject,
    metric,
    value,
    status,
    kind,
    checkpoint,
    reference_value,
    p_value,
    n,
    note,
    effect,
    rank,
    compared_with,
    run_id IS NOT DISTINCT FROM (SELECT run_id FROM scorer.publication) AS published,
    (SELECT simulated FROM scorer.publication)
FROM scorer.drift
WHERE target = 'main' AND exact = (SELECT sees_everyone FROM scorer.reader);

CALL scorer.describe('student_risk.drift', 'How each run''s students differ from those of the same season.', '{
    "subject": "The column''s name as the file has it, a branch, or risk for the score.",
    "metric": "shift, mean_shift (both in standard deviations), category_shift, missing_share, unseen_share or vanished_share.",
    "value": "The metric''s value. NULL where there was too little data.",
    "status": "ok, alert or insufficient_data.",
    "kind": "What the subject is: column, branch or score.",
    "reference_value": "For a share, what the reference would lead one to expect.",
    "p_value": "Before the correction for the number of tests. Only for those who may read every student.",
    "n": "How many students the value rests on. A large cohort is sampled.",
    "note": "Why there is no value, or that the column is constant.",
    "effect": "For an alert, how far the change moves the mean log-odds of the risk.",
    "rank": "For an alert, its place by effect, with columns before branches and the score.",
    "compared_with": "The terms of the reference, or the training rows.",
    "published": "True for the published run."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.fairness WITH (security_barrier) AS
SELECT
    run_id,
    attribute,
    group_name,
    metric,
    value,
    low,
    high,
    n,
    status,
    gap,
    gap_low,
    gap_high,
    basis,
    term_code,
    position,
    run_id IS NOT DISTINCT FROM (SELECT run_id FROM scorer.publication) AS published,
    (SELECT simulated FROM scorer.publication)
FROM scorer.fairness
WHERE target = 'main' AND exact = (SELECT sees_everyone FROM scorer.reader);

CALL scorer.describe('student_risk.fairness', 'How each run''s list serves each protected group.', '{
    "attribute": "The protected column, or a declared pair.",
    "group_name": "The group. Those under 10 are pooled or hidden, and never named.",
    "metric": "share_listed, false_negative_rate, false_positive_rate, precision, calibration or auc.",
    "value": "The metric''s value. For calibration, mean risk less the observed rate. NULL with too few students.",
    "low": "The lower end of its 95% interval.",
    "high": "The upper end of its 95% interval.",
    "n": "How many students the value rests on: for a rate, its denominator.",
    "status": "ok, alert or insufficient_data.",
    "gap": "The value less that of all other students. NULL where they are too few.",
    "gap_low": "The lower end of the gap''s 95% interval.",
    "gap_high": "The upper end of the gap''s 95% interval.",
    "basis": "current (this run''s list), out_of_fold (an estimate from past students) or published (a matured list).",
    "term_code": "The term whose students were measured. NULL where there is no calendar.",
    "position": "The order in which to show a run''s rows.",
    "published": "True for the published run."
}');

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.performance WITH (security_barrier) AS
SELECT
    term_code, checkpoint, metric, value, n, status, run_id,
    (SELECT simulated FROM scorer.publication),
    (SELECT starts_on FROM scorer.terms WHERE term_code = performance.term_code) AS term_starts_on
FROM scorer.performance
WHERE target = 'main' AND exact = (SELECT sees_everyone FROM scorer.reader);

CALL scorer.describe('student_risk.performance', 'How published scores really did, once their labels matured.', '{
    "metric": "auc, log_loss, calibration_error, mean_risk, base_rate, or the list''s precision or recall.",
    "value": "The metric''s value, for the at-risk outcome against all others. NULL with too few students.",
    "n": "How many students the value rests on.",
    "status": "ok or insufficient_data.",
    "run_id": "The run that last measured it.",
    "term_starts_on": "The first day of the term, for putting terms in order."
}');
