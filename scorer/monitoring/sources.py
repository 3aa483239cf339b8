"""When each kind of record last changed, and whether one that usually changes has stopped."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd

from scorer.findings import Finding
from scorer.records.snapshot import Records
from scorer.targets.training import digest


def digests(records: Records) -> dict[str, str]:
    """A digest of each kind of record, by which later runs tell when it last changed."""
    tables = {
        "terms": [records.terms],
        "students": [records.students, records.student_values],
        "enrolments": [records.enrolments[["term"]], records.enrolment_values],
        "outcomes": [records.outcomes[["term", "kind", "known_on"]]],
    }
    owners = {"enrolments": records.enrolments["student"], "outcomes": records.outcomes["student"]}
    for kind, rows in {"courses": records.courses, "registrations": records.registrations}.items():
        if len(rows):
            tables[kind], owners[kind] = [rows.drop(columns="student")], rows["student"]
    found = {}
    for kind, frames in tables.items():
        hashes = records.draws[owners[kind]] if kind in owners else np.zeros(len(frames[0]), np.uint64)
        for column in (frame[name] for frame in frames for name in sorted(frame)):
            hashes = hashes * np.uint64(31) ^ pd.util.hash_pandas_object(column, index=False).to_numpy()
        found[kind] = f"{int(hashes.sum()):x}"
    if records.feeds.stamps:
        found["activity and coursework"] = digest(records.feeds.stamps)
    return found


def stopped_sources(
    history: Sequence[tuple[date, Mapping[str, str]]], sources: Collection[str]
) -> list[Finding]:
    """Records that usually change, and have stopped. `history` has each run's day and digests."""
    today, found = history[-1][0], {}
    # One kind of record may rest for longer than all of them.
    for kinds, least in ((tuple(history[-1][1]), 7), *(((kind,), 14) for kind in sources)):
        states = [(day, [each.get(kind) for kind in kinds]) for day, each in history]
        days = sorted({states[0][0], *(day for (_, last), (day, state) in pairwise(states) if state != last)})
        gaps = [(later - day).days for day, later in pairwise(days)]
        if len(gaps) >= 2 and (today - days[-1]).days > max(least, 2 * max(gaps)):
            subject = "records" if len(kinds) > 1 else kinds[0]
            message = (
                f"The {subject} have not changed since {days[-1]}. Before that they changed at least every "
                f"{max(gaps)} day{'s' * (max(gaps) > 1)}."
            )
            found[subject] = Finding(
                "stopped_source", subject, message, "act", "Check that the export still runs."
            )
    return [found["records"]] if "records" in found else list(found.values())
