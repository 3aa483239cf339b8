"""What outreach has achieved, in words."""

from collections.abc import Callable
from dataclasses import asdict

from scorer.advising.queries import Row, first, published_run
from scorer.config import Config
from scorer.reports.brief import ROUNDED, Brief, Section, Tile
from scorer.reports.table import Table
from scorer.store.connection import Connection
from scorer.store.queries import query
from scorer.wording import count, percent

TITLE = "Impact of outreach"
OPENINGS = {
    "no_contacts": "There are too few to tell whether outreach helps. So far, nobody has logged a contact "
    "with a listed student whose outcome is known.",
    "too_few": "There are too few to tell whether outreach helps.",
    "no_clear_effect": "Outreach has made no clear difference to how many students stay.",
    "helped": "Outreach appears to help: students whom we tried to reach stayed more often.",
    "worse": "Students whom we tried to reach stayed less often than others at the same risk. Staff may be "
    "choosing students whom they know to be in more trouble than the records show.",
    "doubtful": "It cannot be told whether outreach helps. Students with a contact stayed more often, but "
    "that may only be who answers.",
}
SIDES = {
    "tried": ("Listed, and we tried to reach them", "Listed, and not tried"),
    "listed": ("On the list", "Just under the list's cut"),
}
METHODS = {
    "tried": "Listed students whom staff tried to reach are compared with listed students at the same risk "
    "whom they did not. Those who left the list before their turn could come count for less.",
    "listed": "The listed students whom staff did not try make no fair comparison here. So all who were on "
    "the term's first list are compared with those who just missed it, allowing for their risks. The gap is "
    "divided by how many more of them were tried.",
}


def stored_impact(connection: Connection) -> Row | None:
    """The row of the view `impact`, with the `meaning` of the risk. None before the first run."""
    return first(connection, query("oversight.impact"))


def read_impact(connection: Connection, read_config: Callable[[], Config]) -> tuple[Row | None, Row | None]:
    """The figures for this login, and those to pass on.

    The owner's are worked out from the records as they are now. Others get the last run's, twice.
    """
    from scorer.monitoring.contacted import current_impact

    stored = stored_impact(connection)
    [(owns,)] = connection.execute("SELECT has_schema_privilege('scorer', 'USAGE')")
    if not owns or not (run := published_run(connection)):
        return stored, stored
    exact, disclosed = current_impact(connection, read_config())
    about = {"meaning": run["meaning"]}
    return asdict(exact) | about | {"exact": True}, asdict(disclosed) | about | {"exact": False}


def impact_brief(impact: Row | None) -> Brief:
    """From a row such as `stored_impact` gives."""
    if impact is None:
        return Brief(TITLE, ["There are no figures yet. The next run works them out."])
    verdict, conclusion = impact["verdict"], [OPENINGS[impact["verdict"]]]
    tiles, sections = [], []
    if impact["effect"] is not None:
        effect, low, high = (f"{100 * impact[name]:+z.0f}" for name in ("effect", "low", "high"))
        if verdict != "doubtful":
            conclusion.append(_size_of(impact))
            tiles = [Tile("Extra students who stayed, per 100 tried", effect, f"{low} to {high}")]
        sections = [_sides(impact)]
    if verdict in ("no_contacts", "too_few", "no_clear_effect"):
        conclusion.append(_what_it_would_take(impact))
    if not impact["attempts_logged"]:
        conclusion.append(
            "Hardly any failed attempts are on record. Ask advisers to log every attempt, answered or not: "
            "students who answer would have stayed more often anyway."
        )
    terms = {
        "Stayed": "Did not have the outcome that the list warns of. Today's risk is the chance of "
        f"{impact['meaning']}.",
        "Tried to reach": "Any attempt was logged while the student was on the list, whether or not they "
        "answered. Students who answer differ from those who do not, so answering earns no credit.",
        "Foretold": "The share who would stay, by the risks that they had before anybody got in touch.",
        "Method": METHODS[impact["compared"]],
        "Range": "The true figure lies in such a range 19 times in 20.",
        "Limit": "This is not an experiment. If staff choose whom to try by things that the records do not "
        "hold, some of the difference comes from that choice.",
    }
    return Brief(
        TITLE, conclusion, tiles, sections, terms | ({} if impact["exact"] else {"Rounding": ROUNDED})
    )


def _size_of(impact: Row) -> str:
    effect, low, high = (_more_or_fewer(impact[name]) for name in ("effect", "low", "high"))
    return (
        f"Of every 100 students whom we tried to reach, our best estimate is that {effect} stayed than "
        f"would have otherwise. The true figure could be anywhere from {low} to {high}."
    )


def _more_or_fewer(share: float) -> str:
    students = round(100 * share)
    return f"{abs(students) or 'no'} {'fewer' if students < 0 else 'more'}"


def _what_it_would_take(impact: Row) -> str:
    small = f"about {count(impact['needed_for_small'])}"
    if impact["verdict"] == "no_clear_effect":
        return f"A gain of 10 in 100 would most likely have shown. One of 5 takes {small} listed students."
    mix = "half of them tried" if impact["effect"] is None else "tried as often as now"
    return (
        f"To see a gain of 10 students in 100 would take about {count(impact['needed'])} listed students "
        f"with known outcomes, {mix}. A gain of 5 would take {small}. Each term adds to the count."
    )


def _sides(impact: Row) -> Section:
    figures = (("students", "foretold", "stayed"), ("others", "others_foretold", "others_stayed"))
    lines = [
        [
            name,
            count(impact[size]),
            percent(impact[foretold]),
            percent(impact[stayed]),
            f"{round(100 * impact[stayed]) - round(100 * impact[foretold]):+d} points",
        ]
        for name, (size, foretold, stayed) in zip(SIDES[impact["compared"]], figures, strict=True)
    ]
    heading = f"Who stayed, from the lists of {impact['terms']}" if impact["terms"] else "Who stayed"
    table = Table(["Students", "How many", "Foretold to stay", "Stayed", "Difference"], lines)
    return Section(heading, table, "A student who was listed in several terms is counted in each.")
