-- The group roles that `scorer grants` has set up for this database, under any prefix.
CREATE OR REPLACE VIEW scorer.group_roles AS
SELECT DISTINCT pg_roles.oid, rolname::text AS name, parts[1] AS prefix, parts[2] AS role
FROM pg_namespace, aclexplode(nspacl)
JOIN pg_roles ON pg_roles.oid = grantee,
regexp_match(rolname, '^(.+)_(registrar|adviser|bi|web)$') AS parts
WHERE nspname = 'student_risk' AND NOT rolcanlogin AND parts IS NOT NULL;

-- Everybody who has a role, directly or through a DBA's group, with the widest if they have several.
-- From Postgres 16 on, whoever creates a role is its member without its rights, and so is not counted.
CREATE OR REPLACE VIEW scorer.role_holders AS
SELECT DISTINCT ON (person.rolname)
    person.rolname::text COLLATE "default" AS login,
    groups.role,
    person.rolcanlogin AND coalesce(person.rolvaliduntil > now(), true) AS enabled,
    -- Single sign-on must not lead to an administrator's rights.
    person.rolcreaterole OR person.rolreplication OR pg_has_role(person.oid, nspowner, 'MEMBER') AS privileged
FROM scorer.group_roles AS groups
JOIN pg_roles AS person ON pg_has_role(person.oid, groups.oid, 'USAGE')
JOIN pg_namespace ON nspname = 'student_risk'
WHERE groups.role <> 'web' AND person.oid <> groups.oid AND NOT person.rolsuper
ORDER BY person.rolname, array_position('{registrar,adviser,bi}', groups.role::text COLLATE "default");

CREATE OR REPLACE VIEW student_risk.people WITH (security_barrier) AS
SELECT login, email FROM scorer.role_holders LEFT JOIN scorer.people USING (login)
WHERE enabled AND NOT privileged;

CALL scorer.describe('student_risk.people', 'Who has a role. Only the web login of single sign-on reads it.', '{
    "login": "The person''s database login.",
    "email": "Their mail address, where one has been given."
}');
