-- What the deans' pages and commands read. All but one go through the views, as the reader.

-- name: forecast_targets
SELECT target FROM student_risk.forecast GROUP BY target ORDER BY target <> 'main', target;

-- name: forecast
SELECT forecast.* FROM student_risk.outcome_forecast AS forecast
LEFT JOIN student_risk.terms ON term_code = entry_term
WHERE target = %s ORDER BY starts_on DESC;

-- name: disclosed_forecast
SELECT forecasts.*, meaning FROM scorer.forecasts JOIN scorer.run_targets USING (run_id, target)
LEFT JOIN scorer.terms ON term_code = entry_term
WHERE target = %s AND NOT exact ORDER BY starts_on DESC;

-- name: impact
SELECT *, (SELECT meaning FROM student_risk.runs WHERE published) FROM student_risk.impact;

-- name: programmes
SELECT * FROM student_risk.programme_summary ORDER BY expected DESC, students * mean_risk DESC, programme;

-- name: trend
SELECT programme, counted_on, mean_risk FROM student_risk.programme_trend
WHERE counted_on > %s::date - 400 ORDER BY run_id;

-- name: bands
SELECT programme, band, n FROM student_risk.risk_summary WHERE run_id = %s;

-- name: branch_means
SELECT programme, branch, n, mean FROM student_risk.branch_summary WHERE run_id = %s;

-- name: branches
SELECT * FROM student_risk.branches ORDER BY branch;

-- name: ended_terms
SELECT term_code FROM student_risk.terms WHERE required AND results_on <= %s ORDER BY results_on DESC LIMIT 3;

-- name: courses
SELECT * FROM student_risk.course_summary WHERE term_code = %s AND not_passed > 0
ORDER BY not_passed DESC, not_passed_share DESC, course LIMIT 10;

-- name: status
SELECT * FROM student_risk.list_status;

-- name: findings
SELECT * FROM student_risk.findings ORDER BY position;

-- name: models
SELECT * FROM student_risk.model_versions WHERE made_the_list OR status = 'champion'
ORDER BY made_the_list DESC, model_version DESC;

-- name: calibration
SELECT * FROM student_risk.calibration WHERE model_version = ANY (%s) ORDER BY bin;

-- name: importance
SELECT * FROM student_risk.branch_importance WHERE form = 'sound' ORDER BY checkpoint, importance DESC;

-- name: performance
SELECT * FROM student_risk.performance
ORDER BY term_starts_on DESC, array_position('{term_end,in_term,term_start}', checkpoint), checkpoint;

-- name: drift
SELECT drift.*, label FROM student_risk.drift
LEFT JOIN student_risk.column_labels ON kind = 'column' AND column_name = subject
WHERE published ORDER BY rank, kind DESC, label, subject, metric;

-- name: fairness
SELECT * FROM student_risk.fairness WHERE published ORDER BY position;

-- name: labels
SELECT * FROM student_risk.column_labels;

-- name: runs
SELECT * FROM student_risk.runs ORDER BY run_id DESC LIMIT 10;

-- name: decisions
SELECT * FROM student_risk.decisions WHERE decision <> 'unchanged' ORDER BY decision_id DESC LIMIT 8;
