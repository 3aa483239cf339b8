"""The pages behind a TLS proxy and PgBouncer, and through an outage, and the script that makes the owner."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pytest
from playwright.sync_api import expect
from werkzeug.middleware.http_proxy import ProxyMiddleware

from scorer.store.binaries import server_programs
from scorer.store.cluster import SUPERUSER
from scorer.store.connection import connect
from scorer.store.migrate import migrate
from scorer.web.app import create_app
from tests.browsing import Visitor, listening, serving, sign_in
from tests.commands import Cli
from tests.invented import invent_history
from tests.recovery import held_before_writing
from tests.servers import free_port, with_parts

STUDENT = "/student?id=0000001"
CONTACT = {"action": "contact", "channel": "phone", "outcome": "reached", "note": "Met on Friday"}
CREATE_OWNER = Path(__file__).parents[1] / "deploy" / "create-owner.sql"


def log_contact(visitor):
    return visitor.post(STUDENT, contacted_on=date.today(), **CONTACT)


def test_an_adviser_works_through_a_tls_proxy_under_a_path(chromium, campus, tls):
    ana, port = campus.add("ana", "adviser"), free_port()
    proxy = ProxyMiddleware(None, {"/risk/": {"target": f"http://127.0.0.1:{port}"}})
    with (
        listening(proxy, tls=tls) as origin,
        serving(campus.url, "--port", port, "--public-url", f"{origin}/risk"),
        chromium.new_context(ignore_https_errors=True) as context,
    ):
        page, responses = context.new_page(), []
        page.on("response", lambda response: responses.append(response))
        page.goto(f"{origin}/risk{STUDENT}")
        sign_in(page, *ana)
        page.get_by_label("Outcome").select_option("reached")
        page.get_by_role("button", name="Log contact").click()
        expect(page.get_by_role("status")).to_be_visible()
        assert {cookie["secure"] and cookie["httpOnly"] for cookie in context.cookies()} == {True}
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_text("You have signed out.")).to_be_visible()
        assert all(each.url.startswith(f"{origin}/risk/") and each.status < 400 for each in responses)
    assert campus.query("SELECT author FROM scorer.outreach") == [(ana[0],)]


def test_behind_pgbouncer_each_keeps_their_rights_and_a_leaver_is_out(campus, pooled):
    people = campus.add("ana", "adviser"), campus.add("bo", "adviser")
    with pooled(campus.url, people) as url:
        app = create_app(url)
        ana, bo = Visitor(app), Visitor(app)
        assert ana.sign_in(people[0][0], "wrong").status_code == 401
        assert (ana.sign_in(*people[0]).status_code, bo.sign_in(*people[1]).status_code) == (303, 303)
        assert (log_contact(ana).status_code, log_contact(bo).status_code) == (303, 404)

        # PgBouncer's own file of passwords would not learn of the new one.
        new = "a much better password"
        assert "cannot be changed here" in bo.post("/password", old=people[1][1], new=new, again=new).text
        assert campus.query("SELECT 1", url=campus.url_of(*people[1])) == [(1,)]

        campus.query("ALTER ROLE {} NOLOGIN", people[0][0])
        assert ana.get(STUDENT).location == "/sign-in"
        assert ana.sign_in(*people[0]).status_code == 401
    assert campus.query("SELECT author FROM scorer.outreach") == [(people[0][0],)]


def test_a_pool_that_forces_one_user_lets_nobody_in(campus, pooled):
    ana = campus.add("ana", "adviser")
    with pooled(campus.url, [ana], forced=True) as url:
        response = Visitor(create_app(url)).sign_in(*ana)
    assert response.status_code == 403 and "user=" in response.text


def test_an_outage_during_a_save_loses_neither_the_note_nor_the_sign_in(cluster, tmp_path):
    url = cluster.database_url("college")
    migrate(url)
    with connect(url) as owner:
        invent_history(owner, ["ana"])
    password = Cli(url, tmp_path).ok("users", "add", "ana", "--role", "adviser").split()[-1]
    visitor = Visitor(create_app(url))
    visitor.sign_in("ana", password)
    with held_before_writing(url, "outreach") as wait_for_save, ThreadPoolExecutor() as threads:
        saving = threads.submit(log_contact, visitor)
        wait_for_save()
        cluster.stop("immediate")
    for response in (saving.result(), log_contact(visitor)):
        assert response.status_code == 503 and "Met on Friday</textarea>" in response.text
        assert "Sign out" in response.text and 'role="status"' not in response.text
    assert not cluster.is_ready()
    cluster.start()
    assert log_contact(visitor).status_code == 303
    with connect(url) as owner:
        assert owner.execute("SELECT note FROM scorer.outreach").fetchall() == [("Met on Friday",)]


@pytest.fixture
def create_owner(cluster):
    """Runs the script on a server that has no `scorer` yet, as an administrator with the given attributes."""
    cluster.start()
    superuser = cluster.url("postgres", SUPERUSER)
    (cluster.data / "pg_hba.conf").write_text("local all postgres trust\nlocal all all scram-sha-256\n")
    with connect(superuser) as connection:
        connection.execute("SELECT pg_reload_conf(); DROP ROLE scorer; CREATE ROLE dba LOGIN PASSWORD 'dba'")

        def run(attributes, password):
            connection.execute(f"ALTER ROLE dba {attributes}")
            variables = os.environ | ({"SCORER_OWNER_PASSWORD": password} if password else {})
            command = [
                server_programs() / "psql",
                "-Xf",
                CREATE_OWNER,
                with_parts(superuser, None, "dba", "dba"),
            ]
            return subprocess.run(command, env=variables, capture_output=True, text=True)

        yield run


def test_an_administrator_who_is_no_superuser_makes_the_owner(create_owner, cluster, tmp_path):
    for attributes, password, cause in [
        ("CREATEROLE", "x", "CREATEDB"),
        ("CREATEDB", "", "Set SCORER_OWNER"),
    ]:
        failed = create_owner(attributes, password)
        assert failed.returncode and cause in failed.stderr
    made = create_owner("CREATEDB", "it's secret")
    assert (made.returncode, made.stderr) == (0, "")
    owner = Cli(with_parts(cluster.url("scorer"), None, "scorer", "it's secret"), tmp_path)
    owner.ok("migrate")
    owner.ok("users", "add", "maria", "--role", "registrar")
    again = create_owner("CREATEDB", "other")
    assert again.returncode and "exists already" in again.stderr
