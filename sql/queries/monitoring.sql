-- How published scores did, once their labels matured.

-- name: terms
-- The terms that were scored, and whether each has its figures.
SELECT DISTINCT term_code, term_code IN (SELECT term_code FROM scorer.performance WHERE target = %s AND NOT exact)
FROM scorer.runs WHERE status = 'succeeded';

-- name: forget_performance
DELETE FROM scorer.performance WHERE target = %s AND term_code IS NOT DISTINCT FROM %s;

-- name: first_scores
-- A student's first score of the term and checkpoint is judged: later ones leave out whoever had withdrawn by
-- then. During the term it is the first from `early_day` on, by when the term's own records have a say.
-- A score that answered another question says nothing about these labels.
WITH term_runs AS (
    SELECT run_id, as_of FROM scorer.runs JOIN scorer.run_targets USING (run_id)
    WHERE target = %(target)s AND question = %(question)s
        AND (target <> 'main' OR term_code IS NOT DISTINCT FROM %(term_code)s)
), early AS (
    SELECT coalesce(min(run_id), 0) AS run_id FROM term_runs
    WHERE as_of >= %(early_day)s::date AND as_of < %(results_on)s::date
), firsts AS (
    SELECT DISTINCT ON (checkpoint, student_id) checkpoint, student_id, risk, judged_run
    FROM scorer.predictions JOIN scorer.students USING (student_id), LATERAL (
        SELECT greatest(first_run, CASE WHEN checkpoint = 'in_term' THEN (SELECT run_id FROM early) END) AS judged_run
    ) AS night
    WHERE last_run >= judged_run AND term_code IS NOT DISTINCT FROM %(term_code)s AND target = %(target)s
        AND first_run IN (SELECT run_id FROM term_runs) AND (%(term_code)s::text IS NOT NULL OR outcome IS NOT NULL)
    ORDER BY checkpoint, student_id, first_run
)
SELECT checkpoint, firsts.student_id, risk, listings.student_id IS NOT NULL, listings.student_id IS NOT NULL AND EXISTS (
    SELECT FROM scorer.contacts, scorer.runs
    WHERE contacts.student_id = firsts.student_id AND reached AND runs.run_id = listings.first_run
        AND contacted_on >= as_of AND contacted_on < coalesce(%(labelled_on)s::date, 'infinity')
)
FROM firsts LEFT JOIN scorer.listings ON listings.student_id = firsts.student_id AND %(target)s = 'main'
    AND judged_run BETWEEN listings.first_run AND coalesce(listings.last_run, judged_run);
