"""Where the marks of the pages' charts go, as percentages, so that their text keeps its size on a phone."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from scorer.advising.queries import Row

TREND_DAYS = 28
# A trend's box is at least this many points of risk high, so that no wobble looks large.
LEAST_SPAN = 0.1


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


@dataclass(frozen=True)
class Trend:
    """How a group's mean risk has moved. The line is for a box of 100 by 100."""

    change: float
    since: date
    line: str


def trends(history: list[Row], now: list[Row]) -> dict[str | None, Trend]:
    """By programme: the change over four weeks or more, or else since its first earlier figure."""
    past: dict[str | None, dict[date, float]] = {}
    for row in history:
        past.setdefault(row["programme"], {})[row["counted_on"]] = row["mean_risk"]
    found = {}
    for row in now:
        today, risk = row["counted_on"], row["mean_risk"]
        series = {day: each for day, each in past.get(row["programme"], {}).items() if day < today}
        if not series:
            continue
        start = min(series)
        since = max((day for day in series if (today - day).days >= TREND_DAYS), default=start)
        series[today] = risk
        low, high = min(series.values()), max(series.values())
        span = max(high - low, LEAST_SPAN)
        line = " ".join(
            f"{100 * ((day - start) / (today - start)):.1f},{50 - 90 * (each - (low + high) / 2) / span:.1f}"
            for day, each in series.items()
        )
        found[row["programme"]] = Trend(risk - series[since], since, line)
    return found


def against_the_college(means: list[Row]) -> dict[tuple[str, str], float]:
    """By programme and branch, the mean contribution less the whole college's."""
    totals: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for row in means:
        totals[row["branch"]] += row["n"] * row["mean"]
        sizes[row["branch"]] += row["n"]
    return {
        (row["programme"], row["branch"]): row["mean"] - totals[row["branch"]] / sizes[row["branch"]]
        for row in means
    }
