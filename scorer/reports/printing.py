"""Prints the list, and one student, in the terminal."""

from collections.abc import Callable, Sequence

from scorer.advising import lists, queries, wording
from scorer.advising.lists import Selection
from scorer.advising.queries import Row, Student
from scorer.advising.wording import percent, points, words
from scorer.errors import ScorerError
from scorer.store.connection import Connection
from scorer.terminal import console, print_table, say

# Narrower than this, a terminal gets only the main columns.
WIDE = 150
BAR_WIDTH = 20


def require_run(connection: Connection) -> Row:
    if run := queries.published_run(connection):
        return run
    raise ScorerError("No run has been published yet. Load the records, then run `scorer run`.")


def print_origin(run: Row) -> None:
    if run["simulated"]:
        say(wording.SIMULATED)
    term = f", term {run['term_code']}" if run["term_code"] else ""
    say(f"Run {run['run_id']}{term}, with data as of {run['as_of']}.")
    if run["records_changed_on"]:
        say(f"The records last changed on {run['records_changed_on']}.")
    if run["students_scored"] == 0:
        say(wording.NOBODY_CURRENT)
    if run["warning"]:
        say(f"{run['warning']} See `scorer status`.")


def print_list(connection: Connection, limit: int | None = None, selection: Selection | None = None) -> None:
    selection = selection or Selection()
    with queries.snapshot(connection):
        run = require_run(connection)
        listed = queries.rows(connection, selection.select("*", limit))
        total = lists.count(connection, selection) if len(listed) == limit else len(listed)
    print_origin(run)
    if not listed:
        say("Nobody on the list matches." if selection.is_filtered else "Nobody is on the list.")
        if selection.of == "not-registered":
            say("It holds current students, once half of them have registered for next term.")
        return
    cells = list_cells(wide=console().width >= WIDE or selection.of != "list")
    shown = {header: cell for header, cell in cells.items() if any(cell(row) for row in listed)}
    say()
    rows = [[cell(row) for cell in shown.values()] for row in listed]
    print_table(list(shown), rows, ("#", "Risk", "Week"))
    say()
    part = f"The first {limit:,} of " if total > len(listed) else ""
    say(f"{part}{total:,} {'on the list' if selection.of == 'list' else selection.list.title.lower()}.")
    say(f"Risk is {wording.risk_meaning(run)}.")
    say(wording.ASSOCIATIONS)


def list_cells(wide: bool) -> dict[str, Callable[[Row], object]]:
    """How to write each column. One that is empty in every row is not shown."""
    cells: dict[str, Callable[[Row], object]] = {
        "#": lambda row: row.get("rank", "") if row.get("status") != "added" else "added",
        "Student": lambda row: row["student_id"],
        "Name": lambda row: row["name"],
        "Risk": lambda row: percent(row.get("risk")),
    }
    details: dict[str, Callable[[Row], object]] = {
        "Last term": lambda row: row.get("last_term_code"),
        "Risk then": lambda row: percent(row.get("last_risk")),
        "Week": lambda row: points(row.get("recent_change")),
        "Band": lambda row: row.get("band"),
        "Status": lambda row: row.get("status"),
        "Programme": lambda row: row.get("programme"),
        "Adviser": lambda row: row["adviser"],
        "Last contact": lambda row: row.get("last_contact"),
    }
    last: dict[str, Callable[[Row], object]] = {
        "Next term": lambda row: "not registered" if row.get("not_registered") else "",
        "Top reason": lambda row: (row.get("top_reasons") or "").split(" | ")[0],
    }
    return cells | (details if wide else {}) | last


def print_student(connection: Connection, student_id: str) -> None:
    with queries.snapshot(connection):
        run = require_run(connection)
        student = queries.read_student(connection, student_id)
    if student is None:
        raise queries.no_such_student(student_id)
    print_origin(run)
    say()
    overview = student.overview
    say("  ".join(filter(None, [student_id, overview["name"]])))
    for fact in student.facts:
        say(f"{fact['label']}: {fact['value']}")
    if overview["departure"]:
        say(f"On no list. {wording.state(overview['departure'])}.")
    if student.score:
        print_score(student, student.score, run)
    elif overview["unscored_because"]:
        say(f"Not scored: {overview['unscored_because']}")
    elif not overview["departure"]:
        say("Not scored: not a current student in this run.")
    print_past(student)


def print_score(student: Student, score: Row, run: Row) -> None:
    meaning = wording.risk_meaning(run)
    say(f"Risk {percent(score['risk'])}: {meaning}.")
    facts = {
        "Band": score["band"],
        "On the list": student.overview["rank"]
        or (student.overview["state"] == "added" and "added by staff"),
        "Points since last week": points(student.overview["recent_change"]),
        "Programme": score["programme"],
        "Adviser": score["adviser"],
        "Checkpoint": f"{words(score['checkpoint'])}, by model {score['model_version']}",
        "Outcomes": ", ".join(
            f"{wording.outcome(row['outcome'], run)} {percent(row['probability'])}"
            for row in student.probabilities
        ),
    }
    for label, fact in facts.items():
        if fact:
            say(f"{label}: {fact}")
    scale = BAR_WIDTH / max([1.0, *(abs(row["contribution"]) for row in student.contributions)])
    parts = [("baseline", f"{score['baseline']:+.2f}", "")]
    for row in student.contributions:
        bar = ("+" if row["contribution"] > 0 else "-") * round(abs(row["contribution"]) * scale)
        parts.append((row["branch"], f"{row['contribution']:+.2f}", bar))
    say()
    print_table(["Branch", "Log-odds", ""], parts, ["Log-odds"])
    say()
    if student.reasons:
        reasons = [(row["reason"], row["branch"], f"{row['contribution']:+.2f}") for row in student.reasons]
        print_table(["Reason", "Branch", "Log-odds"], reasons, ["Log-odds"])
        for action in dict.fromkeys(row["action"] for row in student.reasons if row["action"]):
            say(f"Next step: {action}")
    else:
        say("No single fact that may be shown raises this student's risk.")
    say()
    say(wording.ASSOCIATIONS)


def print_past(student: Student) -> None:
    history = [
        (row["scored_on"], row["term_code"], words(row["checkpoint"]), percent(row["risk"]))
        for row in student.history
        if row["comparable"]
    ]
    contacts = [
        (
            row["contacted_on"],
            row["channel"],
            "Struck out" if row["struck"] else wording.OUTCOMES.get(row["outcome"]),
            row["follow_up_on"],
            row["author"],
            row["note"],
        )
        for row in student.contacts
    ]
    overrides = [
        (row["kind"], row["expires_on"], row["author"], row["reason"])
        for row in student.overrides
        if row["standing"]
    ]
    tables: list[tuple[list[str], Sequence[Sequence[object]]]] = [
        (
            ["Scored on", "Term", "Checkpoint", "Risk"],
            history if len(history) > 1 or not student.score else [],
        ),
        (["Contacted on", "By way of", "Outcome", "Follow up on", "By", "Note"], contacts),
        (["Override", "Expires on", "By", "Reason"], overrides),
    ]
    for headers, rows in tables:
        if rows:
            say()
            print_table(headers, rows, ["Risk"])
