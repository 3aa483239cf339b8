-- The planner prices the views' many small look-ups high, and the JIT compiler then spends seconds on a query
-- that would take milliseconds. A choice that the owner has made stands.
DO $$
BEGIN
    IF EXISTS (
        SELECT FROM pg_database
        WHERE datname = current_database() AND pg_has_role(datdba, 'USAGE') AND NOT EXISTS (
            SELECT FROM pg_db_role_setting, unnest(setconfig) AS setting
            WHERE setdatabase = pg_database.oid AND setrole = 0 AND starts_with(setting, 'jit=')
        )
    ) THEN
        EXECUTE format('ALTER DATABASE %I SET jit = off', current_database());
    END IF;
END
$$;
