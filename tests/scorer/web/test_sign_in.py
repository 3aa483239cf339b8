"""Who gets in, and for how long."""

import time
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from psycopg import sql

from scorer.store.connection import connect
from scorer.store.migrate import migrate
from scorer.web import logins, sign_ins
from scorer.web.app import OPEN_TO_ALL, create_app
from tests.browsing import Visitor, csrf_token, serving
from tests.commands import Cli
from tests.servers import free_port, wait_until, with_parts


@pytest.fixture
def pass_time(time_machine):
    time_machine.move_to(time.time())
    return time_machine.shift


def is_in(visitor):
    return visitor.get("/summary").status_code == 200


def test_every_page_needs_a_sign_in_and_then_returns_to_it(office):
    visitor = office.browser()
    for rule in visitor.app.url_map.iter_rules():
        if rule.endpoint not in OPEN_TO_ALL and "GET" in rule.methods:
            assert visitor.get(rule.build({"kind": "csv", "name": "list"}, False)[1]).location == "/sign-in"
    assert visitor.get("/healthz").text == "ok\n"
    visitor.get("/student?id=0000001")
    assert visitor.sign_in(*office.staff.credentials("odd")).location == "/student?id=0000001"


def test_wrong_credentials_all_get_one_answer(office, caplog, monkeypatch):
    login, password = office.staff.credentials("odd")
    monkeypatch.setenv("PGPASSWORD", password)
    visitor = office.browser()
    for attempt in [
        (login, "wrong-guess"),
        (login, ""),
        ("", password),
        ("nobody", password),
        ("x" * 64, "x"),
    ]:
        response = visitor.sign_in(*attempt)
        assert response.status_code == 401 and "not accepted" in response.text
    assert visitor.sign_in(login, password + "\0x").status_code == 400
    assert not is_in(visitor) and "wrong-guess" not in caplog.text


