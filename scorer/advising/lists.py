"""The lists of students that staff read, and how they are searched, filtered, sorted and cut into pages."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from psycopg import sql

from scorer.advising.queries import Row, band_names, rows
from scorer.errors import ScorerError
from scorer.store.connection import Connection
from scorer.store.queries import query

FILTERS = ("programme", "adviser", "band", "status", "due")
SORTS = ("rank", "name", "student_id", "programme", "adviser", "risk", "risk_change", "last_contact")
# In the order in which to deal with them.
DUE = ("follow_up", "risen", "new", "not_reached")
# Each word of a search is tried against every name.
MOST_WORDS = 8


@dataclass(frozen=True)
class StudentList:
    """One list of students, and the view that holds it."""

    title: str
    view: str
    # SQL for its own order.
    order: str
    # The columns that it can be filtered by.
    filters: tuple[str, ...] = ()
    # SQL for which of the view's rows are in it.
    keeps: str = "true"


LISTS = {
    "list": StudentList("Students to contact", "at_risk_list", "rank", FILTERS[:4]),
    "due": StudentList(
        "What is due",
        "caseload_work",
        f"array_position(ARRAY{list(DUE)}, due), CASE due WHEN 'follow_up' THEN follow_up_on END, rank",
        ("adviser", "due"),
        "due IS NOT NULL",
    ),
    # By name: an order by risk would be a second list, with no capacity and no regard for snoozes.
    "students": StudentList("All students", "students", "plain_name"),
    "not-registered": StudentList("Not registered", "not_registered", "risk DESC", FILTERS[:3]),
    "not-returned": StudentList("Not come back", "not_returned", "last_risk DESC NULLS LAST", ("adviser",)),
    "left": StudentList("Left the list", "left_list", "last_listed_on DESC, last_rank"),
    "unscored": StudentList("Not scored", "unscored", "plain_name"),
    "without-adviser": StudentList("Without an adviser", "without_adviser", "risk DESC NULLS LAST"),
}


@dataclass(frozen=True)
class Selection:
    """Which rows of which list, in what order. An empty filter keeps every row."""

    # A key of LISTS.
    of: str = "list"
    search: str = ""
    # The value that each of the list's `filters` must have.
    filters: dict[str, str] = field(default_factory=dict)
    # The rest is for the at-risk list alone.
    uncontacted: bool = False
    not_registered: bool = False
    sort: str = "rank"
    descending: bool = False

    @property
    def list(self) -> StudentList:
        return LISTS[self.of]

    @property
    def is_filtered(self) -> bool:
        return bool(self.search or self.filters or self.uncontacted or self.not_registered)

    def select(self, columns: str, limit: int | None = None, skip: int = 0) -> sql.Composed:
        """The query for these columns of the chosen rows. It takes no parameters."""
        view = sql.Identifier("student_risk", self.list.view)
        return sql.SQL("SELECT {} FROM {} WHERE {} ORDER BY {}, student_id LIMIT {} OFFSET {}").format(
            sql.SQL(columns), view, self.condition(), self._order(), limit, skip
        )

    def condition(self) -> sql.Composable:
        """SQL for which of the view's rows are chosen."""
        tests: list[sql.Composable] = [sql.SQL(self.list.keeps)]
        tests += [
            sql.SQL("{} = {}").format(sql.Identifier(name), value) for name, value in self.filters.items()
        ]
        if self.uncontacted:
            tests.append(sql.SQL("coalesce(last_contact < listed_since, true)"))
        if self.not_registered:
            tests.append(sql.SQL("not_registered"))
        return sql.SQL(" AND ").join([*tests, *map(_has_word, _words(self.search))])

    def _order(self) -> sql.Composable:
        if (self.sort, self.descending) == ("rank", False):
            return sql.SQL(self.list.order)
        column = {"name": "plain_name", "risk_change": "recent_change"}.get(self.sort, self.sort)
        key: sql.Composable = sql.Identifier(column)
        if self.sort in ("programme", "adviser"):
            key = query("caseloads.plain").format(key)
        return sql.SQL("{} {} NULLS LAST, rank").format(key, sql.SQL("DESC" if self.descending else "ASC"))


