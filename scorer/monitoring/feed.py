"""Stops a night whose records have plainly gone wrong, before it trains or publishes anything."""

from scorer.errors import ScorerError
from scorer.findings import Finding
from scorer.monitoring.empty_columns import find_empty_columns
from scorer.monitoring.population import find_collapse
from scorer.monitoring.published import last_published_run
from scorer.store.connection import Connection
from scorer.targets import Target


def check_feed(connection: Connection, target: Target, accept: bool) -> list[Finding]:
    """Raises a ScorerError that names each fault, unless the operator accepts it tonight or did before.

    Call it in the publishing transaction, so that a night that fails has accepted nothing.
    """
    students = sum(map(len, target.current.values()))
    previous = last_published_run(connection)
    accepted_terms, accepted_columns = _accepted(connection, "population"), _accepted(connection, "column")
    collapse = find_collapse(connection, target, previous, accepted_terms)
    empty, filled = find_empty_columns(connection, target, previous)
    newly_empty = [name for name in empty if name not in accepted_columns]

    faults = ([collapse] if collapse else []) + [empty[name] for name in newly_empty]
    if faults and not accept:
        advice = "Load the missing records, or, if the change is real, run `scorer run --accept-change`."
        raise ScorerError(" ".join([*faults, advice]))

    alerts = [
        Finding("empty_column", name, f"{fault} This was accepted, and the model reads it as missing.")
        for name, fault in empty.items()
    ]
    for name in newly_empty:
        _accept(connection, "column", name, students)
    # Once a column is back, its going again is news.
    connection.execute(
        "DELETE FROM scorer.accepted_changes WHERE kind = 'column' AND subject = ANY(%s)", (filled,)
    )
    if collapse:
        message = f"{collapse} This was accepted."
        # With no calendar, tonight's run is tomorrow's reference, and there is nothing to remember.
        if target.term_code is not None:
            _accept(connection, "population", target.term_code, students)
            message += " To train on this term's labels too, add it to monitoring.complete_terms."
        alerts.insert(0, Finding("population", target.term_code or "students", message))
    return alerts


def _accepted(connection: Connection, kind: str) -> dict[str, int]:
    query = "SELECT subject, students FROM scorer.accepted_changes WHERE kind = %s"
    return dict(connection.execute(query, (kind,)).fetchall())


def _accept(connection: Connection, kind: str, subject: str, students: int) -> None:
    connection.execute(
        """
        INSERT INTO scorer.accepted_changes (kind, subject, students) VALUES (%s, %s, %s)
        ON CONFLICT (kind, subject) DO UPDATE
        SET students = excluded.students, accepted_at = DEFAULT, accepted_by = DEFAULT
        """,
        (kind, subject, students),
    )
