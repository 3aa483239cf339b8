-- How a run changes the list. Each unbroken stay on it is one row of `listings`.

-- name: snoozed
SELECT student_id FROM scorer.standing_snoozes;

-- name: listed
SELECT student_id FROM scorer.listings
WHERE last_run IS NULL AND (SELECT question FROM scorer.publication) = %s;

-- name: advisers
SELECT student_id, adviser FROM scorer.advisers;

-- name: clear_unscored
DELETE FROM scorer.unscored;

-- name: clear_actions
DELETE FROM scorer.actions;

-- name: add_actions
INSERT INTO scorer.actions (feature, action) SELECT * FROM unnest(%s::text[], %s::text[]);

-- name: add_band
INSERT INTO scorer.bands (run_id, position, band, lowest_risk) VALUES (%s, %s, %s, %s);

-- name: stage
CREATE TEMPORARY TABLE tonight (student_id text, rank int, group_rank int, since date) ON COMMIT DROP;

-- name: take_off
UPDATE scorer.listings AS listing
SET last_run = %(previous_run)s, left_because = coalesce(
    (
        SELECT kind FROM scorer.leaving_outcomes WHERE run_id = %(run)s AND student_id = listing.student_id
        ORDER BY precedence LIMIT 1
    ),
    (SELECT 'below_cut' FROM scorer.held_predictions WHERE student_id = listing.student_id AND target = 'main'),
    (SELECT 'unscored' FROM scorer.unscored WHERE student_id = listing.student_id),
    'not_enrolled'
)
WHERE last_run IS NULL AND NOT EXISTS (SELECT FROM tonight WHERE student_id = listing.student_id);

-- name: carry_on
-- A stay goes on from an addition by staff, and from one that release 0.1.0 closed for a snooze.
UPDATE tonight SET since = earlier.since
FROM (
    SELECT student_id, min(since) AS since FROM (
        SELECT student_id, since FROM scorer.additions
        UNION ALL
        SELECT student_id, since FROM scorer.stays
        WHERE left_because = 'snoozed' AND student_id IN (SELECT student_id FROM scorer.standing_overrides)
            AND last_run = (SELECT max(last_run) FROM scorer.listings WHERE student_id = stays.student_id)
    ) AS stays GROUP BY student_id
) AS earlier
WHERE tonight.student_id = earlier.student_id;

-- name: put_on
MERGE INTO scorer.listings AS listing USING tonight
ON listing.student_id = tonight.student_id AND listing.last_run IS NULL
WHEN MATCHED AND (listing.rank, listing.group_rank) <> (tonight.rank, tonight.group_rank)
    THEN UPDATE SET rank = tonight.rank, group_rank = tonight.group_rank
WHEN NOT MATCHED THEN INSERT (student_id, rank, group_rank, first_run, since)
    VALUES (tonight.student_id, tonight.rank, tonight.group_rank, %(run)s, tonight.since);
