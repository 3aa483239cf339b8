"""The pages about students: the list, those who are not on it, and one student."""

from dataclasses import dataclass
from datetime import date, timedelta
from io import BytesIO

from flask import Blueprint, abort, flash, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from psycopg import sql

from scorer.advising import exports, outreach, queries
from scorer.advising.queries import Row, Selection
from scorer.errors import ScorerError

PAGE_ROWS = 50
FILTERS = ("programme", "adviser", "band", "status")
LIST_ARGUMENTS = ("search", *FILTERS, "uncontacted", "sort", "descending")
LONGEST_SEARCH = 200

pages = Blueprint("students", __name__)


@dataclass(frozen=True)
class Page:
    rows: list[Row]
    number: int
    has_more: bool

    @property
    def skipped(self) -> int:
        return (self.number - 1) * PAGE_ROWS


def read_page(query: sql.Composed) -> Page:
    """One row more is asked for, which says whether there is a next page without counting them all."""
    number = min(max(request.args.get("page", 1, int), 1), 10**6)
    window = sql.SQL(" LIMIT {} OFFSET {}").format(PAGE_ROWS + 1, (number - 1) * PAGE_ROWS)
    rows = queries.rows(g.connection, query + window)
    return Page(rows[:PAGE_ROWS], number, len(rows) > PAGE_ROWS)


def search_text() -> str:
    return request.args.get("search", "").strip()[:LONGEST_SEARCH]


def chosen() -> Selection:
    sort = request.args.get("sort", "rank")
    return Selection(
        search=search_text(),
        **{name: request.args.get(name, "") for name in FILTERS},
        uncontacted="uncontacted" in request.args,
        sort=sort if sort in queries.SORTS else "rank",
        descending="descending" in request.args,
    )


@pages.get("/")
def at_risk() -> ResponseReturnValue:
    if not g.may["students"]:
        return redirect(url_for("oversight.summary"))
    selection = chosen()
    return render_template(
        "list.html",
        selection=selection,
        page=read_page(queries.list_query(selection)),
        choices=queries.list_choices(g.connection),
    )


@pages.get("/print")
def printable() -> ResponseReturnValue:
    selection = chosen()
    page = Page(queries.rows(g.connection, queries.list_query(selection)), 1, False)
    return render_template(
        "print.html", selection=selection, page=page, choices=queries.list_choices(g.connection)
    )


@pages.get("/list.<any(csv, xlsx, json):kind>")
def download(kind: str) -> ResponseReturnValue:
    content, _ = exports.export_list(g.connection, kind, chosen())
    if not g.run:
        abort(404, "No run has been published yet.")
    name = f"{'simulated-' * g.run['simulated']}list-{g.run['as_of']}.{kind}"
    return send_file(BytesIO(content), as_attachment=True, download_name=name)


def roll(view: str, order: str) -> ResponseReturnValue:
    query = sql.SQL("SELECT * FROM student_risk.{} WHERE {} ORDER BY {}, student_id")
    page = read_page(query.format(sql.Identifier(view), queries.matching(search_text()), sql.SQL(order)))
    return render_template("roll.html", view=view, page=page, search=search_text())


@pages.get("/students")
def current() -> ResponseReturnValue:
    # By name: an order by risk would be a second list, with no capacity and no regard for snoozes.
    # The names are searched and sorted first, so that only one page of scores is looked up.
    query = sql.SQL("""
        SELECT scores.* FROM (
            SELECT student_id, name FROM student_risk.students WHERE {} ORDER BY name, student_id
        ) AS found,
        LATERAL (
            SELECT * FROM student_risk.current_scores WHERE student_id = found.student_id OFFSET 0
        ) AS scores
        ORDER BY found.name, found.student_id
    """)
    page = read_page(query.format(queries.matching(search_text())))
    return render_template("roll.html", view="current_scores", page=page, search=search_text())


@pages.get("/left")
def left() -> ResponseReturnValue:
    return roll("left_list", "last_listed_on DESC, last_rank")


@pages.get("/unscored")
def unscored() -> ResponseReturnValue:
    return roll("unscored", "name")


@pages.get("/without-adviser")
def without_adviser() -> ResponseReturnValue:
    return roll("without_adviser", "risk DESC NULLS LAST")


@pages.route("/student", methods=["GET", "POST"])
def student() -> ResponseReturnValue:
    """The id is not in the path, where a slash or a dot in it would be misread."""
    student_id = request.args.get("id", "")
    if not (found := queries.read_student(g.connection, student_id)):
        abort(404, "There is no such student among those that you may see.")
    mistake = None
    if request.method == "POST":
        try:
            flash(record(student_id))
            return redirect(url_for(".student", id=student_id), 303)
        except ScorerError as error:
            mistake = str(error)
    page = render_template(
        "student.html",
        student=found,
        mistake=mistake,
        channels=outreach.CHANNELS,
        days=lambda count: g.may["today"] + timedelta(days=count),
        bands=queries.band_names(g.connection),
    )
    return page, 422 if mistake else 200


def record(student_id: str) -> str:
    """Carries out the form that was sent, and says what was done."""
    form, action = request.form, request.form.get("action", "")
    if action == "contact":
        contacted_on = form.get("contacted_on", date.max, date.fromisoformat)
        outreach.log_contact(g.connection, student_id, contacted_on, form.get("channel", ""), typed("note"))
        return "The contact is logged."
    expires_on = form.get("expires_on", type=date.fromisoformat)
    outreach.override(g.connection, student_id, action, typed("reason"), expires_on)
    return {"snooze": "Snoozed.", "add": "Added to the list.", "end": "The override has ended."}[action]


def typed(field: str) -> str:
    return request.form.get(field, "").replace("\r\n", "\n").strip()
