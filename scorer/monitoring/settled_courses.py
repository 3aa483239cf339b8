"""Did the course rows or the registrations change in bulk? Each term's counts should seldom fall."""

from collections.abc import Iterator, Mapping

import numpy as np

from scorer.disclosure import about
from scorer.findings import Finding
from scorer.records.calendar import NEVER, day_numbers
from scorer.records.snapshot import Records
from scorer.targets.in_term.courses import not_passed
from scorer.wording import listed

# By what is counted, and then by term.
Counts = Mapping[str, Mapping[str, int]]

# The share of each count that may go overnight. Students do drop courses, pass resits and are purged.
MAY_GO = {
    "course rows": 0.25,
    "grades": 0.25,
    "courses that were not passed": 0.6,
    "courses that were not dropped": 0.3,
    "courses that were added before the term": 0.3,
    "dated registrations": 0.3,
}
LEAST_ROWS = 20


def count_courses(records: Records) -> Counts:
    """What `losses` compares."""
    courses, codes = records.courses, records.terms["term_code"]
    terms = courses["term"].to_numpy()
    counted = (
        terms,
        terms[courses["result"].notna()],
        terms[not_passed(courses) & courses["result"].notna()],
        terms[courses["dropped"] == NEVER],
        terms[courses["added"] < day_numbers(records.terms["starts_on"])[terms]],
        records.registrations["term"].to_numpy(),
    )
    return {
        name: {codes[term]: count for term, count in enumerate(np.bincount(rows).tolist()) if count}
        for name, rows in zip(MAY_GO, counted, strict=True)
    }


def not_passed_by_enrolment(records: Records) -> np.ndarray:
    """How many of each enrolment's courses were not passed. NaN until it has a grade."""
    graded = records.courses["result"].notna().to_numpy()
    owners, size = records.course_enrolments[graded], len(records.enrolments)
    failed = np.bincount(owners, not_passed(records.courses)[graded], size)
    return np.where(np.bincount(owners, minlength=size) > 0, failed, np.nan)


def losses(before: Counts, now: Counts) -> Iterator[Finding]:
    """One stop at most, since the later counts fall with the earlier ones."""
    for name in MAY_GO if before and now else ():
        gone = {code: count - now[name].get(code, 0) for code, count in before[name].items()}
        if terms := [
            code for code in gone if gone[code] >= max(LEAST_ROWS, MAY_GO[name] * before[name][code])
        ]:
            lost, had = (about(sum(counts[code] for code in terms)) for counts in (gone, before[name]))
            message = (
                f"Since the last published run, the records of {listed('term', terms)} have lost {lost} "
                f"{name}, of {had}."
            )
            yield Finding("settled", ", ".join(terms), message, "stop", "Check the export.")
            return
