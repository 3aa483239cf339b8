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
# In bytes. A shorter word would be found by chance where two names meet.
RUNS_OVER_SPACES = 6
# A search is made first among all students, unless it matches more than these.
FEW_MATCHES = 10_000
# In a long list, a wider search stops this many rows past the start of its page.
MOST_COUNTED = 1_000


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
    # Whether it can hold most of the college, in an order that no index has.
    long: bool = False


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
        long=True,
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
        "Without an adviser", "without_adviser", "risk DESC NULLS LAST", added_columns=("state",), long=True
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
    # Whether it found too many to keep.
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
            tests += _search_tests(self.search)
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


def _search_tests(search: str) -> list[sql.Composable]:
    """The longest word comes first, as it rules out most names."""
    words = sorted(re.findall(r"[^\s,]+", search)[:MOST_WORDS], key=len, reverse=True)
    return [_has_word(word, alone=len(words) == 1) for word in words]


def _has_word(word: str, alone: bool) -> sql.Composable:
    """Each part of the word is in the name, so that O'Brien also finds O Brien. Or the word is in the id."""
    parts = re.findall(r"[^-.'`\u00b4\u2018\u2019]+", word)[:MOST_WORDS] or [word]
    parts.sort(key=len, reverse=True)
    in_name = sql.SQL(" AND ").join(map(_in_name, parts))
    # Beside other words, one with no digit is part of a name.
    if not (alone or any(map(str.isdigit, word))):
        return in_name
    in_id = query("caseloads.holds").format(
        text=sql.SQL("student_id" if word.lower() == word.upper() else "lower(student_id)"),
        part=sql.SQL('lower({} COLLATE "C")').format(word),
    )
    return sql.SQL("({} OR {})").format(in_name, in_id)


def _in_name(part: str) -> sql.Composable:
    """A long part may run over a space, as delacruz does. Chinese and Japanese names are long sooner."""
    long = len(part.encode()) >= RUNS_OVER_SPACES
    return query("caseloads.holds_across_spaces" if long else "caseloads.holds").format(
        text=sql.Identifier("plain_name"),
        part=query("caseloads.plain").format(sql.Literal(part) + sql.SQL("::text")),
    )


def with_matches(connection: Connection, selection: Selection) -> Selection:
    """The selection with its search already made. It is for a reader who sees every student."""
    if not selection.search or selection.of == "students":
        return selection
    tests = sql.SQL(" AND ").join(_search_tests(selection.search))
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
    unmade = selection.search and selection.matches is None
    wide = unmade if selection.of == "students" else selection.wide and selection.list.long
    page = (_read_first_matches if wide else _read_counted)(connection, selection, columns, limit, skip)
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
        search = selection.select(columns, MOST_COUNTED + 1, skip)
    else:
        search = query("caseloads.search_in_order").format(
            listed=replace(selection, search="").select(columns),
            tests=sql.SQL(" AND ").join(_search_tests(selection.search)),
            skip=skip,
            most=MOST_COUNTED + 1,
        )
    found = rows(connection, search)
    return Page(found[:limit], skip, skip + min(len(found), MOST_COUNTED), len(found) > MOST_COUNTED)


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
