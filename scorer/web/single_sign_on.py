"""Signs people in through the college's OpenID Connect provider."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import psycopg
import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Blueprint, Flask, current_app, render_template, session, url_for
from flask.typing import ResponseReturnValue
from joserfc.errors import JoseError

from scorer.advising.grants import RIGHTS, rights_of
from scorer.errors import ScorerError
from scorer.progress import log
from scorer.store.connection import connect
from scorer.store.queries import query
from scorer.web import account, logins, sign_ins
from scorer.web.logins import Refused

VARIABLES = ("SCORER_OIDC_ISSUER", "SCORER_OIDC_CLIENT_ID", "SCORER_OIDC_CLIENT_SECRET")
CLAIM_VARIABLE = "SCORER_OIDC_CLAIM"
TIMEOUT_SECONDS = 10
LOOPBACK = ("localhost", "127.0.0.1", "::1")

pages = Blueprint("single_sign_on", __name__)


@dataclass(frozen=True)
class Provider:
    """The college's identity provider, and how this service is registered with it."""

    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    # The claim that holds a person's login or mail address.
    claim: str = "email"


def provider_from_environment() -> Provider | None:
    """None where single sign-on is not set up."""
    issuer, client_id, secret = values = [os.environ.get(name, "").strip() for name in VARIABLES]
    if not any(values):
        return None
    if missing := [name for name, value in zip(VARIABLES, values, strict=True) if not value]:
        raise ScorerError(f"Single sign-on also needs {' and '.join(missing)}.")
    address = urlsplit(issuer)
    if address.scheme != "https" and not (address.scheme == "http" and address.hostname in LOOPBACK):
        raise ScorerError(f"{VARIABLES[0]} must be an https:// address, such as https://accounts.google.com.")
    return Provider(issuer, client_id, secret, os.environ.get(CLAIM_VARIABLE) or "email")


def check_web_login(url: str) -> None:
    """Refuses a login that cannot take people's roles, or that has rights of its own."""
    advice = "Make one with `scorer grants --web LOGIN`, and put it in this process's SCORER_DATABASE_URL."
    with connect(url) as connection:
        login = connection.info.user
        try:
            connection.execute(query("people.named"), {"name": ""})
        except psycopg.errors.InsufficientPrivilege:
            raise ScorerError(f"Single sign-on needs a web login, and {login} is not one. {advice}") from None
        if rights_of(connection, login) > RIGHTS["bi"]:
            raise ScorerError(f"Single sign-on needs a login that sees no student, unlike {login}. {advice}")


def set_up(app: Flask, provider: Provider, public_url: str | None) -> None:
    """Adds the two pages. The provider is first asked for its details when somebody signs in."""
    app.config.update(PROVIDER=provider, PUBLIC_URL=public_url)
    app.extensions["provider"] = OAuth(app).register(
        "college",
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email profile",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )
    app.jinja_env.globals["single_sign_on"] = True
    app.register_blueprint(pages)


@pages.get("/sign-in/college")
def start() -> ResponseReturnValue:
    public_url = current_app.config["PUBLIC_URL"]
    callback = (
        f"{public_url.rstrip('/')}/sign-in/callback" if public_url else url_for(".finish", _external=True)
    )
    # The provider may still know whoever signed out, and would let the next person in as them.
    options = {"prompt": "login"} if session.get("ended") else {}
    return current_app.extensions["provider"].authorize_redirect(callback, **options)


@pages.get("/sign-in/callback")
def finish() -> ResponseReturnValue:
    client, provider = current_app.extensions["provider"], current_app.config["PROVIDER"]
    expected = {
        "iss": {"essential": True, "value": client.load_server_metadata()["issuer"]},
        "aud": {"essential": True, "value": provider.client_id},
    }
    token = client.authorize_access_token(claims_options=expected)
    # Authlib puts the ID token's claims here once it has checked them.
    if "id_token" not in token:
        raise AuthlibBaseError("missing_id_token")
    claims = token["userinfo"]
    if provider.claim not in claims and "userinfo_endpoint" in client.server_metadata:
        more = client.userinfo(token=token)
        claims = more if more.get("sub") == claims["sub"] else claims
    name = verified_name(claims, provider.claim)
    with logins.connect_as_web_login(sign_ins.database_url()) as connection:
        person = logins.Identity(logins.find_login(connection, name), verified_name=name)
    with logins.acting_as(sign_ins.database_url(), person):
        pass
    return account.let_in(person)


def verified_name(claims: Mapping[str, Any], claim: str) -> str:
    name = claims.get(claim)
    if not (isinstance(name, str) and name.isprintable() and name):
        log.error("The identity provider sent no claim %r. Check %s.", claim, CLAIM_VARIABLE)
        raise Refused("Your college account did not say who you are. Tell whoever runs this service.", 403)
    # Some providers let anybody type any address into their profile.
    if claim == "email" and claims.get("email_verified") not in (True, "true"):
        log.warning("The identity provider has not verified %r. See %s.", name, CLAIM_VARIABLE)
        raise Refused("Your college account's mail address has not been verified.", 403)
    return name


@pages.errorhandler(Refused)
def show_refusal(refusal: Refused) -> ResponseReturnValue:
    if refusal.status == 403:
        # So that trying again offers another account.
        session["ended"] = True
    return render_template("sign_in.html", refusal=str(refusal)), refusal.status


@pages.errorhandler(AuthlibBaseError)
@pages.errorhandler(JoseError)
def show_failure(error: Exception) -> ResponseReturnValue:
    log.warning("A single sign-on failed: %r", str(error)[:200])
    return render_template("sign_in.html", refusal="That sign-in was not completed. Try again."), 401


@pages.errorhandler(requests.RequestException)
def show_outage(error: Exception) -> ResponseReturnValue:
    log.error("The identity provider did not answer (%s). Check %s.", type(error).__name__, VARIABLES[0])
    refusal = "The college's sign-in service is not answering. Try again in a few minutes."
    return render_template("sign_in.html", refusal=refusal), 503
