-- name: caller
-- A pooler goes on serving a login that has been disabled, and may connect everybody as one user.
SELECT current_user, rolcanlogin AND coalesce(rolvaliduntil > now(), true)
FROM pg_roles WHERE rolname = current_user;

-- name: has_role
SELECT has_schema_privilege('student_risk', 'USAGE');

-- name: identities
-- The logins that a verified name may stand for, with those that match letter for letter first.
SELECT login, %(name)s IN (login, coalesce(email, login)) AS exact
FROM student_risk.identities
WHERE lower(%(name)s) IN (lower(login), lower(email))
ORDER BY exact DESC;
