-- Model versions, and the decisions that move them.

-- name: read
SELECT {columns} FROM (
    SELECT *, artifact IS NOT NULL AS stored, config -> 'model' ->> 'family' AS chosen_family
    FROM scorer.model_versions
) AS versions
WHERE checkpoint = coalesce(%s, checkpoint) AND target = coalesce(%s, target)
ORDER BY model_version DESC;

-- name: artifact
SELECT artifact FROM scorer.model_versions WHERE model_version = %s AND artifact IS NOT NULL;

-- name: store
INSERT INTO scorer.model_versions ({columns}) VALUES ({values}) RETURNING model_version;

-- name: retire
UPDATE scorer.model_versions SET status = 'retired', pinned = false
WHERE target = %s AND checkpoint = %s AND status = 'champion';

-- name: crown
UPDATE scorer.model_versions SET status = 'champion', promoted_at = clock_timestamp() WHERE model_version = %s;

-- name: pin
UPDATE scorer.model_versions SET pinned = %s WHERE model_version = %s;

-- name: checkpoints_in_use
SELECT DISTINCT checkpoint FROM scorer.held_predictions WHERE target = %s;

-- name: decide
INSERT INTO scorer.decisions (run_id, checkpoint, model_version, decision, reason, figures)
SELECT %s, checkpoint, model_version, %s, %s, %s FROM scorer.model_versions WHERE model_version = %s;

-- name: decisions
SELECT decided_at, coalesce('run ' || run_id, decided_by), decision, reason, figures
FROM scorer.decisions WHERE model_version = %s AND decision <> 'unchanged' ORDER BY decision_id;