def _words(search: str) -> list[str]:
    return re.findall(r"[^\s,]+", search)[:MOST_WORDS]


def _has_word(word: str) -> sql.Composable:
    """The word is in the id, or each of its parts is in the name: O'Brien also finds O Brien."""
    parts = re.findall(r"[^-.'`\u2018\u2019]+", word)[:MOST_WORDS] or [word]
    plain = (query("caseloads.plain").format(sql.Literal(part) + sql.SQL("::text")) for part in parts)
    in_name = sql.SQL(" AND ").join(
        sql.SQL("strpos(plain_name, nullif({}, '')) > 0").format(p) for p in plain
    )
    return sql.SQL('({} OR strpos(lower(student_id), lower({} COLLATE "C")) > 0)').format(in_name, word)


@dataclass(frozen=True)
class Page:
    """Some of a selection's rows."""

    rows: list[Row]
    # How many rows come before these, and how many there are in all.
    skipped: int
    total: int


def read_page(connection: Connection, selection: Selection, limit: int | None, skip: int = 0) -> Page:
    """The ids are found and counted first, so that the other columns are looked up for one page only."""
    found = connection.execute(selection.select("student_id, count(*) OVER ()", limit, skip)).fetchall()
    if not found:
        # Past the end, as when the last student of a page has been dealt with, the first page is shown.
        return read_page(connection, selection, limit) if skip else Page([], 0, 0)
    ids = [student_id for student_id, _ in found]
    by_id = rows_of(connection, selection.list.view, ids)
    return Page([by_id[student_id][0] for student_id in ids], skip, found[0][1])


def rows_of(connection: Connection, view: str, ids: list[str]) -> dict[str, list[Row]]:
    """Each of these students' rows in a view."""
    select = sql.SQL("SELECT * FROM student_risk.{} WHERE student_id = ANY(%s)").format(sql.Identifier(view))
    by_id: dict[str, list[Row]] = {student_id: [] for student_id in ids}
    for row in rows(connection, select, ids):
        by_id[row["student_id"]].append(row)
    return by_id


def facts_of(connection: Connection, ids: list[str]) -> dict[str, list[Row]]:
    """Each student's email, phone and other facts to show, in the config's order."""
    facts = rows_of(connection, "student_facts", ids)
    return {student_id: sorted(own, key=lambda fact: fact["position"]) for student_id, own in facts.items()}


def count(connection: Connection, selection: Selection) -> int:
    """How many rows the selection has."""
    view = sql.Identifier("student_risk", selection.list.view)
    select = sql.SQL("SELECT count(*) FROM {} WHERE {}").format(view, selection.condition())
    return connection.execute(select).fetchall()[0][0]


def choices(connection: Connection) -> dict[str, list[str]]:
    """What each filter may be set to."""
    in_order = query("caseloads.choices").format(query("caseloads.plain").format(sql.Identifier("choice")))
    stored = dict(connection.execute(in_order).fetchall())
    return {
        "programme": stored.get("programme", []),
        "adviser": stored.get("adviser", []),
        "band": band_names(connection),
        "status": ["new", "continuing", "added"],
        "due": list(DUE),
    }


def as_stored(connection: Connection, selection: Selection) -> Selection:
    """The selection, with each filter that was typed in another letter case spelt as the list has it."""
    if not selection.filters:
        return selection
    known = choices(connection)
    spelt: dict[str, Any] = {}
    for name, typed in selection.filters.items():
        if name not in selection.list.filters:
            raise ScorerError(f"This list cannot be filtered by {name}. Leave out --{name}.")
        alike = {choice.casefold(): choice for choice in known[name]}
        spelt[name] = typed if typed in known[name] else alike.get(typed.casefold(), typed)
    return replace(selection, filters=spelt)
