"""Tells an operator that activity or coursework has stopped coming."""

import numpy as np

from scorer.findings import Finding
from scorer.records.calendar import ALWAYS, day_numbers
from scorer.records.feeds import Feed, in_progress
from scorer.targets.dated import Dated
from scorer.targets.in_term.coursework import last_news
from scorer.targets.in_term.outages import LONGEST_SILENCE, Watch

# A feed is thought to have stopped after this many days, or after a week if it is used to such gaps.
SILENT_DAYS = 5
# Classes end before the results are out, so a silence that begins after this share of the term is none.
TEACHING_SHARE = 0.85
# Coursework has stopped if the work that has fallen due unheard comes to this share of the seats.
UNHEARD_SHARE = 0.25
ADVICE = "Unless this is a holiday, check the feed from the learning platform."


def silent_feeds(dated: Dated) -> list[Finding]:
    """At most one finding for activity, and one for coursework."""
    terms, today = dated.records.terms, dated.today
    required = [term for term in in_progress(terms, [today]).tolist() if terms.at[term, "required"]]
    if not required:
        return []
    feeds = [dated.records.feeds.read[term] for term in dated.terms_in_progress]
    start, end = (int(day_numbers(terms[name])[required[-1]]) for name in ("starts_on", "results_on"))
    taught_until = start + TEACHING_SHARE * (end - start)
    messages = {
        "activity": _no_activity(dated, feeds, required[-1], start, taught_until)
        or _failed_kind(feeds, today, taught_until),
        "coursework": _no_coursework(feeds, today),
    }
    return [Finding("silent_feed", name, f"{told} {ADVICE}") for name, told in messages.items() if told]


def _no_activity(dated: Dated, feeds: list[Feed], term: int, start: int, taught_until: float) -> str | None:
    looked_at = range(min(start, dated.today - 1), dated.today)
    heard = [day for day in looked_at if any(len(feed.activity_on(day)[0]) for feed in feeds)]
    last = heard[-1] if heard else ALWAYS
    if last > taught_until or not (heard or dated.had_activity_before(term)):
        return None
    silent = dated.today - 1 - max(last, start - 1)
    if silent < np.clip(np.diff(heard[-7:]).max(initial=0), SILENT_DAYS, 7):
        return None
    since = f"since {np.datetime64(last, 'D')}" if heard else "for this term"
    return f"No activity is loaded {since}, {_effect(bool(heard) and silent <= LONGEST_SILENCE)}"


def _failed_kind(feeds: list[Feed], today: int, taught_until: float) -> str | None:
    failing = {
        feed.kinds[kind]: day for feed in feeds for kind, day in Watch(feed).before(today).since.items()
    }
    since = min(failing.values(), default=today)
    if today - since < SILENT_DAYS or since > taught_until:
        return None
    return (
        f"Next to no activity of the kind {' or '.join(map(repr, sorted(failing)))} is loaded from "
        f"{np.datetime64(since, 'D')} on, {_effect(today - since <= LONGEST_SILENCE)}"
    )


def _effect(recent: bool) -> str:
    how = "as they were then" if recent else "without it"
    return f"so students are scored {how}, and nobody is listed for the silence."


def _no_coursework(feeds: list[Feed], today: int) -> str | None:
    for feed in feeds:
        seats, due, submitted = (feed.coursework[name].to_numpy() for name in ("seat", "due", "submitted"))
        news, held = last_news(feed, today)[feed.classes[seats]], feed.held(today)
        unheard = held[seats] & (news < due) & (due <= today - SILENT_DAYS) & (submitted >= today)
        if len(np.unique(seats[unheard])) > UNHEARD_SHARE * len(np.unique(seats[held[seats]])):
            return (
                f"No hand-in or mark is loaded for much of the work that has fallen due since "
                f"{np.datetime64(int(due[unheard].min()), 'D')}, so nobody is taken to have missed it."
            )
    return None
