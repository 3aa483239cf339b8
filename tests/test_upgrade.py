"""What a college stored with release 0.1.0 opens whole after `scorer migrate`, and the next night runs.

tests/releases/0.1.0/make.py made the databases. Each is read twice, as restored and as migrated, and only
what the release had is compared. So a migration may add tables, columns, views and rows freely.
"""

import hashlib
import json
import lzma
import secrets
import shutil
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import psycopg
import pytest
from psycopg import sql

from tests.commands import Cli
from tests.servers import with_parts
from training.model import Model

CHECKOUT = Path(__file__).parents[1]
RELEASE = CHECKOUT / "tests" / "releases" / "0.1.0"
RELEASED_MIGRATIONS = {
    "0001_tables.py": "b141229bf90be8c3fa633382475fe7f6b7b366523c41b98ec4f79649c7da8d0e",
    "0002_score_keys.py": "ac1b1569df1c09092f94becc3dc1cbfef45a7d719e649f6393a2f69b1956baee",
}
FAMILIES = {"branchnet", "mbdnn", "mbcnn", "attention-lstm", "cnn", "fusion", "multiview"}
# Part of every role's name in the dumps. Roles belong to the whole server, so each restore replaces it.
STORED_PREFIX = "release010"
# Each login, and its group role.
STAFF = {"office": "registrar", "Ana.Reis": "adviser", "tom": "adviser", "analyst": "bi"}

COLUMNS = """
    SELECT nspname, relname, array_agg(attname::text ORDER BY attnum)
    FROM pg_class
    JOIN pg_namespace ON pg_namespace.oid = relnamespace
    JOIN pg_attribute ON attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped
    WHERE relkind = %s AND nspname = ANY(%s) AND relname <> 'alembic_version'
    GROUP BY nspname, relname
"""
RIGHTS = """
    SELECT table_schema, table_name, column_name, grantee, privilege_type
    FROM information_schema.column_privileges WHERE grantee <> current_user AND grantor = current_user
"""
SCORES = "SELECT student_id, model_version, risk FROM student_risk.current_scores"


@dataclass(frozen=True)
class Site:
    """A restored database, with its folder of stored files."""

    stored: Path
    url: str
    prefix: str
    password: str
    cli: Cli

    def login(self, person):
        return f"{person}@{self.prefix}.example"

    def connect(self, person=None):
        """As a key of STAFF, or as the owner."""
        url = with_parts(self.url, None, self.login(person), self.password) if person else self.url
        return psycopg.connect(url, autocommit=True)

    def query(self, statement, parameters=None, person=None):
        with self.connect(person) as connection:
            return connection.execute(statement, parameters).fetchall()

    def columns(self, relkind, *schemas):
        return {(schema, name): names for schema, name, names in self.query(COLUMNS, [relkind, [*schemas]])}

    def rows(self, columns, person=None):
        """Each relation's rows in these columns, as text, or None where the person may not read it."""
        with self.connect(person) as connection:
            return {relation: read_rows(connection, relation, names) for relation, names in columns.items()}


def read_rows(connection, relation, columns):
    texts = sql.SQL(", ").join(sql.SQL("{}::text").format(sql.Identifier(name)) for name in columns)
    try:
        return Counter(
            connection.execute(sql.SQL("SELECT {} FROM {}").format(texts, sql.Identifier(*relation)))
        )
    except psycopg.errors.InsufficientPrivilege:
        return None


@dataclass(frozen=True)
class Contents:
    tables: dict
    # By person, with None for the owner.
    views: dict
    rights: set


@dataclass(frozen=True)
class Upgrade:
    site: Site
    # The released views' columns.
    views: dict
    before: Contents
    after: Contents


@pytest.fixture(scope="module", params=["recorded", "persistence"])
def restored(request, databases, tmp_path_factory):
    """Restored by an owner who is no superuser, after an administrator has made the roles."""
    stored, folder = RELEASE / request.param, tmp_path_factory.mktemp("upgrade")
    shutil.copy(stored / "scorer.toml", folder)
    url = databases.new(migrated=False)
    site = Site(stored, url, f"test_{secrets.token_hex(4)}", secrets.token_hex(), Cli(url, folder))
    groups = {role: sql.Identifier(f"{site.prefix}_{role}") for role in STAFF.values()}
    logins = {person: sql.Identifier(site.login(person)) for person in STAFF}
    with psycopg.connect(databases.admin_url) as admin:
        for group in groups.values():
            admin.execute(sql.SQL("CREATE ROLE {}").format(group))
        for person, login in logins.items():
            create = sql.SQL("CREATE ROLE {} LOGIN PASSWORD {} IN ROLE {}")
            admin.execute(create.format(login, site.password, groups[STAFF[person]]))
    try:
        dump = lzma.decompress((stored / "database.sql.xz").read_bytes())
        with site.connect() as connection:
            connection.execute(dump.replace(STORED_PREFIX.encode(), site.prefix.encode()))
            # An override lapses by the server's clock, so the stored ones are moved to today.
            connection.execute(
                "UPDATE scorer.overrides "
                "SET recorded_at = now(), expires_on = current_date + (expires_on - recorded_at::date)"
            )
        yield site
    finally:
        databases.drop(url)
        with psycopg.connect(databases.admin_url) as admin:
            admin.execute(
                sql.SQL("DROP ROLE {}").format(sql.SQL(", ").join([*logins.values(), *groups.values()]))
            )


@pytest.fixture(scope="module")
def upgrade(restored):
    tables, views = restored.columns("r", "scorer"), restored.columns("v", "student_risk", "reporting")

    def contents():
        readers = {person: restored.rows(views, person) for person in (None, *STAFF)}
        return Contents(restored.rows(tables), readers, set(restored.query(RIGHTS)))

    before = contents()
    restored.cli.ok("migrate")
    return Upgrade(restored, views, before, contents())


