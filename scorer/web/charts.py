"""Where the marks of the pages' charts go, as percentages, so that their text keeps its size on a phone."""

from dataclasses import dataclass
from datetime import date

from scorer.advising.queries import Row


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    row: Row


def risk_over_time(history: list[Row], until: date) -> list[Point]:
    """From the first score to `until`. The axis is always 0 to 100%, so that no wobble looks large."""
    start = history[0]["scored_on"]
    days = (max(until, history[-1]["scored_on"]) - start).days
    return [
        Point(round(100 * (row["scored_on"] - start).days / days, 2) if days else 0, height(row["risk"]), row)
        for row in history
    ]


def height(share: float) -> float:
    return round(100 * (1 - share), 2)


def bar_scale(rows: list[Row], column: str, at_least: float) -> float:
    """The percentage of the width that one unit takes, for bars that run either way from the middle."""
    return 50 / max([at_least, *(abs(row[column]) for row in rows)])


def weighted_mean(cells: list[Row]) -> float:
    return sum(cell["n"] * cell["mean"] for cell in cells) / sum(cell["n"] for cell in cells)


def table_of(rows: list[Row], *keys: str) -> dict[tuple[object, ...], dict[str, Row]]:
    """One line for each value of `keys`, in the rows' order, with a cell for each metric."""
    table: dict[tuple[object, ...], dict[str, Row]] = {}
    for row in rows:
        table.setdefault(tuple(row[key] for key in keys), {})[row["metric"]] = row
    return table
