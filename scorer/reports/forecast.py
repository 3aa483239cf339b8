"""The forecast in words and tables."""

from collections.abc import Iterable

from scorer.advising.queries import Row, rows
from scorer.advising.wording import day, words
from scorer.config.spelling import suggestion
from scorer.config.target import MAIN
from scorer.disclosure import SMALLEST_ROUNDED_BASE
from scorer.errors import ScorerError
from scorer.reports.brief import ROUNDED, Brief, Section, Tile
from scorer.reports.table import Table
from scorer.store.connection import Connection
from scorer.store.queries import query
from scorer.wording import ABSENT, count, percent

# For the outcomes that mean the same at every college: a heading, and what follows "we expect so many".
OUTCOMES = {
    "dropout": ("Will have left", "to have left"),
    "enrolled": ("Still enrolled", "to be still enrolled"),
    "graduate": ("Graduated", "to have graduated"),
    "graduated": ("Graduated", "to have graduated"),
    "not_graduated": ("Not graduated", "not to have graduated"),
    "passed": ("Pass every course", "to pass every course"),
    "not_passed": ("Do not pass a course", "to fail or withdraw from a course"),
}
LATEST_ENTRY_TERMS = 12
RANGE = (
    "The real number should fall in the range 9 times in 10. It allows for each student's luck, and for how "
    "far the model has been wrong about whole years and programmes. It cannot foresee a change of policy."
)


def forecast_targets(connection: Connection) -> list[str]:
    """The targets that have a forecast for this login, with the main one first."""
    return [row["target"] for row in rows(connection, query("oversight.forecast_targets"))]


def read_forecast(connection: Connection, target: str, disclosed: bool = False) -> list[Row]:
    """The rows that the login may read. The owner can ask for the `disclosed` ones, to pass on."""
    targets = forecast_targets(connection)
    if targets and target not in (MAIN, *targets):
        raise ScorerError(f"There is no forecast for a target {target!r}. {suggestion(target, targets)}")
    return rows(
        connection, query("oversight.disclosed_forecast" if disclosed else "oversight.forecast"), target
    )


def forecast_brief(found: list[Row]) -> Brief:
    """From one target's rows of `outcome_forecast`, with the latest entry terms first."""
    if not found:
        return Brief(
            "Forecast", ["There is no forecast yet. The next run that scores 10 students writes one."]
        )
    totals = [row for row in found if row["entry_term"] is None]
    everybody, first_years = ([row for row in totals if row["first_years"] == flag] for flag in (False, True))
    # Those who stay come first, and the at-risk outcome last.
    college = sorted(_of(everybody, None), key=lambda row: (row["at_risk"], -row["expected"]))
    outcomes, at_risk = [row["outcome"] for row in college], college[-1]

    conclusion = [
        f"Of the {count(at_risk['students'])} students here on {day(at_risk['counted_on'])}, "
        f"we expect {_expectations(college)}.",
        f"That last figure, {percent(_share(at_risk))} of them, is very likely to lie between "
        f"{_whole(at_risk['low'])} and {_whole(at_risk['high'])}. It comes from each student's chance of "
        f"{at_risk['meaning']}.",
    ]
    sections = [Section("By programme", _by_programme(everybody, outcomes))]
    if new := sorted(_of(first_years, None), key=lambda row: outcomes.index(row["outcome"])):
        conclusion.append(f"Of the {count(new[0]['students'])} first-years, we expect {_expectations(new)}.")
        sections.append(Section("First-years, by programme", _by_programme(first_years, outcomes)))
    if by_entry := [row for row in _of(found, None) if row["entry_term"]]:
        lines = [_line(row["entry_term"], [row], outcomes[-1:]) for row in by_entry[:LATEST_ENTRY_TERMS]]
        more = "Earlier terms are in the forecast view." if len(by_entry) > len(lines) else ""
        sections.append(
            Section("By term of entry", Table(_headers("First enrolled", outcomes[-1:]), lines), more)
        )

    terms = {
        "Expected": "The sum of the students' chances. It is about groups, and names nobody.",
        "Range": RANGE,
    }
    if new:
        terms["First-years"] = "Students who first enrolled less than a year before this term began."
    if not at_risk["exact"]:
        terms["Rounding"] = ROUNDED
    tiles = [
        Tile(
            _wording(row["outcome"])[0],
            _whole(row["expected"]),
            f"{_whole(row['low'])} to {_whole(row['high'])}",
        )
        for row in college
    ]
    return Brief(
        "Forecast", conclusion, [Tile("Students", count(at_risk["students"])), *tiles], sections, terms
    )


def _of(found: Iterable[Row], programme: str | None) -> list[Row]:
    return [row for row in found if row["programme"] == programme]


def _wording(outcome: str) -> tuple[str, str]:
    return OUTCOMES.get(outcome.casefold(), (f"End as {words(outcome)}", f"to end as “{words(outcome)}”"))


def _expectations(found: list[Row]) -> str:
    *others, last = (f"{_whole(row['expected'])} {_wording(row['outcome'])[1]}" for row in found)
    return f"about {', '.join(others)} and {last}" if others else f"about {last}"


def _whole(students: float) -> str:
    return count(round(students))


def _share(row: Row) -> float | None:
    """A share of rounded counts is too rough to give for a small group."""
    enough = row["exact"] or row["students"] >= SMALLEST_ROUNDED_BASE
    return row["expected"] / row["students"] if enough else None


def _headers(first: str, outcomes: list[str]) -> list[str]:
    *others, at_risk = (_wording(outcome)[0] for outcome in outcomes)
    return [first, "Students", *others, at_risk, "Share at risk"]


def _line(name: str, found: list[Row], outcomes: list[str]) -> list[str]:
    by_outcome = {row["outcome"]: row for row in found}
    cells = [
        f"{_whole(row['expected'])} ({_whole(row['low'])} to {_whole(row['high'])})" if row else ABSENT
        for row in map(by_outcome.get, outcomes)
    ]
    return [name, count(found[0]["students"]), *cells, percent(_share(by_outcome[outcomes[-1]]))]


def _by_programme(found: list[Row], outcomes: list[str]) -> Table:
    """The whole college, and then the programmes with the most students at risk first."""
    at_risk = sorted((row for row in found if row["at_risk"] and row["programme"]), key=_most_at_risk)
    names = [row["programme"] for row in at_risk if row["programme"] != "No programme" or len(at_risk) > 1]
    lines = [_line(name or "All programmes", _of(found, name), outcomes) for name in (None, *names)]
    return Table(_headers("Programme", outcomes), lines)


def _most_at_risk(row: Row) -> tuple[float, int, str]:
    return -row["expected"], -row["students"], row["programme"]
