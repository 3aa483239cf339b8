"""Tells whether the current students have collapsed in number."""

from collections.abc import Iterator, Mapping
from math import sqrt

import numpy as np

from scorer.monitoring.published import PublishedRun
from scorer.monitoring.seasons import earlier_in_season
from scorer.store.connection import Connection
from scorer.targets import Target
from scorer.targets.term_counts import short_of_returners

LEAST_SHARE = 0.7
# A smaller cohort can halve for ordinary reasons.
LEAST_EXPECTED = 20


def find_collapse(
    connection: Connection, target: Target, previous: PublishedRun | None, accepted: Mapping[str, int]
) -> str | None:
    """The first sign of a collapse, in words. `accepted` has the size of each term whose fall was real."""
    if target.term is not None:
        return next(_within_calendar(target, target.term, previous, accepted), None)
    return None if previous is None else next(_since_last_run(connection, target, previous), None)


def _collapsed(found: float, expected: float) -> bool:
    beyond_chance = expected - found > 2 * sqrt(expected)
    return expected >= LEAST_EXPECTED and found < LEAST_SHARE * expected and beyond_chance


def _within_calendar(
    target: Target, term: int, previous: PublishedRun | None, accepted: Mapping[str, int]
) -> Iterator[str]:
    records, complete = target.records, target.config.monitoring.complete_terms
    codes, sizes = records.terms["term_code"].tolist(), records.enrolments_per_term
    ((checkpoint, current),) = target.current.items()
    fallen = f"The current population has collapsed: term {codes[term]} has"

    if previous and previous.term_code == codes[term] and _collapsed(sizes[term], previous.students):
        yield f"{fallen} {sizes[term]:,} enrolments, and the last published run scored {previous.students:,}."
    if codes[term] in accepted and _collapsed(sizes[term], accepted[codes[term]]):
        yield f"{fallen} {sizes[term]:,} enrolments, down from the {accepted[codes[term]]:,} last accepted."
    real = {*accepted, *complete}
    if codes[term] in real:
        return

    for last in earlier_in_season(records, term)[-1:]:
        # A fall that was accepted in autumn is still there in spring.
        since = [other for other in range(last + 1, term) if codes[other] in real]
        falls = [sizes[one] / sizes[other] for one in since for other in earlier_in_season(records, one)[-1:]]
        scale, a_year_ago = min([1.0, *falls]), f"in {codes[last]}, the last term of the same season."
        if _collapsed(sizes[term], scale * sizes[last]):
            yield f"{fallen} {sizes[term]:,} enrolments, against {sizes[last]:,} {a_year_ago}"
        past = target.examples(checkpoint)
        leavers = records.outcomes.loc[records.outcomes["term"] == last, "student"]
        stayers = np.count_nonzero(~np.isin(past.students[past.terms == last], leavers))
        # The count of enrolments was judged above. This judges the share of them with an outcome.
        if _collapsed(len(current), min(scale, sizes[term] / sizes[last]) * stayers):
            yield f"{fallen} {len(current):,} students with no outcome, against {stayers:,} {a_year_ago}"

    # Growth can hide missing rows from a count, but not from the share who came back.
    if short := short_of_returners(records, real).get(term):
        usual = round(short.expected)
        yield f"{fallen} {short.found:,} enrolments of returning students, where {usual:,} would be usual."


def _since_last_run(connection: Connection, target: Target, previous: PublishedRun) -> Iterator[str]:
    """With no calendar. A student whose outcome has been recorded since is accounted for."""
    settings = target.config.recorded
    assert settings
    sizes = {checkpoint: len(examples) for checkpoint, examples in target.current.items()}
    for position, checkpoint in enumerate(settings.checkpoints):
        onward = list(settings.checkpoint_names[position:])
        found = sum(sizes.get(name, 0) for name in onward)
        if not _collapsed(found, previous.students):
            continue
        scored, finished = connection.execute(
            """
            SELECT count(*), count(outcome) FROM scorer.predictions JOIN scorer.students USING (student_id)
            WHERE target = 'main' AND checkpoint = ANY(%(onward)s)
                AND first_run <= %(run)s AND coalesce(last_run, %(run)s) >= %(run)s
            """,
            {"onward": onward, "run": previous.run_id},
        ).fetchall()[0]
        # A deleted student's predictions go too, so only the run's own count shows that loss.
        expected = (scored if position else previous.students) - finished
        if not _collapsed(found, expected):
            continue
        against = f"against {expected:,} still without an outcome from the last published run."
        if position:
            yield (
                f"Column {checkpoint.reached!r} has emptied: {found:,} current students have reached "
                f"{checkpoint.name}, {against}"
            )
        else:
            yield f"The current population has collapsed: there are {found:,} current students, {against}"
