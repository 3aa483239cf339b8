-- Who may see whom. A view reads with its owner's rights, so each view of students is a security barrier
-- that goes through scorer.reader.

CREATE OR REPLACE VIEW student_risk.caseloads WITH (security_barrier) AS
SELECT student_id, adviser FROM scorer.advisers;

CALL scorer.describe(
    'student_risk.caseloads',
    'Each student''s adviser. Whoever may read this view sees every student in the other views.'
);

CREATE OR REPLACE VIEW scorer.reader AS
SELECT
    has_table_privilege('student_risk.caseloads'::regclass, 'SELECT') AS sees_everyone,
    ARRAY[current_user::text, session_user::text] AS logins;

CREATE OR REPLACE VIEW scorer.readable_students AS
SELECT student_id, name
FROM scorer.students
WHERE (SELECT sees_everyone FROM scorer.reader)
    OR student_id IN (SELECT student_id FROM scorer.advisers, scorer.reader WHERE adviser = ANY (logins));

-- Without those who left after the published run. OFFSET 0 makes it a look-up for each student, where the
-- planner would read every outcome to show one.
CREATE OR REPLACE VIEW scorer.remaining_students AS
SELECT student_id, name
FROM scorer.readable_students AS students
WHERE NOT EXISTS (
    SELECT FROM scorer.published_departures WHERE student_id = students.student_id AND after_run OFFSET 0
);
