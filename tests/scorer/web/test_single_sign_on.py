"""Single sign-on, against a provider on loopback."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
import requests
from joserfc.jwk import ECKey
from playwright.sync_api import expect
from psycopg.errors import InsufficientPrivilege

from scorer.web.app import create_app
from scorer.web.single_sign_on import Provider
from tests.browsing import Visitor, listening, serving
from tests.identity_provider import CLIENT_ID, CLIENT_SECRET, IdentityProvider
from tests.servers import free_port

ANA = "ana@example.edu"


@pytest.fixture
def provider(monkeypatch):
    provider = IdentityProvider()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with listening(provider.app) as issuer:
        provider.settings = Provider(issuer, CLIENT_ID, CLIENT_SECRET)
        for name, value in {"ISSUER": issuer, "CLIENT_ID": CLIENT_ID, "CLIENT_SECRET": CLIENT_SECRET}.items():
            monkeypatch.setenv(f"SCORER_OIDC_{name}", value)
        yield provider


@pytest.fixture
def web_url(campus):
    """Ana was added before the web login, and the registrar after it. Neither has a password."""
    campus.add("ana", "adviser", "--email", ANA, "--no-password")
    url = campus.web_url()
    campus.add("rita", "registrar", "--email", "rita@example.edu", "--no-password")
    return url


@pytest.fixture
def visitor(web_url, provider):
    return Visitor(create_app(web_url, provider=provider.settings))


def callback_for(visitor, email):
    authorize = visitor.get("/sign-in/college").location
    return requests.post(authorize, {"email": email}, allow_redirects=False).headers["Location"]


def sign_on(visitor, email):
    return visitor.get(callback_for(visitor, email)).status_code


def is_in(visitor):
    return visitor.get("/summary").status_code == 200


def test_an_adviser_signs_on_in_a_browser_and_stays_in_over_a_restart(chromium, campus, web_url, provider):
    port = free_port()
    with chromium.new_context(base_url=f"http://127.0.0.1:{port}") as context:
        page = context.new_page()
        with serving(web_url, "--port", port):
            page.goto("/student?id=0000001")
            page.get_by_role("link", name="Sign in with your college account").click()
            page.get_by_label("Email").fill("Ana@Example.edu")
            page.keyboard.press("Enter")
            page.locator("textarea[name=note]").fill("Met on Friday")
        with listening(create_app(web_url, provider=provider.settings), port):
            page.get_by_label("Outcome").select_option("reached")
            page.get_by_role("button", name="Log contact").click()
            expect(page.get_by_role("status")).to_be_visible()
            assert page.goto("/student?id=0000002").status == 404
            page.get_by_role("button", name="Sign out").click()
            page.get_by_role("link", name="Sign in with your college account").click()
            expect(page.get_by_label("Email")).to_be_visible()
    assert campus.query("SELECT author, note FROM scorer.outreach") == [
        (campus.login("ana"), "Met on Friday")
    ]
    assert [asked.get("prompt") for asked in provider.asked] == [None, "login"]


def test_the_web_login_reads_no_student_and_each_person_gets_their_own(campus, web_url, provider, pooled):
    with pytest.raises(InsufficientPrivilege):
        campus.query("SELECT FROM student_risk.at_risk_list", url=web_url)
    with pooled(web_url) as url:
        app = create_app(url, provider=provider.settings)
        ana, rita = Visitor(app), Visitor(app)
        assert (sign_on(ana, ANA), sign_on(rita, "rita@example.edu")) == (303, 303)
        assert [each.get("/student?id=0000002").status_code for each in (rita, ana, rita)] == [200, 404, 200]
        assert campus.query("SELECT current_user", url=url) == [(campus.login("web"),)]


def test_only_a_verified_identity_with_a_role_gets_in(campus, visitor, provider, databases):
    campus.query("CREATE ROLE {} LOGIN", campus.login("bo"))
    campus.query("CREATE ROLE {} LOGIN CREATEROLE", campus.login("dba"))
    campus.add("dba", "registrar")
    strangers = ["eve@example.edu", campus.login("bo"), campus.login("web"), campus.login("dba"), "none"]
    for name in [*strangers, databases.owner, f"{campus.prefix}_registrar", "r\u0130ta@example.edu"]:
        assert sign_on(visitor, name) == 403, name
    for provider.changes in ({"email_verified": False}, {"email_verified": None}, {"email": None}):
        assert sign_on(visitor, ANA) == 403, provider.changes
    for provider.changes in (
        {"aud": "other"},
        {"iss": "https://other.example"},
        {"exp": 1},
        {"nonce": "old"},
    ):
        assert sign_on(visitor, ANA) == 401, provider.changes
    provider.changes = {}
    # An answer that was meant for another browser.
    assert visitor.get(callback_for(Visitor(visitor.app), ANA)).status_code == 401
    assert visitor.get("/sign-in/callback?error=access_denied").status_code == 401
    provider.signing_key = ECKey.generate_key()
    assert sign_on(visitor, ANA) == 401
    assert not is_in(visitor)
    provider.signing_key = provider.key
    assert sign_on(visitor, ANA) == 303 and is_in(visitor)


def test_another_claim_can_name_the_login(campus, web_url, provider):
    visitor = Visitor(create_app(web_url, provider=replace(provider.settings, claim="upn")))
    provider.changes = {"upn": campus.login("ana"), "email_verified": None}
    assert sign_on(visitor, "rita@example.edu") == 303
    assert visitor.get("/student?id=0000002").status_code == 404


@pytest.mark.parametrize("leaving", ["REVOKE {0} FROM {1}", "ALTER ROLE {1} NOLOGIN", "DROP ROLE {1}", None])
def test_a_leaver_is_out_at_once(campus, visitor, leaving):
    assert sign_on(visitor, ANA) == 303
    if leaving:
        campus.query(leaving, f"{campus.prefix}_adviser", campus.login("ana"))
    else:
        campus.cli.ok("users", "remove", campus.login("ana"))
    assert visitor.get("/summary").location == "/sign-in"
    assert sign_on(visitor, ANA) == 403


def test_a_password_reaches_neither_the_disk_nor_a_cookie(campus, web_url, visitor, provider):
    login, password = campus.add("bo", "adviser")
    assert visitor.sign_in(login, password).status_code == 303 and is_in(visitor)
    files = [path for path in Path(os.environ["SCORER_STATE"]).rglob("*") if path.is_file()]
    assert files and not any(password.encode() in path.read_bytes() for path in files)
    with visitor.client.session_transaction() as session:
        assert password not in str(dict(session))
    restarted = Visitor(create_app(web_url, provider=provider.settings))
    restarted.client.set_cookie("scorer", visitor.client.get_cookie("scorer").value)
    assert not is_in(restarted)


def test_a_provider_that_is_down_gets_a_plain_message(web_url, provider):
    away = replace(provider.settings, issuer=f"http://127.0.0.1:{free_port()}")
    response = Visitor(create_app(web_url, provider=away)).get("/sign-in/college")
    assert response.status_code == 503 and "not answering" in response.text


def test_serve_names_what_is_missing(campus, provider, monkeypatch):
    campus.cli.ok("grants")
    assert "scorer grants --web LOGIN" in campus.cli("serve", "--port", "0").stderr
    monkeypatch.delenv("SCORER_OIDC_CLIENT_SECRET")
    assert "also needs SCORER_OIDC_CLIENT_SECRET" in campus.cli("serve", "--port", "0").stderr


def test_a_sign_in_ends_once_its_address_is_no_longer_the_logins(campus, visitor):
    sign_on(visitor, ANA)
    assert is_in(visitor)
    campus.cli.ok("users", "remove", campus.login("ana"))
    campus.add("ana", "registrar", "--email", "new.hire@example.edu", "--no-password")
    assert not is_in(visitor)
