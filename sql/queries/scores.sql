-- A score is written once, and holds from its first run until a later run closes it.

-- name: held
SELECT student_id, prediction_id, inputs_hash, risk FROM scorer.held_predictions WHERE target = %s;

-- name: last_id
SELECT coalesce(max(prediction_id), 0) FROM scorer.predictions;

-- name: close
UPDATE scorer.predictions SET last_run = %s WHERE prediction_id IN (SELECT unnest(%s::bigint[]));

-- name: close_other_targets
UPDATE scorer.held_predictions SET last_run = %s
WHERE target IN (SELECT target FROM scorer.run_targets WHERE target <> ALL (%s));

-- name: analyse
ANALYZE scorer.predictions (student_id, target, model_version, last_run),
    scorer.contributions (prediction_id), scorer.reasons (prediction_id);

-- name: published_score
SELECT predictions.term_code, checkpoint, model_version, risk, run.as_of, run.config
FROM scorer.predictions, scorer.published_run AS run
WHERE student_id = %s AND last_run IS NULL AND target = 'main';
