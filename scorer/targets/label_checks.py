"""Are the labels sound? Withholds those that missing rows would falsify, and stops where too many do."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from scorer.disclosure import about
from scorer.findings import Finding, Level
from scorer.records.calendar import YEAR_DAYS, day_numbers
from scorer.targets.flows import Flows, Shortfall, entrants_per_term, in_season
from scorer.targets.persistence import PersistenceTarget
from scorer.targets.target import Target
from scorer.wording import listed

# Longer than any break between two required terms.
LONGEST_BREAK = pd.Timedelta(days=150)
# In years. An incomplete term needs action for so long, and labels may be so much older than they need be.
RECENT, OLDEST_LABELS = 2, 3
# In years. Somebody has finished by then: at a college with no awards, and before a college's first awards.
LONGEST_PROGRAMMES = 4.3, 7
# Missing rows stop the night where they touch this share of the scored term's students.
TOUCHED = 0.12
# Shares of what is usual, below which a term's entrants and all its students are too few.
FEW_ENTRANTS, FEW_STUDENTS = 0.4, 0.6
WITHHELD = "Every label whose window touches such a term is withheld."
LOAD = "Load the missing {}, or, if a term really was so, add it to monitoring.complete_terms."
NO_AWARDS = (
    "Load them with `scorer load outcomes FILE`. If the college records none, set `awards = false` under "
    "[target]: the risk is then that of not being enrolled, whether by finishing or by leaving."
)


def check_labels(target: Target, never_enrolled: int = 0) -> tuple[frozenset[str], list[Finding]]:
    """The codes of the terms to withhold, and the findings. It reads nothing dated after `target.as_of`.

    `never_enrolled` counts the students who are loaded with no enrolment in any term.
    """
    terms = target.records.terms
    if not (terms["required"].to_numpy() & (target.records.enrolments_per_term > 0)).any():
        return frozenset(), []
    check = _Check(target)
    findings = [*check.missing_rows(), *check.missing_students(never_enrolled), *check.calendar()]
    return frozenset(check.codes[term] for term in check.withheld), findings


class _Check:
    def __init__(self, target: Target) -> None:
        self.target, self.records, self.term = target, target.records, target.term or 0
        terms = self.records.terms
        self.codes, self.sizes = terms["term_code"].tolist(), self.records.enrolments_per_term
        self.ended = (terms["results_on"] <= pd.Timestamp(target.as_of)).to_numpy()
        self.years_ago = (day_numbers(target.as_of) - day_numbers(terms["starts_on"])) / YEAR_DAYS
        self.complete = terms["term_code"].isin(target.config.monitoring.complete_terms).to_numpy()
        self.withheld: list[int] = []
        self.stopped = False

    def missing_rows(self) -> Iterator[Finding]:
        rests_on = self.target.labels_rest_on
        if isinstance(self.target, PersistenceTarget) and not self.target.settings.awards:
            rests_on -= {"outcomes"}
        if not rests_on & {"enrolments", "outcomes"}:
            return
        flows = Flows(self.records, "outcomes" in rests_on)
        first = flows.before_awards if "outcomes" in rests_on else flows.followed[:0]
        none = len(first) == len(flows.followed)
        if not flows.hides_graduates(first, LONGEST_PROGRAMMES[not none]):
            first = first[:0]
        returners, awards = flows.shortfalls(set(first), set(flows.period_of[self.complete]))
        yield from self._returners({flows.terms[period + 1]: short for period, short in returners.items()})

        if none and "outcomes" in rests_on:
            yield self._no_awards(certain=len(first) > 0)
            return
        today = day_numbers(self.target.as_of)
        periods = [each for each in (*first, *awards) if flows.awards_due(each) <= today]
        terms = np.flatnonzero(np.isin(flows.period_of, periods) & ~self.complete).tolist()
        self.withheld += terms
        if terms:
            amount = "Hardly any awards are loaded" if len(first) else _too_few("awards", awards.values())
            message = f"{amount} for {self._named(terms)}, whose graduates look like leavers. {WITHHELD}"
            yield self._unless_stale("missing_awards", terms, message, LOAD.format("awards"))

    def _returners(self, short: dict[int, Shortfall]) -> Iterator[Finding]:
        if "enrolments" in self.target.labels_rest_on:
            self.withheld += [term for term in short if self.ended[term]]
        students, terms = (self.records.enrolments[name].to_numpy() for name in ("student", "term"))
        entered = terms[np.searchsorted(students, students[terms == self.term])]
        # A student whose row is missing is either not scored, or scored as one who missed a term.
        grave = {
            term: each
            for term, each in short.items()
            if term == self.term
            or (1 - each.found / each.expected) * (entered < term).sum() >= TOUCHED * max(len(entered), 1)
        }
        if grave:
            parts = {self.codes[term]: round(each.expected - each.found) for term, each in grave.items()}
            amount = _too_few("returning students", grave.values())
            yield self._collapse(f"{amount} for {self._named(grave)}.", parts)
        if others := [term for term in short if term not in grave and term in self.withheld]:
            amount = _too_few("returning students", [short[term] for term in others])
            message = f"{amount} for {self._named(others)}. {WITHHELD}"
            yield self._unless_stale("missing_enrolments", others, message, LOAD.format("enrolments"))

    def _no_awards(self, certain: bool) -> Finding:
        if certain:
            amount = "Hardly any" if (self.records.outcomes["kind"] == "award").any() else "No"
            message = f"{amount} awards are loaded, so graduates cannot be told from leavers."
            return Finding("no_awards", "awards", message, "stop", NO_AWARDS)
        message = "The records show no graduates yet. Once students finish, load their awards."
        return Finding("no_awards", "awards", message, "note")

    def _unless_stale(self, kind: str, terms: list[int], message: str, advice: str) -> Finding:
        """Stops where withholding these terms leaves only labels that are years out of date."""
        due = np.flatnonzero(self.target.matured & (self.sizes > 0))
        windows = zip(due, self.target.label_terms[due], strict=True)
        sound = [first for first, last in windows if not any(first <= term <= last for term in terms)]
        subject, level = ", ".join(self.codes[term] for term in terms), self._level(terms)
        if not len(due) or (sound and self.years_ago[sound[-1]] - self.years_ago[due[-1]] <= OLDEST_LABELS):
            return Finding(kind, subject, message, level, advice)
        left = f"The newest that are left are of term {self.codes[sound[-1]]}." if sound else "None is left."
        return Finding(kind, subject, f"{message} {left}", "stop", advice, {self.codes[terms[0]]: 0})

    def missing_students(self, never_enrolled: int) -> Iterator[Finding]:
        """Missing entrants falsify no label, but nobody can list a student who is not in the records."""
        records, term, sizes = self.records, self.term, self.sizes
        entrants, short = entrants_per_term(records), {}
        loaded = np.flatnonzero(records.terms["required"].to_numpy() & (sizes > 0))
        earlier = {each: [one for one in in_season(records, each) if one < each] for each in (*loaded, term)}
        for each in loaded[~self.complete[loaded]].tolist():
            # Where the records begin, everybody looks new.
            if usual := [
                one for one in earlier[each][-3:] if self.years_ago[loaded[0]] - self.years_ago[one] > 0.8
            ]:
                expected = float(np.median(entrants[usual]))
                if expected - entrants[each] > max(0.03 * sizes[each], 5 * np.sqrt(expected)):
                    short[each] = Shortfall(entrants[each], expected)

        if earlier[term] and sizes[term] and not (self.complete[term] or self.stopped):
            last, previous = earlier[term][-1], loaded[loaded < term][-1:]
            # A fall that the last term showed is no news.
            fall = min([1.0, *(sizes[each] / sizes[one] for each in previous for one in earlier[each][-1:])])
            gap = short[term].expected - short[term].found if term in short else 0
            left = np.bincount(
                records.outcomes["term"][records.outcomes["kind"] != "award"], minlength=term + 1
            )
            excess = left[term] - sizes[term] * (left[earlier[term]] / sizes[earlier[term]]).max()
            code, against = self.codes[term], f"against {about(sizes[last])} in {self.codes[last]}"
            if sizes[term] + 2 * np.sqrt(sizes[term]) < FEW_STUDENTS * fall * sizes[last]:
                message = f"Term {code} has {about(sizes[term])} enrolments, {against}."
                yield self._collapse(message, {code: sizes[last] - sizes[term]})
            elif gap >= TOUCHED * sizes[term] and never_enrolled >= gap / 2:
                message = f"{_too_few('entrants', [short[term]])} for term {code}"
                unenrolled = f"and {about(never_enrolled)} students have no enrolment"
                yield self._collapse(f"{message}, {unenrolled}.", {code: round(gap)})
            elif excess >= max(TOUCHED * sizes[term], 20):
                message = f"In term {code}, {about(left[term])} students have withdrawn, transferred or been"
                yield self._collapse(
                    f"{message} excluded, which is far more than usual.", {code: round(excess)}
                )

        few = [each for each in short if short[each].found < FEW_ENTRANTS * short[each].expected]
        if few and not (self.stopped and term in few):
            amount = _too_few("entrants", [short[each] for each in few])
            message = f"{amount} for {self._named(few)}. No label is withheld for this."
            subject = ", ".join(self.codes[each] for each in few)
            level: Level = "act" if term in few else "note"
            yield Finding("missing_entrants", subject, message, level, LOAD.format("enrolments"))

    def calendar(self) -> Iterator[Finding]:
        terms = self.records.terms
        last = terms.iloc[np.flatnonzero(terms["required"])[-1]]
        if pd.Timestamp(self.target.as_of) - last["results_on"] > LONGEST_BREAK:
            message = (
                f"The calendar has run out: its last required term, {last['term_code']}, ended on "
                f"{last['results_on']:%Y-%m-%d}, and those are the students being scored."
            )
            advice = "Load the later terms with `scorer load terms FILE`."
            yield Finding("calendar_ended", last["term_code"], message, "act", advice)

    def _collapse(self, message: str, parts: dict[str, int]) -> Finding:
        self.stopped = True
        return Finding("population", ", ".join(parts), message, "stop", "Check the export.", parts)

    def _level(self, terms: list[int]) -> Level:
        return "act" if self.years_ago[max(terms)] <= RECENT else "note"

    def _named(self, terms: Iterable[int]) -> str:
        return listed("term", [self.codes[term] for term in sorted(terms)])


def _too_few(what: str, shortfalls: Iterable[Shortfall]) -> str:
    found, expected = np.sum([(each.found, each.expected) for each in shortfalls], axis=0)
    return f"Too few {what} are loaded ({about(found)}, where {about(expected)} would be usual)"
