-- The three group roles and all that they may do. It can be run again. Nothing is granted on a table.

DO $$
DECLARE
    role text;
BEGIN
    FOREACH role IN ARRAY ARRAY[{names}] LOOP
        IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = role) THEN
            EXECUTE format('CREATE ROLE %I NOLOGIN', role);
        END IF;
        EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), role);
    END LOOP;
END
$$;

REVOKE ALL ON SCHEMA scorer, student_risk FROM PUBLIC, {registrar}, {adviser}, {bi};
REVOKE ALL ON ALL TABLES IN SCHEMA scorer FROM PUBLIC, {registrar}, {adviser}, {bi};
REVOKE ALL ON
    {every_view}
FROM PUBLIC, {registrar}, {adviser}, {bi};

GRANT USAGE ON SCHEMA student_risk TO {registrar}, {adviser}, {bi};

-- What every role may read holds no id and no one student's values. What staff may read shows the login's own
-- caseload, or every student to whoever may read student_risk.caseloads.
{grants};
