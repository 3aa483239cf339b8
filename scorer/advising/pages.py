"""Reads a list a page at a time, with each student's details."""

from dataclasses import dataclass, replace

from psycopg import sql

from scorer.advising.lists import Selection, count
from scorer.advising.queries import Row, rows
from scorer.advising.search import search_tests
from scorer.store.connection import Connection
from scorer.store.queries import query

# A search is made first among all students, unless it matches more than these.
FEW_MATCHES = 10_000
# A wider search of a list stops this many rows past the start of its page.
MOST_COUNTED = 300


def with_matches(connection: Connection, selection: Selection) -> Selection:
    """The selection with its search already made. It is for a reader who sees every student."""
    if not selection.search:
        return selection
    if selection.of == "students":
        # Reading its first page is itself the search.
        return replace(selection, wide=True)
    tests = sql.SQL(" AND ").join(search_tests(selection.search))
    [(ids,)] = connection.execute(query("caseloads.matches").format(tests=tests, most=FEW_MATCHES + 1))
    return (
        replace(selection, matches=tuple(ids)) if len(ids) <= FEW_MATCHES else replace(selection, wide=True)
    )


@dataclass(frozen=True)
class Page:
    """Some of a selection's rows."""

    rows: list[Row]
    # How many rows come before these, and how many there are in all.
    skipped: int
    total: int
    # Whether more than `total` match, and were not counted.
    uncounted: bool = False


def read_page(connection: Connection, selection: Selection, limit: int, skip: int = 0) -> Page:
    """Each row has the student's id and the list's `own_columns`. `add_details` looks up the rest."""
    columns = ", ".join(["student_id", *selection.list.own_columns])
    read = _read_first_matches if selection.wide else _read_counted
    page = read(connection, selection, columns, limit, skip)
    # Past the end, as when the last student of a page has been dealt with, the first page is shown.
    return read_page(connection, selection, limit) if skip and not page.rows else page


def _read_counted(connection: Connection, selection: Selection, columns: str, limit: int, skip: int) -> Page:
    # A list in the order of an index is quicker to count by itself. The others are read through only once.
    total = "NULL" if selection.of == "students" and not selection.search else "count(*) OVER ()"
    found = rows(connection, selection.select(f"{columns}, {total} AS total", limit, skip))
    return Page(found, skip, (found[0]["total"] or count(connection, selection)) if found else 0)


def _read_first_matches(
    connection: Connection, selection: Selection, columns: str, limit: int, skip: int
) -> Page:
    """Tries names from the top of the list, until enough have matched."""
    if selection.of == "students":
        # Its names need no looking up, so it can count further.
        most = FEW_MATCHES
        search = selection.select(columns, most + 1, skip)
    else:
        most = MOST_COUNTED
        search = query("caseloads.search_in_order").format(
            listed=replace(selection, search="").select(columns),
            tests=sql.SQL(" AND ").join(search_tests(selection.search)),
            skip=skip,
            most=most + 1,
        )
    found = rows(connection, search)
    return Page(found[:limit], skip, skip + min(len(found), most), len(found) > most)


def add_details(connection: Connection, found: list[Row]) -> None:
    """Gives each row its student's overview, and their `facts`."""
    if ids := [row["student_id"] for row in found]:
        facts, overviews = facts_of(connection, ids), rows_of(connection, "student_overview", ids)
        for row in found:
            row |= overviews[row["student_id"]][0] | row | {"facts": facts[row["student_id"]]}


def rows_of(connection: Connection, view: str, ids: list[str], columns: str = "*") -> dict[str, list[Row]]:
    """Each of these students' rows in a view."""
    select = sql.SQL("SELECT {} FROM student_risk.{} WHERE student_id = ANY(%s)").format(
        sql.SQL(columns), sql.Identifier(view)
    )
    by_id: dict[str, list[Row]] = {student_id: [] for student_id in ids}
    for row in rows(connection, select, ids):
        by_id[row["student_id"]].append(row)
    return by_id


def facts_of(connection: Connection, ids: list[str]) -> dict[str, list[Row]]:
    """Each student's email, phone and other facts to show, in the config's order."""
    facts = rows_of(connection, "student_facts", ids)
    return {student_id: sorted(own, key=lambda fact: fact["position"]) for student_id, own in facts.items()}
