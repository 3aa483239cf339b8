"""Removes the stored rows that a file or source no longer has. The rows that it has are staged."""

from psycopg import sql

from scorer.config import Config
from scorer.records.loading.sheet import Sheet
from scorer.records.loading.writing import KEYS, STAGED, same_key, table_of
from scorer.store.connection import Connection

IN_STAGED_TERMS = sql.SQL("term_code IN (SELECT DISTINCT term_code FROM pg_temp.staged)")


def not_staged(kind: str, scope: sql.Composable) -> sql.Composed:
    return sql.SQL("FROM {} AS stored WHERE {} AND NOT EXISTS (SELECT FROM {} WHERE {})").format(
        table_of(kind), scope, STAGED, same_key(KEYS[kind])
    )


def remove(connection: Connection, kind: str, scope: sql.Composable) -> int:
    return connection.execute(sql.SQL("DELETE {}").format(not_staged(kind, scope))).rowcount


def remove_others(connection: Connection, config: Config, kind: str, sheet: Sheet) -> int:
    """Only rows of the file's terms go. A file of this year's students or terms never takes the history."""
    unused = sql.SQL(
        """
        NOT EXISTS (SELECT FROM scorer.enrolments WHERE {0} = stored.{0})
        AND NOT EXISTS (SELECT FROM scorer.outcomes WHERE {0} = stored.{0})
        """
    ).format(sql.Identifier(KEYS[kind][0]))
    scope: sql.Composable
    match kind:
        case "terms":
            # An empty term between others still counts towards the horizon.
            later = "starts_on >= (SELECT min(starts_on) FROM pg_temp.staged) AND "
            scope = sql.SQL(later) + unused
        case "students":
            scope = sql.SQL("outcome IS NULL AND ") + unused
        case "advisers":
            scope = sql.SQL("true")
        case "outcomes" if config.records.outcomes.kind not in sheet.columns:
            # A file of awards says nothing about withdrawals.
            scope = IN_STAGED_TERMS + sql.SQL(" AND kind IN (SELECT DISTINCT kind FROM pg_temp.staged)")
        case "outcomes":
            # Nor does one of withdrawals about awards, whose loss would turn graduates into dropouts.
            scope = IN_STAGED_TERMS + sql.SQL(
                " AND (kind <> 'award' OR kind IN (SELECT kind FROM pg_temp.staged))"
            )
        case _:
            scope = IN_STAGED_TERMS
    return remove(connection, kind, scope)


def remove_outcomes_of_source(connection: Connection, replace: bool) -> int:
    """Takes back what the source gave before. Terms before its earliest may only have left its window."""
    connection.execute(
        sql.SQL(
            "UPDATE scorer.outcomes AS stored SET from_source = true FROM {} WHERE NOT from_source AND {}"
        ).format(STAGED, same_key(KEYS["outcomes"]))
    )
    covered = sql.SQL(
        """
        from_source AND term_code IN (
            SELECT term_code FROM scorer.terms
            WHERE starts_on >= (SELECT min(starts_on) FROM scorer.terms WHERE {})
        )
        """
    ).format(IN_STAGED_TERMS)
    return remove(connection, "outcomes", covered) if replace else 0


def remove_unassigned(connection: Connection) -> int:
    """A student whose adviser is left empty has none."""
    return connection.execute(
        """
        WITH unassigned AS (DELETE FROM pg_temp.staged WHERE adviser IS NULL RETURNING student_id)
        DELETE FROM scorer.advisers WHERE student_id IN (TABLE unassigned)
        """
    ).rowcount
