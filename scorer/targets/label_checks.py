"""Finds past terms whose records are plainly incomplete, so that no label is built on them."""

import numpy as np
import pandas as pd

from scorer.findings import Finding
from scorer.targets.target import Target
from scorer.targets.term_counts import Shortfall, short_of_awards, short_of_entrants, short_of_returners

# Longer than any break between two required terms.
LONGEST_BREAK = pd.Timedelta(days=150)
WITHHELD = "Every label whose window touches one is withheld."


def find_incomplete_terms(target: Target) -> tuple[frozenset[str], list[Finding]]:
    """The codes of the terms to withhold, and the alerts. It reads nothing dated after `target.as_of`."""
    if target.records.terms.empty or not target.records.terms["required"].any():
        return frozenset(), []
    records, complete = target.records, target.config.monitoring.complete_terms
    codes = records.terms["term_code"].tolist()
    ended = (records.terms["results_on"] <= pd.Timestamp(target.as_of)).to_numpy()
    returners, awards = (
        {term: shortfall for term, shortfall in find(records, complete).items() if ended[term]}
        for find in (short_of_returners, short_of_awards)
    )
    entrants = short_of_entrants(records, complete)
    findings = (
        ("missing_enrolments", returners, "returning students", "enrolments", WITHHELD),
        ("missing_awards", awards, "awards", "outcomes", WITHHELD),
        ("missing_entrants", entrants, "entrants", "enrolments", "No label is withheld for this."),
    )
    alerts = [_alert(codes, *finding) for finding in findings if finding[1]]
    withheld = frozenset(codes[term] for term in (*returners, *awards))
    return withheld, [*alerts, *_no_awards(target), *_calendar_ended(target)]


def _alert(
    codes: list[str], kind: str, short: dict[int, Shortfall], what: str, record: str, consequence: str
) -> Finding:
    named = ", ".join(codes[term] for term in sorted(short))
    found, expected = sum(term.found for term in short.values()), sum(t.expected for t in short.values())
    return Finding(
        kind,
        named,
        f"Too few {what} in {'terms' if len(short) > 1 else 'term'} {named}: "
        f"{found / max(expected, 1):.0%} of the usual number. {consequence} "
        f"Load the missing {record}, or, if a term really was so, add it to monitoring.complete_terms.",
    )


def _no_awards(target: Target) -> list[Finding]:
    records = target.records
    if records.enrolments.empty or (records.outcomes["kind"] == "award").any():
        return []
    message = (
        "No awards are loaded, so every graduate counts as a dropout and final-year students will head the "
        "list. Load them with `scorer load outcomes FILE`."
    )
    return [Finding("no_awards", "awards", message)]


def _calendar_ended(target: Target) -> list[Finding]:
    terms = target.records.terms
    last = terms.iloc[np.flatnonzero(terms["required"])[-1]]
    if pd.Timestamp(target.as_of) - last["results_on"] <= LONGEST_BREAK:
        return []
    message = (
        f"The calendar has run out: its last required term, {last['term_code']}, ended on "
        f"{last['results_on']:%Y-%m-%d}, and those are the students being scored. "
        "Load the later terms with `scorer load terms FILE`."
    )
    return [Finding("calendar_ended", last["term_code"], message)]
