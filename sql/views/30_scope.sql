-- Who may see whom.
--
-- Hiding other students' rows is not enough. Postgres runs a reader's simple conditions inside a view, even a
-- security barrier, and EXPLAIN then tells how many rows they met, or how many its statistics expect. So each view
-- of students is written for all students, and `keep_to_caseload` then rewrites it.
--
-- Here and in later files, OFFSET 0 keeps the planner from merging a subquery with the query around it.

-- Readers: everybody
CREATE OR REPLACE VIEW student_risk.college WITH (security_barrier) AS
SELECT (now() AT TIME ZONE zone)::date AS today, zone AS time_zone
FROM scorer.publication, coalesce(time_zone, current_setting('TimeZone')) AS zone;

CALL scorer.describe('student_risk.college', 'The college''s day, by which contacts are dated and overrides expire.', '{
    "today": "The date in that time zone.",
    "time_zone": "worker.time_zone in the published run."
}');

-- Readers: registrars
CREATE OR REPLACE VIEW student_risk.caseloads WITH (security_barrier) AS
SELECT student_id, adviser FROM scorer.advisers;

CALL scorer.describe(
    'student_risk.caseloads',
    'Each student''s adviser. Whoever may read this view sees every student in the other views.'
);

-- Quicker to search than `students`. In order of id, a common name's first matches come early.
-- Readers: registrars
CREATE OR REPLACE VIEW student_risk.names WITH (security_barrier) AS
SELECT student_id, plain_name FROM scorer.students ORDER BY student_id;

CALL scorer.describe('student_risk.names', 'Every student''s name, in the form that searches use.');

-- `person` is who signs what the reader writes, as in scorer/store/schema/advising.py.
CREATE OR REPLACE VIEW scorer.reader AS
SELECT
    has_table_privilege('student_risk.caseloads'::regclass, 'SELECT') AS sees_everyone,
    CASE WHEN pg_has_role(session_user, current_user, 'USAGE') THEN session_user ELSE current_user END::text
        COLLATE "default" AS person;

-- Declared immutable so that the planner calls it, and leaves out of the plan the half of a view that is not for
-- this reader. A prepared plan can outlive a change of role, so this only ever chooses a plan. Both plans check
-- the reader's rights again as they run.
CREATE FUNCTION scorer.planning_for_everyone() RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN has_table_privilege('student_risk.caseloads'::regclass, 'SELECT');

-- The students whom the reader may see. No condition of the reader's gets inside.
CREATE OR REPLACE VIEW scorer.own_caseload WITH (security_barrier) AS
SELECT student_id FROM scorer.advisers
WHERE adviser IN (current_user::text, session_user::text) AND NOT (SELECT sees_everyone FROM scorer.reader)
UNION ALL
-- Only a plan that was made for an adviser needs this. The array keeps its size out of the planner's estimates.
SELECT unnest(ARRAY(SELECT student_id FROM scorer.students)) WHERE (SELECT sees_everyone FROM scorer.reader)
OFFSET 0;

-- Moves the query of student_risk.NAME to scorer.all_NAME, and leaves a view of the reader's own students.
-- For an adviser it looks up each of their students in turn, and applies their conditions only to what it finds.
-- The query needs a student_id that a condition can reach, or each look-up will read all of it.
CREATE PROCEDURE scorer.keep_to_caseload(name text, ordering text DEFAULT NULL)
LANGUAGE plpgsql AS $$
DECLARE
    view regclass := format('student_risk.%I', name);
    columns text := (
        SELECT string_agg(CASE attname WHEN 'student_id' THEN 'own.' ELSE 'found.' END || quote_ident(attname), ', '
            ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = view
    );
BEGIN
    -- The planner does not look through a barrier for statistics.
    EXECUTE format('CREATE OR REPLACE VIEW scorer.%I WITH (security_barrier) AS %s', 'all_' || name, pg_get_viewdef(view));
    EXECUTE format($view$
        CREATE OR REPLACE VIEW %1$s WITH (security_barrier) AS
        SELECT * FROM (
            (
                SELECT * FROM scorer.%2$I
                WHERE scorer.planning_for_everyone()
                    AND ((SELECT sees_everyone FROM scorer.reader) OR student_id IN (SELECT * FROM scorer.own_caseload))
                %4$s
            )
            UNION ALL
            SELECT %3$s
            FROM scorer.own_caseload AS own,
                LATERAL (SELECT * FROM scorer.%2$I WHERE student_id = own.student_id OFFSET 0) AS found
            WHERE NOT scorer.planning_for_everyone()
        ) AS readable %4$s
    $view$, view, 'all_' || name, columns, 'ORDER BY ' || ordering);
END
$$;

-- Exact figures share their tables with rounded ones, so a reader's conditions must not reach those tables either.
-- `runs` has the same rows for everybody, and each page picks one of them.
CREATE PROCEDURE scorer.fence_exact_figures() LANGUAGE plpgsql AS $$
DECLARE
    view regclass;
BEGIN
    FOR view IN
        SELECT oid FROM pg_class
        WHERE relnamespace = 'student_risk'::regnamespace AND relkind = 'v' AND pg_get_viewdef(oid) LIKE '%sees_everyone%'
            AND to_regclass(format('scorer.%I', 'all_' || relname)) IS NULL AND relname <> 'runs'
    LOOP
        EXECUTE format(
            'CREATE OR REPLACE VIEW %s WITH (security_barrier) AS SELECT * FROM (%s) AS shown OFFSET 0',
            view, rtrim(pg_get_viewdef(view), ';')
        );
    END LOOP;
END
$$;
