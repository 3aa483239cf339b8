"""The monitors' rows in words and tables, alike on the page of model health and on the model card."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from scorer.advising.queries import Row
from scorer.advising.wording import checkpoint, words
from scorer.reports.brief import Section
from scorer.reports.table import Table
from scorer.wording import ABSENT, count, percent

TOO_FEW = "too few"
PAST_TERMS = 16
BASES = {
    "published": "the real list{term}, now that its students' outcomes are known",
    "out_of_fold": "a trial list of past students{term}, as no real list has enough known outcomes yet",
    "trial": "a trial list of past students{term}. This version did not make the list that is in use, so the "
    "page of model health can find otherwise",
}
FAIRNESS_TERMS = {
    "Missed": "Of the group's students who had the outcome, the share who were not on the list.",
    "Listed needlessly": "Of those who did not have the outcome, the share who were on the list.",
    "Risk too high by": "The group's average risk less the share who had the outcome. Below 0 is too low.",
    "Gap": "The group's figure less that of all other students, in points. Where its range holds 0, the gap "
    "may be chance. Many groups are compared, so a gap is called clear only when it is well beyond that.",
}
ERRORS = {
    "false_negative_rate": "Missed",
    "false_positive_rate": "Listed needlessly",
    "calibration": "Risk too high by",
}
SHIFTS = {
    "shift": "Its values have shifted",
    "mean_shift": "Its part in the risk has shifted",
    "category_shift": "Its mix has changed",
}
SHARES = {"missing_share": "Blank", "unseen_share": "New values", "vanished_share": "Values no longer seen"}


@dataclass(frozen=True)
class Fairness:
    """Which groups the list serves worse, by how much, and how surely."""

    verdict: str
    # One sentence for each clear gap.
    gaps: list[str]
    basis: str
    sections: list[Section]
    terms: Mapping[str, str]


@dataclass(frozen=True)
class Drift:
    """How today's students differ from earlier ones."""

    compared_with: str
    unusual: Table
    usual: Table


def by_metric(rows: list[Row], *keys: str) -> dict[tuple[str, ...], dict[str, Row]]:
    """One entry for each value of `keys`, in the rows' order, with its row of each metric."""
    table: dict[tuple[str, ...], dict[str, Row]] = {}
    for row in rows:
        table.setdefault(tuple(row[key] for key in keys), {})[row["metric"]] = row
    return table


def past_lists(rows: list[Row]) -> list[Section]:
    """From rows of `performance`, in the order in which to show them."""
    lists = list(by_metric(rows, "term_code", "checkpoint").items())[:PAST_TERMS]
    if not lists:
        return []
    named = {", ".join(filter(None, (term, checkpoint(when)))): own for (term, when), own in lists}
    headers = [
        "List",
        "Listed, and had the outcome",
        "Of all who had it, listed",
        "Foretold, of all",
        "Had it, of all",
    ]
    lines = [
        [name, *(_share(own, metric) for metric in ("precision", "recall", "mean_risk", "base_rate"))]
        for name, own in named.items()
    ]
    sections = [Section("How past lists turned out", Table(headers, lines))]
    split = [
        f"{side}_{metric}" for side in ("reached", "not_reached") for metric in ("mean_risk", "precision")
    ]
    lines = [
        [name, *(_share(own, metric) for metric in split)]
        for name, own in named.items()
        if own.get("reached_precision", {}).get("value") is not None
    ]
    if lines:
        headers = [
            "List",
            "Reached: foretold",
            "Reached: had it",
            "Not reached: foretold",
            "Not reached: had it",
        ]
        note = (
            "A student who was reached and then stayed may be a success, and not a false alarm. Those who "
            "answer also differ from those who do not, so see Impact for whether outreach works."
        )
        sections.append(
            Section("Listed students who were reached, and the others", Table(headers, lines), note)
        )
    return sections


def _share(own: dict[str, Row], metric: str) -> str:
    # SciPy takes a second to import, which only these pages should wait for.
    from scorer.statistics import wilson

    row = own.get(metric)
    if row is None or row["value"] is None:
        return TOO_FEW
    if metric.endswith("mean_risk") or not row["n"]:
        return percent(row["value"])
    share = wilson(row["value"], row["n"])
    return _ranged(share.value, share.low, share.high, percent)


def _ranged(value: float | None, low: float | None, high: float | None, write: Callable[[float], str]) -> str:
    if value is None:
        return ABSENT
    return write(value) if low is None or high is None else f"{write(value)} ({write(low)} to {write(high)})"


def _points(share: float) -> str:
    return f"{round(100 * share):+d}" if round(100 * share) else "0"


