"""The pages on which people sign in, sign out and change their password."""

import hashlib
import secrets
from dataclasses import dataclass, field

from flask import (
    Blueprint,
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
from flask_wtf.csrf import CSRFError, generate_csrf
from werkzeug.datastructures import MultiDict

from scorer.progress import log
from scorer.web import logins, sign_ins
from scorer.web.logins import Identity, Refused

SHORTEST_PASSWORD = 12
MOST_UNSENT = 10
# Says who last used this browser, also after a restart, so that nobody is led to the last person's work.
# It grants nothing.
LAST_PERSON = "scorer_person"

pages = Blueprint("account", __name__)


@dataclass
class Interrupted:
    """One browser's requests that had to wait for a sign-in."""

    # The mark of whoever last used the browser. None if nobody has.
    owner: str | None
    # The latest page that was asked for.
    address: str = ""
    # The address and the form of each tab that was sent, by the student whom it is about.
    forms: dict[str, tuple[str, MultiDict[str, str]]] = field(default_factory=dict)

    @property
    def unsent_at(self) -> str | None:
        """The address of the oldest form."""
        return next((address for address, _ in self.forms.values()), None)


@pages.app_template_global()
def person_mark(login: str) -> str:
    """Stands for a login in a cookie and in the browser's history."""
    return hashlib.sha256(login.encode()).hexdigest()[:16]


@pages.app_template_global()
def has_password() -> bool:
    person = sign_ins.signed_in()
    return bool(person and person.identity.password)


def check_form(person: sign_ins.SignIn) -> None:
    """Refuses a form that lacks this browser's token. Once it passes, an error page may show its text."""
    try:
        current_app.extensions["csrf"].protect()
    except CSRFError:
        # The server has restarted, and the person has signed in again in another tab.
        is_own = request.form.get("person") == person_mark(person.identity.login)
        if is_own and request.headers.get("Sec-Fetch-Site") == "same-origin":
            g.form_is_sound = True
            abort(400, "Nothing was saved, because this page was out of date.")
        abort(400, "This form is out of date, or came from another site. Go back, reload and try again.")
    g.form_is_sound = True


def interrupted() -> Interrupted | None:
    return sign_ins.stores().interrupted.get(session.get("interrupted", ""))


def remember(waiting: Interrupted) -> None:
    sign_ins.stores().interrupted.set(session.setdefault("interrupted", secrets.token_urlsafe()), waiting)


def is_from_elsewhere() -> bool:
    return request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")


def ask_to_sign_in() -> ResponseReturnValue:
    """Ends any sign-in, and remembers the request so that the same person can go on with it."""
    if "_user_id" in session:
        flash("Your sign-in has ended.")
        session["ended"] = bool(sign_ins.signed_in())
    sign_ins.end()
    for name in ("login", "may", "run"):
        g.pop(name, None)
    owner, waiting = request.cookies.get(LAST_PERSON), interrupted()
    waiting = waiting if waiting and waiting.owner == owner else Interrupted(owner)
    waiting.address = request.script_root + request.full_path[:2000].removesuffix("?")
    keeps_form = owner and request.endpoint == "students.student" and not is_from_elsewhere()
    if form := request.form if keeps_form and len(waiting.forms) < MOST_UNSENT else None:
        waiting.forms[request.args.get("id", "")] = waiting.address, MultiDict(form)
    remember(waiting)
    if request.method == "POST":
        kept = "Sign in, and what you typed will be back in its box." if form else "Sign in, then try again."
        return render_template("sign_in.html", refusal=f"Nothing was saved. {kept}"), 401
    return redirect(url_for("account.sign_in"))


def take_unsent_form() -> MultiDict[str, str]:
    """The form that was sent about this student while the person's sign-in had ended. It is given once."""
    if not (waiting := interrupted()):
        return MultiDict()
    student = request.args.get("id", "") if request.endpoint == "students.student" else ""
    _, form = waiting.forms.pop(student, ("", MultiDict()))
    waiting.address, g.unsent_at = "", waiting.unsent_at
    remember(waiting)
    return form


def let_in(identity: Identity) -> ResponseReturnValue:
    """Signs in a person whose identity has been checked, and sends them where they were going."""
    mark, waiting = person_mark(identity.login), interrupted()
    if waiting and waiting.owner not in (None, mark):
        waiting = None
    # The same person keeps their form token, so that their other tabs still work.
    if request.cookies.get(LAST_PERSON) != mark:
        session.pop("csrf", None)
    if not waiting:
        sign_ins.stores().interrupted.delete(session.pop("interrupted", ""))
    session.pop("_flashes", None)
    session.pop("ended", None)
    sign_ins.begin(identity)
    log.info("%r signed in from %s.", identity.login, request.remote_addr)
    response = redirect(
        (waiting and (waiting.unsent_at or waiting.address)) or f"{request.script_root}/", 303
    )
    secure = current_app.config["SESSION_COOKIE_SECURE"]
    response.set_cookie(LAST_PERSON, mark, httponly=True, secure=secure, samesite="Lax")
    return response


@pages.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("sign_in.html")
    login, password = request.form.get("login", ""), request.form.get("password", "")
    try:
        current_app.extensions["csrf"].protect()
        sign_ins.stores().passwords.check(login, password, request.remote_addr or "")
    except CSRFError:
        return render_template("sign_in.html", refusal="This page was out of date. Sign in again."), 400
    except Refused as refusal:
        return render_template("sign_in.html", login=login, refusal=str(refusal)), refusal.status
    return let_in(Identity(login, password))


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    """Takes no form token, so that it works from a tab of any age."""
    if is_from_elsewhere():
        abort(400, "This form came from another site.")
    sign_ins.end()
    sign_ins.stores().interrupted.delete(session.get("interrupted", ""))
    session.clear()
    session["ended"] = True
    flash("You have signed out.")
    return redirect(url_for("account.sign_in"), 303)


@pages.get("/signed-in")
def state() -> ResponseReturnValue:
    """Tells an open page whether its reader is still signed in. Asking does not put off the idle limit.

    The session's `ended` tells signing out or being shut out from expiry, after which a typed note stays.
    """
    if not (person := sign_ins.signed_in()):
        return {"person": None, "expired": not session.get("ended")}
    try:
        with logins.acting_as(sign_ins.database_url(), person.identity):
            pass
    except Refused as refusal:
        if refusal.status == 503:
            raise
        sign_ins.end()
        session["ended"] = True
        return {"person": None, "expired": False}
    return {"person": person_mark(person.identity.login), "csrf": generate_csrf()}


@pages.route("/password", methods=["GET", "POST"])
def password() -> ResponseReturnValue:
    if not has_password():
        abort(404, "You signed in with your college account. Change its password where you usually do.")
    if request.method != "POST":
        return render_template("password.html", shortest=SHORTEST_PASSWORD)
    old, new, again = (request.form.get(name, "") for name in ("old", "new", "again"))
    try:
        check_new_password(g.login, old, new, again)
        sign_ins.stores().passwords.check(g.login, old, request.remote_addr or "")
        logins.change_password(sign_ins.database_url(), g.login, old, new)
    except Refused as refusal:
        wrong = refusal.status == 401
        message = "That is not your current password." if wrong else str(refusal)
        page = render_template("password.html", shortest=SHORTEST_PASSWORD, refusal=message)
        return page, 422 if wrong else refusal.status
    sign_ins.begin(Identity(g.login, new))
    log.info("%r changed their password.", g.login)
    flash("Your password is changed. Any other browser that used the old one is signed out.")
    return redirect(url_for("account.password"), 303)


def check_new_password(login: str, old: str, new: str, again: str) -> None:
    if new != again:
        raise Refused("The two new passwords differ. Type them again.", 422)
    if len(new) < SHORTEST_PASSWORD:
        raise Refused(f"Choose a password of at least {SHORTEST_PASSWORD} characters.", 422)
    if new == old or new.casefold() == login.casefold():
        raise Refused("Choose a password that is neither your current one nor your login.", 422)
