-- The group for the web login of single sign-on. It is made a member of each person's role. NOINHERIT keeps
-- their rights from it until it takes one of those roles.

DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = {name}) THEN
        CREATE ROLE {web} NOLOGIN NOINHERIT;
    END IF;
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), {name});
END
$$;

GRANT USAGE ON SCHEMA student_risk TO {web};
GRANT SELECT ON student_risk.people TO {web};
