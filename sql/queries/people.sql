-- name: caller
-- A pooler goes on serving a login that has been disabled, and may connect everybody as one user.
SELECT
    current_user,
    rolcanlogin AND coalesce(rolvaliduntil > now(), true),
    has_schema_privilege('student_risk', 'USAGE')
FROM pg_roles WHERE rolname = current_user;

-- name: unlimited
-- Under a limit, a connection that is kept could take the place that the login's next request needs.
SELECT rolconnlimit < 0 FROM pg_roles WHERE rolname = session_user;

-- name: named
-- The people whom a verified name may stand for, whatever its letter case.
SELECT login, email FROM student_risk.people WHERE lower(%(name)s) IN (lower(login), lower(email));

-- name: rights
-- What a login can really read, by whatever route.
SELECT
    has_table_privilege(%(login)s, 'student_risk.caseloads', 'SELECT'),
    has_table_privilege(%(login)s, 'student_risk.at_risk_list', 'SELECT'),
    has_schema_privilege(%(login)s, 'student_risk', 'USAGE');

-- name: groups
SELECT name, prefix, role FROM scorer.group_roles ORDER BY name;

-- name: memberships
SELECT DISTINCT groups.name FROM scorer.group_roles AS groups
JOIN pg_auth_members ON roleid = groups.oid
WHERE pg_get_userbyid(member) = %(login)s AND groups.role <> 'web' AND pg_has_role(member, roleid, 'USAGE');

-- name: is_web_login
SELECT FROM scorer.group_roles AS groups JOIN pg_auth_members ON roleid = groups.oid
WHERE pg_get_userbyid(member) = %(login)s AND groups.role = 'web' AND NOT admin_option;

-- name: remember
-- An author had a role once, even if it was given and taken by hand.
INSERT INTO scorer.people (login)
SELECT login FROM scorer.role_holders WHERE enabled
UNION SELECT author FROM scorer.outreach WHERE author IN (SELECT adviser FROM scorer.advisers)
ON CONFLICT DO NOTHING;

-- name: everybody
-- Those who have or had a role, and loaded advisers who never had one.
SELECT
    login,
    role,
    CASE
        WHEN enabled THEN 'active'
        WHEN role IS NOT NULL OR NOT rolcanlogin AND people.login IS NULL THEN 'disabled'
        WHEN people.login IS NOT NULL THEN 'removed'
        ELSE 'not added'
    END,
    email,
    coalesce(students, 0)
FROM scorer.role_holders
FULL JOIN scorer.people USING (login)
FULL JOIN (
    SELECT adviser COLLATE "default" AS login, count(*) AS students FROM scorer.advisers GROUP BY 1
) AS caseloads USING (login)
LEFT JOIN pg_roles ON rolname::text COLLATE "default" = login
ORDER BY lower(login), login;

-- name: set_email
INSERT INTO scorer.people (login, email) VALUES (%(login)s, %(email)s)
ON CONFLICT (login) DO UPDATE SET email = excluded.email;

-- name: has_no_other_use
-- It is in no role, and owns or has been granted nothing, in any database.
SELECT FROM pg_roles
WHERE rolname = %(login)s AND NOT (rolsuper OR rolcreaterole OR rolcreatedb OR rolreplication)
    AND NOT EXISTS (SELECT FROM pg_auth_members WHERE member = pg_roles.oid)
    AND NOT EXISTS (SELECT FROM pg_shdepend WHERE refobjid = pg_roles.oid);

-- name: out_of_step
-- The roles that single sign-on should be able to take and cannot, and those that it can and should not.
WITH wanted AS (SELECT login FROM scorer.role_holders WHERE enabled AND NOT privileged),
present AS (
    SELECT DISTINCT pg_get_userbyid(roleid)::text COLLATE "default" AS login
    FROM pg_auth_members WHERE pg_get_userbyid(member) = %(group)s
)
SELECT login, wanted.login IS NOT NULL FROM wanted FULL JOIN present USING (login)
WHERE present.login IS NULL OR login NOT IN (SELECT login FROM scorer.role_holders WHERE NOT privileged)
ORDER BY login;
