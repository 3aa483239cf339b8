"""Builds the Flask app: its guards, its sign-in pages and its errors."""

import secrets
import traceback
from contextlib import ExitStack, suppress
from datetime import date, datetime
from typing import Any

import psycopg
from flask import (
    Blueprint,
    Flask,
    abort,
    current_app,
    flash,
    g,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, SecurityError
from werkzeug.wrappers import Response

from scorer.advising import queries, wording
from scorer.progress import log
from scorer.web import charts, oversight, students
from scorer.web.logins import Refused, SignIns, connect_as

LARGEST_REQUEST = 100_000
OPEN_TO_ALL = {"static", "door.sign_in", "door.sign_out", "door.healthz"}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
OUTDATED = psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn, psycopg.errors.InvalidSchemaName
RIGHTS = """
    SELECT has_table_privilege('student_risk.at_risk_list', 'SELECT') AS students,
        has_table_privilege('student_risk.caseloads', 'SELECT') AS everyone,
        has_any_column_privilege('student_risk.outreach', 'INSERT') AS writing,
        current_date AS today
"""

door = Blueprint("door", __name__)


def create_app(url: str, host_names: list[str] | None = None, secure: bool = False) -> Flask:
    app = Flask(__name__)
    app.config.update(
        # Sign-ins live in this process, so the key need not outlive it.
        SECRET_KEY=secrets.token_bytes(),
        SESSION_COOKIE_NAME="scorer",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=secure,
        MAX_CONTENT_LENGTH=LARGEST_REQUEST,
        TRUSTED_HOSTS=host_names,
    )
    app.extensions["sign_ins"] = SignIns(url)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "finalize": blank_for_none}
    app.jinja_env.globals.update(wording=wording, charts=charts, csrf_token=csrf_token, link=link)
    app.jinja_env.filters.update(
        percent=wording.percent, points=wording.points, words=wording.words, day=day, figure=figure
    )
    for blueprint in (door, students.pages, oversight.pages):
        app.register_blueprint(blueprint)
    # Compiled now, so that the first visitor does not wait for it.
    for template in app.jinja_env.list_templates():
        app.jinja_env.get_template(template)
    return app


def blank_for_none(value: object) -> object:
    return "" if value is None else value


def day(value: date | None) -> str:
    if isinstance(value, datetime):
        return f"{day(value.date())}, {value:%H:%M %Z}"
    return f"{value.day} {value:%b %Y}" if value else ""


def figure(value: float | None, form: str = ".3f") -> str:
    return "\N{EN DASH}" if value is None else format(value, form)


def link(endpoint: str = "", **changes: object) -> str:
    """The address of this page or another, with the request's filters, some of them changed."""
    kept = {name: value for name, value in request.args.items() if name in students.LIST_ARGUMENTS}
    arguments: dict[str, Any] = {name: value for name, value in (kept | changes).items() if value}
    return url_for(endpoint or request.endpoint or "", **arguments)


def csrf_token() -> str:
    return session.setdefault("csrf", secrets.token_urlsafe())


def sign_ins() -> SignIns:
    return current_app.extensions["sign_ins"]


@door.before_app_request
def guard() -> ResponseReturnValue | None:
    if request.routing_exception:
        raise request.routing_exception
    if any("\0" in value for value in (*request.args.values(), *request.form.values())):
        abort(400, "The text holds a character that cannot be stored.")
    # From here on, an error page may hand back what was typed.
    g.form_is_sound = True
    sent = request.form.get("csrf", "")
    if request.method == "POST" and not secrets.compare_digest(sent.encode(), csrf_token().encode()):
        abort(
            400,
            "This form is out of date, or came from another site. Go back, reload the page and try again.",
        )
    return None if request.endpoint in OPEN_TO_ALL else enter()


def enter() -> ResponseReturnValue | None:
    """Connects as whoever signed in, for the length of the request."""
    if not (found := sign_ins().find(session.get("token", ""))):
        return ask_to_sign_in()
    g.stack = ExitStack()
    try:
        g.connection = g.stack.enter_context(connect_as(sign_ins().url, found.login, found.password))
    except Refused as refusal:
        if refusal.status == 503:
            abort(503, str(refusal))
        return ask_to_sign_in()
    g.login = found.login
    if request.method != "POST":
        g.stack.enter_context(queries.snapshot(g.connection))
    g.may = queries.first(g.connection, RIGHTS)
    g.run = queries.published_run(g.connection)
    return None


def ask_to_sign_in() -> ResponseReturnValue:
    # Kept in the signed cookie, so that no link can send someone elsewhere after they sign in.
    session["next"] = request.script_root + request.full_path[:500].removesuffix("?")
    if token := session.pop("token", None):
        sign_ins().end(token)
        flash("Your sign-in has ended.")
    if request.method == "POST":
        return render_template("sign_in.html", refusal="Nothing was saved. Sign in, then send it again."), 401
    return redirect(url_for("door.sign_in"))


@door.teardown_app_request
def leave(_error: BaseException | None) -> None:
    if "stack" in g:
        with suppress(psycopg.Error):
            g.stack.close()


@door.after_app_request
def add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response


@door.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("sign_in.html")
    login = request.form.get("login", "")
    try:
        token = sign_ins().begin(login, request.form.get("password", ""), request.remote_addr or "")
    except Refused as refusal:
        return render_template("sign_in.html", login=login, refusal=str(refusal)), refusal.status
    wanted = session.get("next")
    sign_ins().end(session.get("token", ""))
    session.clear()
    session["token"] = token
    return redirect(wanted or url_for("students.at_risk"), 303)


@door.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    sign_ins().end(session.get("token", ""))
    session.clear()
    flash("You have signed out.")
    return redirect(url_for("door.sign_in"), 303)


@door.get("/healthz")
def healthz() -> ResponseReturnValue:
    return "ok\n", {"Content-Type": "text/plain"}


@door.app_errorhandler(Exception)
def show_error(error: Exception) -> ResponseReturnValue:
    if isinstance(error, SecurityError):
        return "This server does not answer to that name. Behind a proxy, give --public-url.\n", 400
    if isinstance(error, HTTPException):
        status, message = error.code or 500, error.description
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
