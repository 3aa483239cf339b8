-- Works out what stays the same until the next run, and would take too long for a page.
-- A run calls it as it publishes, and so does a merge of ids.
-- In plain SQL, every statement would be planned before the first had run, and so for tables that were still empty.
CREATE PROCEDURE scorer.note_publication() LANGUAGE plpgsql AS $$
BEGIN
    -- The run has just rewritten these, and pages will be planned before autovacuum comes to them.
    ANALYZE scorer.listings, scorer.unscored;
    UPDATE scorer.runs SET most_registered = true
    WHERE run_id = (SELECT run_id FROM scorer.publication) AND (SELECT most_registered FROM scorer.registration);

    UPDATE scorer.listings SET risen = found.risen, has_outcome = found.has_outcome
    FROM (
        SELECT
            listing_id,
            CASE WHEN last_run IS NOT NULL THEN false
                ELSE EXISTS (SELECT FROM scorer.risen_scores WHERE student_id = listings.student_id OFFSET 0)
            END AS risen,
            EXISTS (SELECT FROM scorer.outcomes WHERE student_id = listings.student_id)
                OR EXISTS (SELECT FROM scorer.students WHERE student_id = listings.student_id AND outcome IS NOT NULL)
                AS has_outcome
        FROM scorer.listings OFFSET 0
    ) AS found
    WHERE listings.listing_id = found.listing_id
        AND (listings.risen, listings.has_outcome) <> (found.risen, found.has_outcome);

    -- Where terms overlap, a student who has a score needs no new enrolment.
    DELETE FROM scorer.absentees;
    INSERT INTO scorer.absentees (student_id, term_code)
    SELECT student_id, term_code FROM (
        SELECT student_id, term_code FROM scorer.enrolments
        WHERE term_code = (SELECT last_term FROM scorer.published_terms) AND NOT EXISTS (
            SELECT FROM scorer.held_predictions WHERE student_id = enrolments.student_id AND target = 'main'
        )
        OFFSET 0
    ) AS missing
    WHERE NOT EXISTS (SELECT FROM scorer.published_departures WHERE student_id = missing.student_id OFFSET 0);
    ANALYZE scorer.absentees;
    DELETE FROM scorer.absentees AS absent
    WHERE NOT EXISTS (SELECT FROM scorer.still_absent WHERE student_id = absent.student_id OFFSET 0);
    UPDATE scorer.absentees AS absent SET last_risk = (
        SELECT risk FROM scorer.all_score_history
        WHERE (student_id, term_code) = (absent.student_id, absent.term_code) AND comparable
        ORDER BY first_run DESC LIMIT 1
    );
END
$$;

-- For the run that was published before an upgrade. A restored table, or a new column, has no statistics yet.
DO $$
BEGIN
    IF EXISTS (SELECT FROM scorer.published_run) THEN
        ANALYZE scorer.predictions (student_id, target, last_run), scorer.enrolments (student_id, term_code);
        CALL scorer.note_publication();
    END IF;
END
$$;