def fairness(rows: list[Row], labels: Mapping[str, str]) -> Fairness | None:
    """From one run's rows of `fairness`. None where no column is protected."""
    if not rows:
        return None

    def label(attribute: str) -> str:
        parts = [attribute] if attribute in labels else attribute.split(" & ")
        return " and ".join(labels.get(part) or words(part) for part in parts)

    judged = [row for row in rows if row["metric"] in ERRORS]
    gaps = [_gap(row, label(row["attribute"])) for row in judged if row["status"] == "alert"]
    worse = {(row["attribute"], row["group_name"]) for row in judged if row["status"] == "alert"}
    if worse:
        verdict = (
            f"The list serves {len(worse)} group{'s' * (len(worse) > 1)} clearly worse than other students."
        )
    elif any(row["gap"] is not None for row in judged):
        verdict = (
            "No group is clearly served worse than the rest. Where a range is wide, a gap can go unseen."
        )
    else:
        verdict = "There are too few students with known outcomes to compare the groups."

    tables: dict[str, list[list[str]]] = {}
    unshown: dict[str, list[str]] = {}
    for (attribute, group), own in by_metric(rows, "attribute", "group_name").items():
        tables.setdefault(attribute, [])
        if any(row["value"] is not None for row in own.values()):
            tables[attribute].append(_group_line(group, own))
        else:
            unshown.setdefault(attribute, []).append("groups under 10" if group == "(hidden)" else group)
    headers = ["Group", "On the list now", *(title for name in ERRORS.values() for title in (name, "Gap"))]
    sections = [
        Section(
            f"By {label(attribute)}",
            Table(headers, lines),
            f"Too few for figures of their own: {', '.join(unshown[attribute])}."
            if attribute in unshown
            else "",
        )
        for attribute, lines in tables.items()
    ]
    evidence = (judged or rows)[0]
    term = f" of term {evidence['term_code']}" if evidence["term_code"] else ""
    basis = f"This is judged on {BASES.get(evidence['basis'], BASES['published']).format(term=term)}."
    return Fairness(verdict, gaps, basis, sections, FAIRNESS_TERMS)


def _group_line(group: str, own: dict[str, Row]) -> list[str]:
    line = [group, percent(own["share_listed"]["value"]) if "share_listed" in own else ABSENT]
    for metric in ERRORS:
        row = own.get(metric)
        if row is None or row["value"] is None:
            line += [TOO_FEW, ABSENT]
            continue
        gap = _ranged(row["gap"], row["gap_low"], row["gap_high"], _points)
        value = _ranged(
            row["value"], row["low"], row["high"], _points if metric == "calibration" else percent
        )
        line += [value, f"clear: {gap}" if row["status"] == "alert" else gap]
    return line


def _gap(row: Row, attribute: str) -> str:
    value, gap = row["value"], row["gap"] or 0
    if row["metric"] == "calibration":
        what = f"risks were too {'high' if value > 0 else 'low'} by {abs(100 * value):.0f} points"
    else:
        who = (
            "missed {} of those who had"
            if row["metric"] == "false_negative_rate"
            else "held {} of those without"
        )
        what = f"the list {who.format(percent(value))} the outcome, against {percent(value - gap)} for others"
    ends = sorted(abs(round(100 * (row[end] or 0))) for end in ("gap_low", "gap_high"))
    if (row["gap_low"] or 0) * (row["gap_high"] or 0) < 0:
        ends[0] = 0
    size = (
        f"The gap to other students is {abs(100 * gap):.0f} points, and very likely {ends[0]} to {ends[1]}."
    )
    return f"Where {attribute} is {row['group_name']}, {what}. {size}"


def drift(rows: list[Row]) -> Drift | None:
    """From one run's rows of `drift`, each with its column's `label`."""
    if not rows:
        return None
    unusual, usual = [], []
    several = len({row["checkpoint"] for row in rows}) > 1
    for (when, kind, subject), own in by_metric(rows, "checkpoint", "kind", "subject").items():
        name = next(iter(own.values()))["label"] or words(subject)
        name = {"branch": f"All of {name}", "score": "The risk itself"}.get(kind, name[:1].upper() + name[1:])
        alerts = [_change(row) for row in own.values() if row["status"] == "alert"]
        measured = any(row["value"] is not None for row in own.values())
        line = [f"{name}, at {checkpoint(when)}" if several else name]
        if alerts:
            unusual.append([*line, ". ".join(alerts)])
        else:
            usual.append([*line, "As usual" if measured else "Too few values to compare"])
    terms = dict.fromkeys(row["compared_with"] for row in rows)
    compared = "; ".join(terms).replace("the training rows", "the past students that the model learnt from")
    return Drift(compared, *(Table(["What", "How it has changed"], lines, 2) for lines in (unusual, usual)))


def _change(row: Row) -> str:
    if row["metric"] in SHARES:
        before = (
            "" if row["reference_value"] is None else f", against {percent(row['reference_value'])} before"
        )
        return f"{SHARES[row['metric']]}: {percent(row['value'])} of {count(row['n'])} students{before}"
    size = abs(row["value"])
    amount = "a little" if size < 0.5 else "a good deal" if size < 1 else "a lot"
    return f"{SHIFTS.get(row['metric'], 'It has changed')} {amount}"