def test_failed_sign_ins_are_limited_by_login_and_by_address(office, monkeypatch, pass_time):
    monkeypatch.setattr(logins.FAILURES_BY_ADDRESS, "amount", 7)
    login, password = office.staff.credentials("odd")
    visitor = office.browser()
    assert [visitor.sign_in(login, "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert visitor.sign_in(login, password).status_code == 429
    assert visitor.sign_in(*office.staff.credentials("even")).status_code == 303
    assert [visitor.sign_in(f"guess{number}", "wrong").status_code for number in range(3)] == [401, 401, 429]
    pass_time(60 * logins.LOCKED_MINUTES + 1)
    assert visitor.sign_in(login, password).status_code == 303


def test_a_sign_in_ends_when_idle_or_old(office, pass_time):
    visitor = office.browser("odd")
    pass_time(sign_ins.IDLE_SECONDS + 1)
    response = visitor.post("/student?id=0000001", action="contact", note="A long meeting")
    assert response.status_code == 401 and "A long meeting" not in response.text
    assert visitor.sign_in(*office.staff.credentials("odd")).location == "/student?id=0000001"
    assert "A long meeting" in visitor.get("/student?id=0000001").text
    answers = []
    for _ in range(17):
        pass_time(29 * 60)
        answers.append(is_in(visitor))
    assert answers == [True] * 16 + [False]


def test_signing_out_spoils_a_copied_cookie(office):
    visitor = office.browser("odd")
    cookie = visitor.client.get_cookie("scorer")
    assert cookie.http_only and cookie.same_site == "Lax"
    with visitor.client.session_transaction() as session:
        assert office.staff.credentials("odd")[1] not in str(dict(session))
    visitor.post("/sign-out")
    visitor.client.set_cookie("scorer", cookie.value)
    assert not is_in(visitor)


def test_a_disabled_login_is_out_at_once(office):
    visitor, role = office.browser("odd"), sql.Identifier(office.staff.logins["odd"])
    with office.staff.admin(office.url) as admin:
        admin.execute(sql.SQL("ALTER ROLE {} NOLOGIN").format(role))
        try:
            assert not is_in(visitor)
        finally:
            admin.execute(sql.SQL("ALTER ROLE {} LOGIN").format(role))


def test_a_form_needs_this_browsers_token(office):
    visitor, other = office.browser("odd"), office.browser()
    login, password = office.staff.credentials("odd")
    form = {
        "action": "contact",
        "channel": "phone",
        "contacted_on": "2020-01-01",
        "login": login,
        "password": password,
    }
    for token in ({}, {"csrf": ""}, {"csrf": "é"}, {"csrf": csrf_token(other.get("/sign-in").text)}):
        for path in ("/student?id=0000001", "/sign-in", "/password"):
            assert visitor.client.post(path, data=form | token).status_code == 400
    assert visitor.client.post("/sign-out", headers={"Sec-Fetch-Site": "same-site"}).status_code == 400
    assert is_in(visitor) and not office.ids("outreach")


def test_an_outage_is_not_a_wrong_password():
    visitor = Visitor(create_app(f"postgresql://127.0.0.1:{free_port()}/none"))
    assert {visitor.sign_in("ana", "secret").status_code for _ in range(7)} == {503}


def test_a_server_that_accepts_a_wrong_password_is_refused(cluster, tmp_path):
    url = cluster.database_url("college")
    migrate(url)
    with connect(url) as owner:
        owner.execute("CREATE ROLE ana LOGIN PASSWORD 'right'; GRANT USAGE ON SCHEMA student_risk TO ana")
    # The private cluster checks every login but the owner's.
    logins.check_server(url)
    visitor = Visitor(create_app(url))
    assert visitor.sign_in("ana", "right").status_code == 303
    assert visitor.sign_in("scorer", "anything").status_code == 403

    (cluster.data / "pg_hba.conf").write_text("local all all trust\n")
    with connect(with_parts(url, user="postgres")) as admin:
        admin.execute("SELECT pg_reload_conf()")
    wait_until(lambda: logins.accepts_wrong_password(url, user="ana"))
    assert visitor.get("/").location == "/sign-in"
    for password in ("right", "wrong"):
        response = visitor.sign_in("ana", password)
        assert response.status_code == 403 and "accepts a wrong password" in response.text
    refused = Cli(url, tmp_path).subprocess("serve", "--port", "0", timeout=30)
    assert refused.exit_code == 1 and "accepts a wrong password" in refused.stderr


def test_serve_listens_on_loopback_under_its_own_name(office):
    fetch = build_opener(ProxyHandler({})).open
    with serving(with_parts(office.url, user="nobody")) as address:
        assert address.startswith("http://127.0.0.1:")
        response = fetch(f"{address}/sign-in")
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert response.headers["Cache-Control"] == "no-store"
        with pytest.raises(HTTPError, match="400"):
            fetch(Request(f"{address}/sign-in", headers={"Host": "elsewhere.example"}))
        taken = office.cli()("serve", "--port", address.rpartition(":")[2])
        assert taken.exit_code == 1 and "Choose another --host or --port" in taken.stderr


def test_behind_a_proxy_the_cookie_is_secure(office):
    port = free_port()
    with serving(office.url, "--port", port, "--public-url", "https://risk.example/list"):
        request = Request(f"http://127.0.0.1:{port}/list/sign-in", headers={"Host": "risk.example"})
        response = build_opener(ProxyHandler({})).open(request)
        assert "Secure" in response.headers["Set-Cookie"]
        assert b'href="/list/static/style.css"' in response.read()
    assert "https://" in office.cli()("serve", "--public-url", "risk.example").stderr


def test_serve_refuses_a_database_with_no_schema(empty_url, tmp_path):
    assert "scorer migrate" in Cli(empty_url, tmp_path)("serve", "--port", "0").stderr


def test_a_readers_connection_is_kept_and_outlives_no_reset_or_restart(campus):
    login, password = campus.add("ana", "adviser")
    visitor = Visitor(create_app(campus.url))
    visitor.sign_in(login, password)

    def processes_after_a_page():
        assert visitor.get("/list").status_code == 200
        used = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND query = 'COMMIT'"
        wait_until(lambda: len(campus.query(used, url=campus.admin_url)) == 1, 10)
        return campus.query(used, url=campus.admin_url)

    [(first,)] = processes_after_a_page()
    assert processes_after_a_page() == [(first,)]
    campus.query(f"SELECT pg_terminate_backend({first}, 5000)", url=campus.admin_url)
    assert processes_after_a_page() != [(first,)]
    campus.cli.ok("users", "reset", login)
    assert "Sign out" not in visitor.get("/list", follow_redirects=True).text


def test_a_login_with_a_limit_of_one_connection_can_read_page_after_page(campus):
    login, password = campus.add("ana", "adviser")
    campus.query("ALTER ROLE {} CONNECTION LIMIT 1", login, url=campus.admin_url)
    visitor = Visitor(create_app(campus.url))
    visitor.sign_in(login, password)
    others = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    for _ in range(2):
        wait_until(lambda: not campus.query(others, url=campus.admin_url), 10)
        assert visitor.get("/list").status_code == 200
