-- What the model card reads. Its figures are the disclosed ones, whoever writes it.

-- name: busiest
-- The model that gave the most of the scores in view. After a rollback, that is no longer the champion.
SELECT model_version FROM scorer.model_versions LEFT JOIN (
    SELECT model_version, count(*) AS scored FROM scorer.held_predictions WHERE target = 'main' GROUP BY 1
) AS scores USING (model_version)
WHERE target = 'main' AND artifact IS NOT NULL AND (scored > 0 OR status = 'champion')
ORDER BY scored DESC NULLS LAST, model_version DESC LIMIT 1;

-- name: trained_with
SELECT runs.as_of, versions.config, libraries
FROM scorer.model_versions AS versions JOIN scorer.runs USING (run_id) WHERE model_version = %s;

-- name: in_use
SELECT EXISTS (SELECT FROM scorer.held_predictions WHERE target = %s AND model_version = %s);

-- name: decisions
SELECT decided_at::date, decision, reason FROM scorer.decisions
WHERE model_version = %s AND decision <> 'unchanged' ORDER BY decision_id;

-- name: share_listed
SELECT students_listed::float8 / students_scored FROM scorer.published_run;

-- name: performance
SELECT performance.* FROM scorer.performance LEFT JOIN scorer.terms USING (term_code)
WHERE target = %s AND checkpoint = %s AND NOT exact ORDER BY starts_on DESC;

-- name: fairness
SELECT * FROM scorer.fairness
WHERE run_id = (SELECT run_id FROM scorer.publication) AND target = %s AND NOT exact ORDER BY position;
