-- Who may see whom. A view reads with its owner's rights, so each view of students is a security barrier
-- that goes through the views in this file.
--
-- In later files, OFFSET 0 makes a subquery a look-up for each student. The planner would otherwise
-- read a whole table to show a few rows.

CREATE OR REPLACE VIEW scorer.standing_overrides AS
SELECT * FROM scorer.overrides
WHERE expires_on > current_date AND NOT EXISTS (
    SELECT FROM scorer.overrides AS later
    WHERE later.student_id = overrides.student_id AND later.override_id > overrides.override_id
);

-- Readers: registrars
CREATE OR REPLACE VIEW student_risk.caseloads WITH (security_barrier) AS
SELECT student_id, adviser FROM scorer.advisers;

CALL scorer.describe(
    'student_risk.caseloads',
    'Each student''s adviser. Whoever may read this view sees every student in the other views.'
);

CREATE OR REPLACE VIEW scorer.reader AS
SELECT has_table_privilege('student_risk.caseloads'::regclass, 'SELECT') AS sees_everyone;

-- Empty for one who sees everyone, so that no student appears twice below.
CREATE OR REPLACE VIEW scorer.own_caseload AS
SELECT student_id
FROM scorer.advisers
WHERE adviser IN (current_user::text, session_user::text) AND NOT (SELECT sees_everyone FROM scorer.reader);

CREATE OR REPLACE VIEW scorer.readable_students AS
SELECT * FROM scorer.students WHERE (SELECT sees_everyone FROM scorer.reader)
UNION ALL
SELECT students.* FROM scorer.students JOIN scorer.own_caseload USING (student_id);

CREATE OR REPLACE VIEW scorer.readable_predictions AS
SELECT * FROM scorer.predictions WHERE (SELECT sees_everyone FROM scorer.reader)
UNION ALL
SELECT predictions.* FROM scorer.predictions JOIN scorer.own_caseload USING (student_id);

CREATE OR REPLACE VIEW scorer.readable_listings AS
SELECT * FROM scorer.listings WHERE (SELECT sees_everyone FROM scorer.reader)
UNION ALL
SELECT listings.* FROM scorer.listings JOIN scorer.own_caseload USING (student_id);

CREATE OR REPLACE VIEW scorer.readable_unscored AS
SELECT * FROM scorer.unscored WHERE (SELECT sees_everyone FROM scorer.reader)
UNION ALL
SELECT unscored.* FROM scorer.unscored JOIN scorer.own_caseload USING (student_id);
