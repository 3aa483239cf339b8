"""Builds the Flask app: its guards, its headers and its errors."""

import traceback
from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

import psycopg
from flask import Flask, abort, g, render_template, request, session
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, NotFound, SecurityError
from werkzeug.wrappers import Response

from scorer.advising import queries
from scorer.progress import log
from scorer.store.queries import query
from scorer.web import account, lists, oversight, sign_ins, single_sign_on, students
from scorer.web.formats import add_formats
from scorer.web.logins import Refused, acting_as

LARGEST_REQUEST = 100_000
OPEN_TO_ALL = {
    "static",
    "healthz",
    "account.sign_in",
    "account.sign_out",
    "account.state",
    "single_sign_on.start",
    "single_sign_on.finish",
}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
OUTDATED = psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn, psycopg.errors.InvalidSchemaName


def create_app(
    url: str,
    host_names: list[str] | None = None,
    public_url: str | None = None,
    provider: single_sign_on.Provider | None = None,
) -> Flask:
    """The pages of the database at `url`. `public_url` is the address of a TLS proxy in front."""
    app = Flask(__name__)
    app.config.update(
        SESSION_COOKIE_NAME="scorer",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=bool(public_url),
        SESSION_COOKIE_PATH=urlsplit(public_url or "").path.rstrip("/") or "/",
        MAX_CONTENT_LENGTH=LARGEST_REQUEST,
        TRUSTED_HOSTS=host_names,
    )
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "finalize": blank_for_none}
    sign_ins.set_up(app, url, lasting=bool(provider))
    if provider:
        single_sign_on.set_up(app, provider, public_url)
    add_formats(app)
    for blueprint in (account.pages, lists.pages, students.pages, oversight.pages):
        app.register_blueprint(blueprint)
    app.get("/healthz")(healthz)
    for endpoint in app.view_functions.keys() - OPEN_TO_ALL:
        app.view_functions[endpoint] = for_staff(app.view_functions[endpoint])
    app.before_request(refuse_bad_request)
    app.after_request(add_headers)
    app.register_error_handler(Exception, show_error)
    return app


def blank_for_none(value: object) -> object:
    return "" if value is None else value


def refuse_bad_request() -> None:
    if isinstance(request.routing_exception, SecurityError):
        raise request.routing_exception
    if any("\0" in value for value in (*request.args.values(), *request.form.values())):
        abort(400, "The text holds a character that cannot be stored.")


def for_staff(view: Callable[..., Any]) -> Callable[..., Any]:
    """Runs a view for whoever is signed in, in one transaction that has their rights."""

    @wraps(view)
    def guarded(**arguments: Any) -> Any:
        if not (person := sign_ins.signed_in()):
            return account.ask_to_sign_in()
        sign_ins.keep(person)
        account.check_form(person)
        g.login, g.unsent = person.identity.login, account.unsent_form()
        try:
            with acting_as(sign_ins.database_url(), person.identity, is_reading()) as connection:
                g.connection = connection
                describe_reader()
                return view(**arguments)
        except Refused as refusal:
            if refusal.status == 503:
                raise
            return account.ask_to_sign_in()

    return guarded


def is_reading() -> bool:
    return request.method != "POST"


def describe_reader() -> None:
    """Sets what every page needs to know about its reader and the published run."""
    g.may = queries.first(g.connection, query("caseloads.rights"))
    g.run = queries.published_run(g.connection)


def add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response


def healthz() -> ResponseReturnValue:
    return "ok\n", {"Content-Type": "text/plain"}


def show_error(error: Exception) -> ResponseReturnValue:
    """The page for any error. Its text names no student."""
    if isinstance(error, SecurityError):
        return "This server does not answer to that name. Behind a proxy, give --public-url.\n", 400
    if person := sign_ins.signed_in():
        g.login = person.identity.login
    if not is_reading():
        # The view may have said "Saved" before its transaction failed to commit.
        session.pop("_flashes", None)
    if error is request.routing_exception and isinstance(error, NotFound):
        status, message = 404, "There is no page at this address."
    elif isinstance(error, HTTPException):
        status, message = error.code or 500, str(error.description)
    elif isinstance(error, Refused):
        status, message = error.status, str(error)
    elif isinstance(error, psycopg.errors.InsufficientPrivilege):
        status, message = 403, "Your login may not see this. Whoever runs this service can give it a role."
    elif isinstance(error, psycopg.OperationalError):
        status, message = 503, "The database is not answering. Try again in a few minutes."
    elif isinstance(error, OUTDATED):
        status = 503
        message = "The database is not ready. Whoever runs this service should run `scorer migrate`."
    else:
        # Flask's own report has the address and the error's text, either of which may name a student.
        where = "".join(traceback.format_tb(error.__traceback__))
        log.error("%s in %s\n%s", type(error).__name__, request.endpoint, where)
        status, message = 500, "Something went wrong, and it has been logged."
    return render_template("error.html", status=status, message=message), status
