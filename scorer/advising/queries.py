"""Reads the list and one student from the readers' views, so that each login gets only what is its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from psycopg import sql
from psycopg.rows import dict_row

from scorer.errors import ScorerError
from scorer.store.connection import Connection

Row = dict[str, Any]

SORTS = ("rank", "name", "student_id", "programme", "adviser", "risk", "risk_change", "last_contact")


@dataclass(frozen=True)
class Selection:
    """Which rows of the list, in what order. An empty filter keeps every row."""

    search: str = ""
    programme: str = ""
    adviser: str = ""
    band: str = ""
    status: str = ""
    uncontacted: bool = False
    sort: str = "rank"
    descending: bool = False

    @property
    def is_filtered(self) -> bool:
        return self != Selection(sort=self.sort, descending=self.descending)

    def condition(self) -> sql.Composable:
        tests: list[sql.Composable] = [sql.SQL("true")]
        for column in ("programme", "adviser", "band", "status"):
            if value := getattr(self, column):
                tests.append(sql.SQL("{} = {}").format(sql.Identifier(column), value))
        if self.uncontacted:
            tests.append(sql.SQL("(last_contact IS NULL OR last_contact < listed_since)"))
        return sql.SQL(" AND ").join([*tests, matching(self.search)])

    def order(self) -> sql.Composable:
        if (self.sort, self.descending) == ("rank", False):
            # The view's own order, which needs no sorting.
            return sql.SQL("rank, student_id")
        direction = sql.SQL("DESC" if self.descending else "ASC")
        return sql.SQL("{} {} NULLS LAST, rank, student_id").format(sql.Identifier(self.sort), direction)


def matching(search: str) -> sql.Composable:
    """Every word is in the name or id, whatever its case and accents."""
    plain = r"""lower(regexp_replace(normalize({}, NFD), '[\u0300-\u036f]', '', 'g') COLLATE "default")"""
    text = sql.SQL(plain).format(sql.SQL("concat_ws(' ', name, student_id)"))
    tests = [
        sql.SQL("strpos({}, {}) > 0").format(text, sql.SQL(plain).format(word)) for word in search.split()
    ]
    return sql.SQL(" AND ").join([sql.SQL("true"), *tests])


@contextmanager
def snapshot(connection: Connection) -> Iterator[None]:
    """Queries inside it see one and the same run, even if another is published meanwhile."""
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL jit = off")
        yield


def rows(connection: Connection, query: str | sql.Composed, *parameters: Any) -> list[Row]:
    statement = query.encode() if isinstance(query, str) else query
    return connection.cursor(row_factory=dict_row).execute(statement, parameters or None).fetchall()


def first(connection: Connection, query: str | sql.Composed, *parameters: Any) -> Row | None:
    return next(iter(rows(connection, query, *parameters)), None)


def published_run(connection: Connection) -> Row | None:
    """With the outcome that risk is the chance of, and whether a later run has failed."""
    return first(
        connection,
        """
        SELECT *,
            (
                SELECT at_risk_outcome FROM student_risk.model_versions
                ORDER BY status = 'champion' DESC, model_version DESC LIMIT 1
            ),
            EXISTS (
                SELECT FROM student_risk.runs AS later WHERE later.run_id > runs.run_id AND status = 'failed'
            ) AS failed_since
        FROM student_risk.runs WHERE published
        """,
    )


def list_query(selection: Selection, limit: int | None = None) -> sql.Composed:
    template = sql.SQL("SELECT * FROM student_risk.at_risk_list WHERE {} ORDER BY {}")
    query = template.format(selection.condition(), selection.order())
    return query + sql.SQL(" LIMIT {}").format(limit) if limit else query


def band_names(connection: Connection) -> list[str]:
    return [band for (band,) in connection.execute("SELECT band FROM student_risk.bands ORDER BY position")]


def list_choices(connection: Connection) -> dict[str, list[str]]:
    """What each of the list's filters may be set to."""
    query = (
        "SELECT filter, array_agg(choice ORDER BY lower(choice)) FROM student_risk.list_filters GROUP BY 1"
    )
    choices = dict(connection.execute(query).fetchall())
    return {
        "programme": choices.get("programme", []),
        "adviser": choices.get("adviser", []),
        "band": band_names(connection),
        "status": ["new", "continuing", "added"],
    }


def as_stored(connection: Connection, selection: Selection) -> Selection:
    """The selection, with each filter that was typed in another letter case spelt as the list has it."""
    if not selection.is_filtered:
        return selection
    spelt: dict[str, Any] = {}
    for name, choices in list_choices(connection).items():
        if (typed := getattr(selection, name)) not in choices:
            spelt[name] = {choice.casefold(): choice for choice in choices}.get(typed.casefold(), typed)
    return replace(selection, **spelt)


def count_listed(connection: Connection, selection: Selection) -> int:
    query = sql.SQL("SELECT count(*) FROM student_risk.at_risk_list WHERE {}").format(selection.condition())
    return connection.execute(query).fetchall()[0][0]


@dataclass(frozen=True)
class Student:
    identity: Row
    score: Row | None
    listing: Row | None
    unscored: Row | None
    probabilities: list[Row]
    contributions: list[Row]
    reasons: list[Row]
    history: list[Row]
    contacts: list[Row]
    overrides: list[Row]


def no_such_student(student_id: str) -> ScorerError:
    return ScorerError(f"There is no student with the id {student_id!r}. Leading zeros and case count.")


def read_student(connection: Connection, student_id: str) -> Student | None:
    """None alike for a student who does not exist and for one whom the login may not see."""

    def read(view: str, order: str = "student_id") -> list[Row]:
        query = sql.SQL("SELECT * FROM student_risk.{} WHERE student_id = %s ORDER BY {}")
        return rows(connection, query.format(sql.Identifier(view), sql.SQL(order)), student_id)

    def one(view: str) -> Row | None:
        return next(iter(read(view)), None)

    if not (identity := one("students")):
        return None
    return Student(
        identity=identity,
        score=one("current_scores"),
        listing=one("at_risk_list"),
        unscored=one("unscored"),
        probabilities=read("outcome_probabilities", "probability DESC"),
        contributions=read("branch_contributions", "contribution DESC"),
        reasons=read("reasons", "position"),
        history=read("score_history", "first_run"),
        contacts=read("outreach", "contacted_on DESC, contact_id DESC"),
        overrides=read("overrides", "override_id DESC"),
    )
