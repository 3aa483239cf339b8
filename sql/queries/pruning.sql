-- What a run deletes once it is old.

-- name: oldest_kept_run
SELECT min(run_id) FROM (
    SELECT run_id FROM scorer.runs WHERE started_at > now() - make_interval(days => %s)
    UNION ALL
    (SELECT run_id FROM scorer.runs WHERE status = 'succeeded' ORDER BY run_id DESC LIMIT %s)
) AS kept;

-- name: detail
DELETE FROM {} WHERE run_id < %s;

-- name: decisions
DELETE FROM scorer.decisions WHERE decision = 'unchanged' AND run_id < %s;

-- name: reasons
DELETE FROM scorer.reasons USING scorer.predictions
WHERE reasons.prediction_id = predictions.prediction_id AND predictions.last_run < %s;

-- name: weights
-- A model's row stays, since its scores refer to it. Only its weights go.
UPDATE scorer.model_versions SET artifact = NULL
WHERE model_version IN (
    SELECT model_version FROM (
        SELECT model_version, status, run_id, row_number() OVER (
            PARTITION BY target, checkpoint, status ORDER BY promoted_at DESC NULLS LAST, model_version DESC
        ) AS recency
        FROM scorer.model_versions WHERE artifact IS NOT NULL
    ) AS stored
    WHERE run_id < %s AND (status = 'rejected' OR status = 'retired' AND recency > %s)
);

-- name: daily_scores
-- Takes the weeks that have grown old since the published run, so most nights read nothing. The score that is
-- kept holds for the runs of those that go.
WITH aged AS MATERIALIZED (
    SELECT run_id AS first_run, date_trunc('week', as_of) AS week FROM scorer.runs
    WHERE as_of < (SELECT date_trunc('week', as_of - %(days)s)::date FROM scorer.runs ORDER BY run_id DESC LIMIT 1)
        AND as_of >= (SELECT date_trunc('week', as_of - %(days)s)::date FROM scorer.published_run)
), daily AS (
    SELECT prediction_id, min(prediction_id) OVER (PARTITION BY student_id, term_code, model_version, week, stays) AS kept
    FROM scorer.predictions JOIN aged USING (first_run), LATERAL (
        -- The score that put a student on the list stays, since outreach is judged against it.
        SELECT count(*) AS stays FROM scorer.listings
        WHERE student_id = predictions.student_id AND first_run <= predictions.first_run
    ) AS listed
    WHERE checkpoint = 'in_term' AND last_run IS NOT NULL AND EXISTS (SELECT FROM aged)
), thinned AS (
    DELETE FROM scorer.predictions USING daily
    WHERE predictions.prediction_id = daily.prediction_id AND daily.prediction_id <> kept
    RETURNING kept, last_run
)
UPDATE scorer.predictions SET last_run = spans.last_run
FROM (SELECT kept, max(last_run) AS last_run FROM thinned GROUP BY kept) AS spans
WHERE prediction_id = kept;
