-- Makes the login scorer and its database. Run it once with psql, as an administrator who has CREATEROLE and
-- CREATEDB, with the new login's password in SCORER_OWNER_PASSWORD.
\set ON_ERROR_STOP on
\set password ''
\getenv password SCORER_OWNER_PASSWORD

-- CREATE DATABASE cannot be part of a transaction, so all that could stop it is checked first.
SELECT :'password' <> '' AS has_password \gset
\if :has_password
\else
    DO $$ BEGIN RAISE 'Set SCORER_OWNER_PASSWORD to the password that the login scorer is to have.'; END $$;
\endif
DO $$
BEGIN
    IF NOT (SELECT rolsuper OR rolcreaterole AND rolcreatedb FROM pg_roles WHERE rolname = current_user) THEN
        RAISE '% needs both CREATEROLE and CREATEDB. Nothing was changed.', current_user;
    ELSIF EXISTS (SELECT FROM pg_database WHERE datname = 'scorer') THEN
        RAISE 'The database scorer exists already. Nothing was changed.';
    END IF;
END
$$;

-- CREATEROLE is only for `scorer grants` and `scorer users`.
CREATE ROLE scorer LOGIN CREATEROLE PASSWORD :'password';
-- An administrator who is no superuser may give a database only to a role that they can take.
GRANT scorer TO CURRENT_USER;
CREATE DATABASE scorer OWNER scorer ENCODING 'UTF8' TEMPLATE template0;
REVOKE scorer FROM CURRENT_USER;
