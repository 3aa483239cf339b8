"""The lists of students that staff read, and how they are searched, filtered and sorted."""

from dataclasses import dataclass, field, replace
from typing import Any

from psycopg import sql

from scorer.advising.queries import band_names
from scorer.advising.search import search_tests
from scorer.errors import ScorerError
from scorer.store.connection import Connection
from scorer.store.queries import query

FILTERS = ("programme", "adviser", "band", "status", "due")
SORTS = ("rank", "name", "student_id", "programme", "adviser", "risk", "risk_change", "last_contact")
# In the order in which to deal with them.
DUE = ("follow_up", "risen", "new", "not_reached")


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
    # What a page shows of it, beside the columns of `student_overview`.
    own_columns: tuple[str, ...] = ()
    # The columns of `student_overview` that a page shows and the view lacks, for downloads.
    added_columns: tuple[str, ...] = ()


LISTS = {
    "list": StudentList("Students to contact", "at_risk_list", "rank", FILTERS[:4], own_columns=("status",)),
    "due": StudentList(
        "What is due",
        "caseload_work",
        f"array_position(ARRAY{list(DUE)}, due), CASE due WHEN 'follow_up' THEN follow_up_on END, rank",
        ("adviser", "due"),
        "due IS NOT NULL",
        own_columns=("due",),
        added_columns=("programme", "risk", "band", "recent_change", "top_reasons", "last_contact"),
    ),
    # By name: an order by risk would be a second list, with no capacity and no regard for snoozes.
    "students": StudentList(
        "All students",
        "students",
        "plain_name",
        added_columns=("state", "programme", "risk", "band"),
    ),
    "not-registered": StudentList(
        "Not registered",
        "not_registered",
        "risk DESC",
        FILTERS[:3],
        own_columns=("next_term_code",),
        added_columns=("state", "last_contact"),
    ),
    "not-returned": StudentList(
        "Not come back",
        "not_returned",
        "last_risk DESC NULLS LAST",
        ("adviser",),
        own_columns=("last_term_code", "last_risk"),
        added_columns=("last_contact",),
    ),
    "left": StudentList(
        "Left the list",
        "left_list",
        "last_listed_on DESC, last_rank",
        own_columns=("left_because", "listed_since", "last_listed_on"),
    ),
    "unscored": StudentList("Not scored", "unscored", "plain_name", own_columns=("reason",)),
    "without-adviser": StudentList(
        "Without an adviser", "without_adviser", "risk DESC NULLS LAST", added_columns=("state",)
    ),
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
    # The ids of all who match the search, where `with_matches` has found them.
    matches: tuple[str, ...] | None = None
    # Whether the search may match too many to keep their ids.
    wide: bool = False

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
        if self.matches is None:
            tests += search_tests(self.search)
        else:
            tests.append(sql.SQL("student_id = ANY({}::text[])").format(list(self.matches)))
        return sql.SQL(" AND ").join(tests)

    def _order(self) -> sql.Composable:
        if (self.sort, self.descending) == ("rank", False):
            return sql.SQL(self.list.order)
        column = {"name": "plain_name", "risk_change": "recent_change"}.get(self.sort, self.sort)
        key: sql.Composable = sql.Identifier(column)
        if self.sort in ("programme", "adviser"):
            key = query("caseloads.plain").format(key)
        return sql.SQL("{} {} NULLS LAST, rank").format(key, sql.SQL("DESC" if self.descending else "ASC"))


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
