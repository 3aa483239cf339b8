"""The pages that list students: what is due, the at-risk list and the other lists, and advisers' progress."""

from dataclasses import replace
from io import BytesIO

from flask import Blueprint, abort, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from scorer.advising import exports, lists, outreach, queries
from scorer.advising.lists import LISTS, Selection
from scorer.advising.pages import Page, add_details, read_page, with_matches
from scorer.store.queries import query

PAGE_ROWS = 50
# A longer list is printed in parts, of about ten sheets each.
PRINTED_ROWS = 200
# How many students who match a search, and are not on the list, are shown under it.
MOST_OTHERS = 10
LIST_ARGUMENTS = ("search", *lists.FILTERS, "uncontacted", "not_registered", "sort", "descending")
LONGEST_SEARCH = 200
# As a part of an address.
ANY_LIST = "<any({}):name>".format(", ".join(map(repr, LISTS)))

pages = Blueprint("lists", __name__)


def chosen(name: str) -> Selection:
    """What the request asks of a list."""
    asked = request.args
    search = asked.get("search", "").strip()[:LONGEST_SEARCH]
    filters = {column: asked[column] for column in LISTS[name].filters if asked.get(column)}
    if name != "list":
        return Selection(name, search, filters)
    sort = asked["sort"] if asked.get("sort") in lists.SORTS else "rank"
    ticked = "uncontacted" in asked, "not_registered" in asked
    return Selection(name, search, filters, *ticked, sort, "descending" in asked)


def searched(name: str) -> Selection:
    """An adviser's students are few enough to be searched one by one."""
    return with_matches(g.connection, chosen(name)) if g.may["everyone"] else chosen(name)


def chosen_page(selection: Selection, size: int) -> Page:
    """The page of this many rows that the request asks for."""
    number = min(max(request.args.get("page", 1, int), 1), 10**6)
    return read_page(g.connection, selection, size, (number - 1) * size)


@pages.get("/")
def home() -> ResponseReturnValue:
    """An adviser starts with what is due, a registrar with the whole list, and others with the summary."""
    if not g.may["students"]:
        return redirect(url_for("oversight.summary"))
    asks_for_list = request.args.keys() & {*LIST_ARGUMENTS} - {"due"}
    return show("list" if g.may["everyone"] or asks_for_list else "due")


@pages.get(f"/{ANY_LIST}")
def show(name: str) -> ResponseReturnValue:
    """One page of a list."""
    selection = searched(name)
    page = chosen_page(selection, PAGE_ROWS)
    if name in ("due", "list") and g.run and g.may["writing"]:
        outreach.note_visit(g.connection, g.run["run_id"])
    others = None
    if selection.search and name != "students" and page.total < MOST_OTHERS:
        matching = Selection("students", selection.search, matches=selection.matches, wide=selection.wide)
        everyone = read_page(g.connection, matching, MOST_OTHERS + page.total)
        shown = {row["student_id"] for row in page.rows}
        others = replace(everyone, rows=[row for row in everyone.rows if row["student_id"] not in shown])
    add_details(g.connection, page.rows + (others.rows if others else []))
    return render_template(
        "list.html",
        selection=selection,
        page=page,
        page_rows=PAGE_ROWS,
        others=others,
        choices=lists.choices(g.connection),
        all_lists=LISTS,
        due_counts=due_counts() if name == "due" and not g.may["everyone"] else None,
    )


def due_counts() -> dict[str, int]:
    """How many of the reader's students are due for each reason."""
    return dict(g.connection.execute(query("caseloads.due_counts")).fetchall())


@pages.get("/print")
@pages.get(f"/print/{ANY_LIST}")
def printable(name: str = "list") -> ResponseReturnValue:
    """The chosen rows, laid out for paper."""
    selection = searched(name)
    page = chosen_page(selection, PRINTED_ROWS)
    add_details(g.connection, page.rows)
    return render_template("print.html", selection=selection, page=page, page_rows=PRINTED_ROWS)


@pages.get(f"/{ANY_LIST}.<any(csv, xlsx, json):kind>")
def download(name: str, kind: str) -> ResponseReturnValue:
    """The chosen rows as a file."""
    content, _ = exports.export_list(g.connection, kind, chosen(name))
    if not g.run:
        abort(404, "There is no list yet.")
    file_name = f"{'simulated-' * g.run['simulated']}{name}-{g.run['as_of']}.{kind}"
    return send_file(BytesIO(content), as_attachment=True, download_name=file_name)


@pages.get("/advisers")
def progress() -> ResponseReturnValue:
    """How far each adviser has got."""
    return render_template("progress.html", advisers=queries.rows(g.connection, query("caseloads.progress")))
