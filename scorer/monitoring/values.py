"""Words for a column's values, in its own units, that keep to the disclosure rule."""

import numpy as np
import pandas as pd

from scorer import disclosure
from scorer.config.columns import Column
from scorer.records.cells import Cells, as_numbers

UNLIKE = "spread in another way than before"


def spelt(value: float, column: pd.Series) -> str:
    """One of the column's values, from what `as_numbers` made of it."""
    if np.isnan(value):
        return "blank"
    if pd.api.types.is_numeric_dtype(column):
        return f"{value:g}"
    names = pd.Series(column.cat.categories, dtype="category")
    return next((repr(name) for name in names[as_numbers(names) == value]), "a value that has gone")


def percent(hits: float, students: float) -> str:
    """A share of students."""
    share = disclosure.share(hits, students)
    return "some" if share is None else f"{share:.0%}"


def moves_risk(change: float) -> str:
    """Such as "raises the mean risk by 5 points". Empty for a change of about a point or less."""
    points = round(100 * change)
    return f"{'raises' if points > 0 else 'lowers'} the mean risk by {abs(points)} points" * (abs(points) > 1)


def contrast(now: np.ndarray, before: np.ndarray, column: pd.Series, settings: Column) -> str:
    """The plainest difference, to follow "is": such as "0 for 95% of students, against 3% before"."""
    ordered = settings.kind == "number"
    cells = Cells(before, now, ordered, near=0)
    counts, usual = cells.counts(now), cells.counts(before)
    gaps = counts / max(1, len(now)) - usual / max(1, len(before))
    # A value is named only where enough students have it, now or before, and one that has come is preferred.
    named = np.abs(gaps) * (1 + 0.1 * (gaps > 0)) * (np.maximum(counts, usual) >= disclosure.SMALLEST_GROUP)
    named[: cells.first_point if ordered else 0] = 0
    named[: cells.blank if settings.kind == "text" else 0] = 0
    cell = int(named.argmax())
    if named[cell] and (not ordered or gaps[cell] > 0.6 * gaps.clip(0).sum() or cell == cells.blank):
        value = (
            spelt(np.append(cells.points, np.nan)[cell - cells.first_point], column)
            if cell
            else "a rare or new value"
        )
        shares = percent(counts[cell], len(now)), percent(usual[cell], len(before))
        return f"{value} for {shares[0]} of students, against {shares[1]} before"
    known = [each[~np.isnan(each)] for each in (now, before)]
    means = [disclosure.mean(each.sum() / max(1, len(each)), len(each)) for each in known]
    if not ordered or None in means or means[0] == means[1]:
        return UNLIKE
    return f"{means[0]:,g} on average, against {means[1]:,g} before"