@pytest.fixture
def site(upgrade, databases, tmp_path):
    """A copy of the migrated database, for a test that writes."""
    original = upgrade.site
    shutil.copy(original.stored / "scorer.toml", tmp_path)
    url = databases.new(copy_of=original.url)
    yield Site(original.stored, url, original.prefix, original.password, Cli(url, tmp_path))
    databases.drop(url)


@pytest.mark.parametrize("name", RELEASED_MIGRATIONS)
def test_a_released_migration_never_changes(name):
    content = (CHECKOUT / "migrations" / "versions" / name).read_bytes()
    assert hashlib.sha256(content).hexdigest() == RELEASED_MIGRATIONS[name]


def test_every_stored_row_is_kept(upgrade):
    for table, rows in upgrade.before.tables.items():
        lost = (rows - upgrade.after.tables[table]).total()
        assert not lost, f"{lost} rows of {'.'.join(table)} are lost or altered"
    filled = {name for (_, name), rows in upgrade.before.tables.items() if rows}
    assert filled >= {"predictions", "outreach", "overrides", "erasures", "accepted_changes", "analyses"}


@pytest.mark.parametrize("person", [None, *STAFF])
def test_each_reader_sees_the_same_students(upgrade, person):
    """A view of groups or runs keeps its columns and its readers, while its figures may change."""
    before, after = upgrade.before.views[person], upgrade.after.views[person]
    for view, columns in upgrade.views.items():
        assert (after[view] is None) == (before[view] is None), f"The right to read {view} changed"
        if view == ("student_risk", "students") and after[view]:
            # The release named no departure for a student who left in an earlier term and is not back.
            place = columns.index("departure")
            unnamed = {(*row[:place], None, *row[place + 1 :]) for row in after[view] - before[view]}
            assert set(before[view] - after[view]) == unnamed
        elif "student_id" in columns:
            assert after[view] == before[view], f"The rows of {view} changed"
    assert bool(after["student_risk", "at_risk_list"]) == (person != "analyst")
    assert bool(after["reporting", "waiting"]) == (person in (None, "office"))


def test_grants_are_kept_and_none_reaches_a_table(upgrade):
    released = {(*view, column) for view, columns in upgrade.views.items() for column in columns}
    assert {right for right in upgrade.after.rights if right[:3] in released} == upgrade.before.rights
    assert {privilege for *_, privilege in upgrade.before.rights} == {"SELECT", "INSERT"}
    assert not [right for right in upgrade.after.rights if right[0] == "scorer"]


def test_every_stored_model_predicts_what_it_did(upgrade):
    expected = json.loads(lzma.decompress((upgrade.site.stored / "predictions.json.xz").read_bytes()))
    stored = upgrade.site.query("SELECT model_version::text, family, artifact FROM scorer.model_versions")
    assert {version for version, *_ in stored} == set(expected)
    assert {family for _, family, _ in stored} == FAMILIES
    for version, family, artifact in stored:
        model, then = Model.from_bytes(artifact), expected[version]
        rows = pd.DataFrame(then["rows"])
        np.testing.assert_allclose(model.predict(rows), then["probabilities"], 0, 1e-6, err_msg=family)
        # Log-odds in single precision have less to spare than probabilities.
        contributions = model.explain(rows, []).contributions
        np.testing.assert_allclose(contributions, then["contributions"], 0, 1e-5, err_msg=family)


def test_the_erased_student_stays_out(site):
    erased = site.stored / "erased.csv"
    student_id = pd.read_csv(erased, dtype=str).iloc[0, 0]
    assert "erased" in site.cli.ok("load", "students", erased)
    assert not site.query("SELECT FROM student_risk.students WHERE student_id = %s", [student_id])


def test_an_adviser_can_still_log_a_contact(site):
    logged = site.query(
        "INSERT INTO student_risk.outreach (student_id, channel) "
        "SELECT student_id, 'phone' FROM student_risk.at_risk_list LIMIT 1 RETURNING author",
        person="tom",
    )
    assert logged == [(site.login("tom"),)]


def test_the_next_night_runs_with_the_stored_config_and_champion(site):
    [(last_run, day, term_code)] = site.query(
        "SELECT run_id, as_of, term_code FROM scorer.runs ORDER BY run_id DESC LIMIT 1"
    )
    [(pinned,)] = site.query("SELECT model_version FROM scorer.model_versions WHERE pinned")
    before = {student: (version, risk) for student, version, risk in site.query(SCORES)}

    # It needs no --accept-change, although the column whose loss was accepted is still empty.
    site.cli.ok("run", *(["--as-of", day + timedelta(1)] if term_code else []))

    assert site.query("SELECT DISTINCT run_id FROM student_risk.current_scores") == [(last_run + 1,)]
    retirements = "SELECT reason FROM scorer.decisions WHERE decision = 'retired' AND run_id > %s"
    assert site.query(retirements, [last_run]) == []
    after = {student: (version, risk) for student, version, risk in site.query(SCORES)}
    assert after.keys() == before.keys()
    by_pinned = [student for student, (version, _) in before.items() if version == pinned]
    assert by_pinned
    for student in by_pinned:
        assert after[student] == (pinned, pytest.approx(before[student][1], abs=1e-6))
    standing = """
        SELECT kind, at_risk_list.student_id IS NOT NULL
        FROM student_risk.overrides LEFT JOIN student_risk.at_risk_list USING (student_id)
        WHERE standing
    """
    assert set(site.query(standing)) == {("add", True), ("snooze", False)}
