"""Did settled facts change? Sets tonight's records beside what the last published run remembered of them.

A run remembers each term's counts and a sample of its rows, so the cost does not grow with the college.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from scorer.disclosure import about
from scorer.findings import Finding
from scorer.monitoring.settled_courses import Counts, count_courses, losses, not_passed_by_enrolment
from scorer.monitoring.values import contrast
from scorer.records.cells import as_numbers, disagreement
from scorer.records.snapshot import Records
from scorer.store.memory import Memory
from scorer.targets import Target
from scorer.wording import listed

# Rows of the students' table are in one of these two parts. An enrolment's part is its term.
CURRENT, PAST = "[current]", "[past]"
OUTCOME, NOT_PASSED = "[outcome]", "[courses not passed]"
# How many rows are remembered of each of the latest parts, and of each older term.
LATEST_TERMS, LATEST_ROWS, OLDER_ROWS = 4, 500, 60
# A change in bulk touches this many rows, and this share of its part. Students do drop out of a current term.
LEAST_ROWS, LOST, LOST_CURRENT, GAINED = 10, 0.05, 0.1, 0.3
# As `disagreement` measures them. Unsettled values may change, but not vanish or pass to other students.
CHANGED, DEALT_AFRESH = 0.25, 0.6
CHECK = "Check the export."


@dataclass(frozen=True)
class Overnight:
    """Tonight's records, which are not cut at any date, beside the last published run's memory."""

    records: Records
    target: Target
    memory: Memory | None
    # Of each kind of tonight's records.
    digests: Mapping[str, str]

    def changes(self) -> list[Finding]:
        """A stop for each kind of settled fact that has changed in bulk."""
        if self.memory is None or self._unchanged:
            return []
        moved = [*self._calendar(), *self._rows()]
        # Rows that have gone take their awards and courses with them, and that is one cause.
        courses = [*losses(self._facts.get("courses", {}), self._course_counts)]
        return [*(moved or (*self._outcomes(), *courses)), *self._values({NOT_PASSED} if courses else ())]

    def newly_kept_out(self, findings: Collection[Finding]) -> list[Finding]:
        """A column that the last model read does not start to give the outcome away unless it has broken."""
        read = self._facts.get("read", {})
        was_read = [set(read[checkpoint]) for checkpoint in self.target.current if checkpoint in read]
        advice = f"The last published run read it. {CHECK}"
        return [
            Finding("settled", each.subject, each.message, "stop", advice)
            for each in findings
            if was_read and all(each.subject in names for names in was_read)
        ]

    @property
    def updated(self) -> set[str]:
        """The columns that have changed in bulk for the current students."""
        differences = [] if self._unchanged else self._differences
        return {name for name, part, amount, _ in differences if part == CURRENT and amount >= CHANGED}

    def remember(self, kept_out: Mapping[str, Collection[str]]) -> Memory:
        """What to keep of tonight. `kept_out` has the columns that each checkpoint keeps out."""
        config, terms = self.target.config, self.records.terms
        begun = terms[terms["starts_on"] <= pd.Timestamp(self.target.as_of)]
        recent = {CURRENT, PAST, *begun["term_code"][-LATEST_TERMS:]}
        chosen = {}
        for part in (CURRENT, PAST, *begun["term_code"]):
            rows, size = self._parts[part], LATEST_ROWS if part in recent else OLDER_ROWS
            chosen[part] = rows[
                np.argsort(self.records.draws[self._owners(part)[rows]], kind="stable")[:size]
            ]
        facts = {
            "digests": self.digests,
            "term": self.target.term_code,
            "calendar": dict(zip(begun["term_code"], begun["required"].tolist(), strict=True)),
            "sizes": {part: len(self._parts[part]) for part in chosen},
            "sampled": {part: len(rows) for part, rows in chosen.items()},
            "outcomes": self._outcome_counts,
            "courses": self._course_counts,
            "withheld": sorted(self.target.withheld),
            "kinds": {name: column.kind for name, column in config.columns.items()},
            "read": {each: sorted(set(config.inputs(each)) - set(out)) for each, out in kept_out.items()},
        }
        if self.memory and facts == self.memory.facts:
            return self.memory
        return Memory(facts, self._samples({part: rows for part, rows in chosen.items() if len(rows)}))

    @property
    def _unchanged(self) -> bool:
        return bool(self.digests) and self.digests == self._facts.get("digests")

    @property
    def _facts(self) -> dict[str, Any]:
        return self.memory.facts if self.memory else {}

    @cached_property
    def _parts(self) -> dict[str, np.ndarray]:
        """Each part's rows in its table."""
        current = np.zeros(len(self.records.students), bool)
        for examples in self.target.current.values():
            current[examples.students] = True
        by_term = np.argsort(self.records.enrolments["term"].to_numpy(np.int16), kind="stable")
        terms = np.split(by_term, np.cumsum(self.records.enrolments_per_term)[:-1])
        students = {CURRENT: np.flatnonzero(current), PAST: np.flatnonzero(~current)}
        return dict(zip(self.records.terms["term_code"], terms, strict=False)) | students

    def _owners(self, part: str) -> np.ndarray:
        in_students = part in (CURRENT, PAST)
        return (
            np.arange(len(self.records.students))
            if in_students
            else self.records.enrolments["student"].to_numpy()
        )

    def _samples(self, chosen: Mapping[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        """These rows of each part: their inputs as numbers, by student id."""
        records, config = self.records, self.target.config
        samples: dict[str, pd.DataFrame] = {}
        inputs = config.inputs(config.target.checkpoint_names[-1])
        students = records.student_values.assign(**{OUTCOME: records.students["outcome"]})
        enrolments = records.enrolment_values
        if self._course_counts:
            enrolments = enrolments.assign(**{NOT_PASSED: not_passed_by_enrolment(records)})
        for table in (students, enrolments):
            parts = [part for part in chosen if (part in (CURRENT, PAST)) == (table is students)]
            names = [
                name
                for name in table
                if name in (OUTCOME, NOT_PASSED) or (name in inputs and config.columns[name].kind != "text")
            ]
            if parts:
                rows = np.concatenate([chosen[part] for part in parts])
                ids = records.students["student_id"].take(self._owners(parts[0])[rows])
                frame = pd.DataFrame({name: as_numbers(table[name].take(rows)) for name in names}, ids)
                edges = pairwise(np.cumsum([0, *(len(chosen[part]) for part in parts)]))
                samples |= {part: frame.iloc[slice(*edge)] for part, edge in zip(parts, edges, strict=True)}
        return samples

    @cached_property
    def _pairs(self) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
        """For each part, the remembered rows that are still there: as they were, and as they are."""
        remembered, ids, found = (
            self.memory.rows if self.memory else {},
            pd.Index(self.records.students["student_id"]),
            {},
        )
        for part, then in remembered.items():
            found[part] = rows = ids.get_indexer(then.index)
            if part not in (CURRENT, PAST):
                own = self._parts.get(part, rows[:0])
                found[part] = np.append(own, -1)[pd.Index(self._owners(part)[own]).get_indexer(rows)]
        now = self._samples({part: rows[rows >= 0] for part, rows in found.items()})
        return {part: (then[found[part] >= 0], now[part]) for part, then in remembered.items()}

    @cached_property
    def _outcome_counts(self) -> dict[str, dict[str, int]]:
        outcomes = self.records.outcomes
        codes = self.records.terms["term_code"].to_numpy()[outcomes["term"]]
        return {
            str(kind): its.value_counts().to_dict()
            for kind, its in pd.Series(codes).groupby(outcomes["kind"].to_numpy())
        }

    @cached_property
    def _course_counts(self) -> Counts:
        """Empty where the rows serve only the config's rollups, which are columns like any other."""
        dated = self.target.dated
        return (
            count_courses(self.records) if dated and (dated.reads_courses or dated.has_registrations) else {}
        )

    def _calendar(self) -> Iterator[Finding]:
        terms, before = self.records.terms.set_index("term_code"), self._facts["calendar"]
        places = terms.index.get_indexer(list(before))
        known = [code for code, place in zip(before, places, strict=True) if place >= 0]
        altered = [code for code in known if terms.at[code, "required"] != before[code]]
        altered += [
            code for code, later in pairwise(known) if terms.index.get_loc(code) > terms.index.get_loc(later)
        ]
        last, advice = self._facts["term"], "Check the calendar."
        if last in known and terms.at[last, "starts_on"] > pd.Timestamp(self.target.as_of):
            message = (
                f"Term {last}, which the last run scored, now starts on "
                f"{terms.at[last, 'starts_on']:%Y-%m-%d}, so the students of term {self.target.term_code} "
                "would be listed."
            )
            yield Finding("settled", last, message, "stop", advice)
        elif altered:
            message = (
                f"In the calendar, the place or the `required` of {listed('term', altered)} has changed."
            )
            yield Finding("settled", ", ".join(altered), message, "stop", advice)

    def _rows(self) -> Iterator[Finding]:
        facts = self._facts
        lost: dict[str, float] = {}
        gained: dict[str, float] = {}
        sizes, dated = facts["sizes"], facts["term"] is not None
        # Rows may be added to a part that is not settled, or that was known to lack them.
        refilled = {part for part in sizes if not self._is_settled(part)} | set(facts["withheld"])
        fewer_students = sizes[CURRENT] + sizes[PAST] - len(self.records.students)
        for part, size in sizes.items():
            if not size or dated == (part in (CURRENT, PAST)):
                continue
            fewer = size - len(self._parts.get(part, ())) if dated else 0
            missed = facts["sampled"][part] - len(self._pairs[part][0] if part in self._pairs else ())
            estimate = missed / facts["sampled"][part] * size if missed >= LEAST_ROWS else 0
            # New rows can hide a loss from the count, but not from the sample.
            exact = fewer if dated else min(size, fewer_students) * bool(estimate)
            gone = exact if 2 / 3 * estimate <= exact <= (size if dated else 3 / 2 * estimate) else estimate
            current = part in (CURRENT, facts["term"])
            if gone >= max(LEAST_ROWS, (LOST_CURRENT if current else LOST) * size):
                lost[part] = gone
            elif -fewer >= max(3 * LEAST_ROWS, GAINED * size) and part not in refilled:
                gained[part] = -fewer
        for verb, counts in (("lost", lost), ("gained", gained)):
            if counts:
                rows = "enrolments" if dated else "students"
                before = about(sum(sizes[part] for part in counts))
                amount = f"{about(sum(counts.values()))} {rows}, of {before}"
                message = (
                    f"Since the last published run, the records of {_named(counts)} have {verb} {amount}."
                )
                yield Finding("settled", ", ".join(counts) if dated else "students", message, "stop", CHECK)

    def _outcomes(self) -> Iterator[Finding]:
        for kind, before in self._facts["outcomes"].items():
            now = self._outcome_counts.get(kind, {})
            fewer = [code for code, count in before.items() if now.get(code, 0) < (1 - LOST_CURRENT) * count]
            # One that is booked in another term is not lost.
            lost = sum(before.values()) - sum(now.values())
            if fewer and lost >= max(LEAST_ROWS, LOST_CURRENT * sum(map(before.get, fewer))):
                fewer = [code for code in self._facts["calendar"] if code in fewer] or fewer
                what = "awards" if kind == "award" else f"outcomes of the kind {kind!r}"
                message = (
                    f"Since the last published run, {about(lost)} {what} have gone from {_named(fewer)}."
                )
                name = "missing_awards" if kind == "award" else "settled"
                yield Finding(name, ", ".join(fewer), message, "stop", "Load them again.")

    def _is_settled(self, part: str) -> bool:
        order = [PAST, *self._facts["calendar"]]
        return part in order[: order.index(self._facts["term"]) if self._facts["term"] else 1]

    @cached_property
    def _differences(self) -> list[tuple[str, str, float, float]]:
        """Each column and part with enough changed rows, and their `disagreement`."""
        found, columns = [], self.target.config.columns
        read = {name for names in self._facts.get("read", {}).values() for name in names}
        guarded = {
            name for name in read if name in columns and columns[name].kind == self._facts["kinds"][name]
        } | {NOT_PASSED}
        for part, (then, now) in self._pairs.items():
            names = [
                name for name in then if name in now and (name in guarded or (name, part) == (OUTCOME, PAST))
            ]
            for name, before, after in zip(
                names, then[names].to_numpy(float).T, now[names].to_numpy(float).T, strict=True
            ):
                # A blank that is filled in is no change.
                before, after = before[~np.isnan(before)], after[~np.isnan(before)]
                if np.count_nonzero(before != after) >= max(LEAST_ROWS, LOST * len(before)):
                    kept = ~np.isnan(after)
                    ordered = name == NOT_PASSED or (name != OUTCOME and columns[name].kind == "number")
                    amount, mix = disagreement(before[kept], after[kept], ordered) if kept.any() else (0, 0)
                    # A value that has gone counts double, and is no change of the mix.
                    found.append(
                        (name, part, 2 * (1 - kept.mean()) + kept.mean() * amount, kept.mean() * mix)
                    )
        return found

    def _values(self, told: Collection[str]) -> Iterator[Finding]:
        parts: dict[str, list[str]] = {}
        for name, part, amount, mix in self._differences:
            # Resits change settled grades, but not nearly all of them.
            least = DEALT_AFRESH if name == NOT_PASSED else CHANGED
            if name not in told and (
                amount >= least if self._is_settled(part) else amount - mix >= DEALT_AFRESH
            ):
                parts.setdefault(name, []).append(part)
        if parts:
            message = " ".join(self._describe(name, parts[name]) for name in list(parts)[:5])
            if len(parts) > 5:
                message += f" So have {listed('column', [repr(name) for name in list(parts)[5:]])}."
            yield Finding("settled", ", ".join(parts), message, "stop", CHECK)

    def _describe(self, name: str, parts: list[str]) -> str:
        before, after = (
            np.concatenate([self._pairs[part][side][name].to_numpy(float) for part in parts])
            for side in (0, 1)
        )
        changed = np.mean(before[~np.isnan(before)] != after[~np.isnan(before)])
        subject = {OUTCOME: "the outcome", NOT_PASSED: "the number of courses not passed"}.get(
            name, f"column {name!r}"
        )
        share = f"about {max(10, round(changed * 10) * 10)}% of {_named(parts, 'the students of ')}"
        message = f"Since the last published run, {subject} has changed for {share}."
        if name in (OUTCOME, NOT_PASSED):
            return message
        records = self.records
        table = records.student_values if name in records.student_values else records.enrolment_values
        values, known = table[name], ~np.isnan(before)
        if np.array_equal(known, ~np.isnan(after)) and (
            disagreement(before[known], after[known], pd.api.types.is_numeric_dtype(values))[1] < CHANGED / 2
        ):
            return f"{message} Its values seem to have passed to other students."
        return f"{message} It is now {contrast(after, before, values, self.target.config.columns[name])}."


def _named(parts: Collection[str], of: str = "") -> str:
    if CURRENT in parts or PAST in parts:
        return " and ".join(part.strip("[]") for part in parts) + " students"
    return of + listed("term", list(parts))
