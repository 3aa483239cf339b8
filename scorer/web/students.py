"""A student's page, and the form on it that logs contacts and changes the list."""

import hashlib
import json
import secrets
from datetime import date, timedelta
from urllib.parse import urlsplit

from flask import Blueprint, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scorer.advising import outreach, queries
from scorer.advising.lists import LISTS
from scorer.errors import ScorerError

# The form has two parts. Sending one must not lose what is typed in the other.
CONTACT_FIELDS = ("note", "contacted_on", "channel", "outcome", "follow_up_on")
OVERRIDE_FIELDS = ("reason", "expires_on")
LONGEST_ADDRESS = 1_500

pages = Blueprint("students", __name__)


@pages.route("/student", methods=["GET", "POST"])
def student() -> ResponseReturnValue:
    """The id is not in the path, where a slash or a dot in it would be misread."""
    student_id = request.args.get("id", "")
    draft, mistake, status = (request.form or g.unsent).to_dict(), None, 200
    if request.method == "POST":
        if not queries.first(
            g.connection, "SELECT 1 FROM student_risk.students WHERE student_id = %s", student_id
        ):
            abort(404, "There is no such student among those that you may see.")
        try:
            flash(record(student_id))
        except ScorerError as error:
            mistake, status = str(error), 409 if isinstance(error, outreach.Overtaken) else 422
        else:
            if not (draft := unsent_part()):
                return redirect(url_for(".student", id=student_id, back=way_back()), 303)
    if not (found := queries.read_student(g.connection, student_id)):
        abort(404, "There is no such student among those that you may see.")
    page = render_template(
        "student.html",
        student=found,
        draft=draft,
        mistake=mistake,
        back=way_back(),
        form_key=draft.get("form_key") or secrets.token_urlsafe(),
        channels=outreach.CHANNELS,
        days=lambda count: g.may["today"] + timedelta(days=count),
        bands=queries.band_names(g.connection),
    )
    return page, status


def way_back() -> str | None:
    """The list that the reader came from, with its filters. Only an address of one of our lists is taken."""
    try:
        address = urlsplit(request.args.get("back") or request.referrer or "")
    except ValueError:
        return None
    if address.path not in (url_for("lists.home"), *(url_for("lists.show", name=name) for name in LISTS)):
        return None
    return f"{address.path}?{address.query[:LONGEST_ADDRESS]}".removesuffix("?")


def record(student_id: str) -> str:
    """Carries out the button that was pressed, and says what was done."""
    action, _, contact = request.form.get("action", "").partition(":")
    if action == "contact":
        outreach.log_contact(
            g.connection,
            student_id,
            typed_day("contacted_on"),
            typed("channel"),
            typed("note"),
            typed("outcome"),
            typed_day("follow_up_on"),
            entry_key(student_id, *map(typed, CONTACT_FIELDS)),
            request.form.get("seen_contact", type=int),
        )
        return "The contact is logged."
    if action == "strike" and contact.isdecimal() and len(contact) < 19:
        outreach.strike_out(g.connection, student_id, int(contact), typed(f"wrong:{contact}"))
        return "The contact is struck out."
    key = entry_key(student_id, action, *map(typed, OVERRIDE_FIELDS))
    seen = request.form.get("seen", type=int)
    outreach.override(
        g.connection, student_id, action, typed("reason"), typed_day("expires_on"), seen, key, typed("ending")
    )
    return f"Saved. {standing_after(student_id, action)}"


def standing_after(student_id: str, action: str) -> str:
    """Says where a decision has left the student, which need not be where they were before a snooze."""
    select = "SELECT state FROM student_risk.student_overview WHERE student_id = %s"
    [(state,)] = g.connection.execute(select, [student_id]).fetchall()
    if state in ("listed", "added"):
        return "The student is on the list."
    return "The student is snoozed." if action == "snooze" else "The student is not on the list."


def unsent_part() -> dict[str, str]:
    """What was typed into the part of the form whose button was not pressed."""
    action = request.form.get("action", "")
    parts = [CONTACT_FIELDS] * (action != "contact") + [OVERRIDE_FIELDS] * action.startswith(
        ("contact", "strike")
    )
    return {name: request.form.get(name, "") for fields in parts if typed(fields[0]) for name in fields}


def entry_key(*content: str) -> str | None:
    """The same whenever one page sends the same entry, as a reload or a double click does."""
    form_key = request.form.get("form_key")
    return form_key and hashlib.sha256(json.dumps([form_key, g.login, *content]).encode()).hexdigest()


def typed(field: str) -> str:
    """A field's text, as it is stored."""
    return request.form.get(field, "").replace("\r\n", "\n").strip()


def typed_day(field: str) -> date | None:
    """None for an empty field. What is no date becomes one that every check refuses."""
    return request.form.get(field, date.min, date.fromisoformat) if typed(field) else None
