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
# Forms for each browser, and characters for each box.
MOST_UNSENT, LONGEST_KEPT = 10, 100_000
# Says who last used this browser, also after a restart, so that nobody is led to the last person's work.
# It grants nothing.
LAST_PERSON = "scorer_person"

pages = Blueprint("account", __name__)


@dataclass
class Unsent:
    """A student's form that was sent after its author's sign-in had ended."""

    address: str
    form: MultiDict[str, str]
    shown: bool = False


@dataclass
class Interrupted:
    """One browser's requests that had to wait for a sign-in."""

    # The mark of the forms' author, or else of whoever last used the browser. None if nobody has.
    owner: str | None
    # The latest page that was asked for.
    address: str = ""
    # The forms that were sent, by the student whom each is about.
    forms: dict[str, Unsent] = field(default_factory=dict)

    @property
    def unsent_at(self) -> str | None:
        """The address of the oldest form that has not been shown again."""
        return next((each.address for each in self.forms.values() if not each.shown), None)

    def keep(self, student_id: str, form: MultiDict[str, str]) -> None:
        """What another tab had typed about the same student goes before this form's text."""
        if earlier := self.forms.get(student_id):
            for name in ("note", "reason"):
                if (text := earlier.form.get(name, "")) not in form.get(name, ""):
                    form[name] = f"{text}\n\n{form.get(name, '')}".strip()[:LONGEST_KEPT]
        self.forms[student_id] = Unsent(self.address, form)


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
    last_person = request.cookies.get(LAST_PERSON)
    keeps_form = last_person and request.endpoint == "students.student" and not is_from_elsewhere()
    form, waiting = MultiDict(request.form if keeps_form else None), interrupted()
    owner = form.get("person", last_person)
    # Another tab's reload must not displace a note.
    if not (waiting and (waiting.owner == owner or (waiting.forms and not form))):
        waiting = Interrupted(owner)
    if waiting.owner == owner:
        waiting.address = request.script_root + request.full_path[:2000].removesuffix("?")
    if len(waiting.forms) >= MOST_UNSENT:
        form.clear()
    if form:
        waiting.keep(request.args.get("id", ""), form)
    remember(waiting)
    if request.method == "POST":
        kept = "Sign in, and what you typed will be back in its box." if form else "Sign in, then try again."
        return render_template("sign_in.html", refusal=f"Nothing was saved. {kept}"), 401
    return redirect(url_for("account.sign_in"))


def unsent_form() -> MultiDict[str, str]:
    """The form about this student that had to wait for a sign-in. It is kept until another is sent."""
    if not (waiting := interrupted()):
        return MultiDict()
    student_id = request.args.get("id", "")
    if unsent := waiting.forms.get(student_id) if request.endpoint == "students.student" else None:
        unsent.shown = True
        if request.method == "POST":
            del waiting.forms[student_id]
    waiting.address, g.unsent_at = "", waiting.unsent_at
    remember(waiting)
    return unsent.form if unsent else MultiDict()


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
    secure, path = (current_app.config[f"SESSION_COOKIE_{name}"] for name in ("SECURE", "PATH"))
    response.set_cookie(LAST_PERSON, mark, path=path, httponly=True, secure=secure, samesite="Lax")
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
