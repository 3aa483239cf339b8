"""Finds where a column lies outside its own range from year to year: in which term, and in which programme.

It needs no model. Each oddity comes with a way to mend it, by which its effect on the list is then measured.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from scorer.config.columns import Column
from scorer.disclosure import SMALLEST_BASE
from scorer.monitoring.values import contrast
from scorer.records.calendar import day_numbers
from scorer.records.cells import Cells, as_numbers, disagreement, far_above
from scorer.targets import Examples, Target
from scorer.targets.examples import OPEN
from scorer.targets.flows import in_season, seniority

# Terms that began this many days before the scored one are judged, each against so many earlier years.
JUDGED_DAYS, YEARS = 600, 3
# A cell is odd at this many times the odds of its usual range, and odd cells must hold this share.
ODDS, LEAST_SHARE = 3, 0.03
MOST_PROGRAMMES = 60
# An odd cell of so many of the rows is no change among the students.
FLAGRANT = 0.5

# Takes a source of chance. Gives rows of the column's table, and the rows whose values would make them usual.
Mend = Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Oddity:
    """One column's departure from its range, among the students of one term."""

    column: str
    # How it departs, in a word that stays the same from night to night, and in a phrase that follows "is".
    sign: str
    words: str
    # How many of the sampled rows are odd.
    rows: int
    flagrant: bool
    mend: Mend
    # None for a column of the students' table, and for all programmes.
    term: str | None = None
    programme: str | None = None

    @property
    def key(self) -> str:
        """What an acceptance of it is remembered under."""
        return "|".join([self.column, self.term or "", self.programme or "", self.sign])


class Screen:
    """The rows of a sample of students, with the programme and seniority of each."""

    def __init__(self, target: Target, sample: Examples, whole: bool) -> None:
        self.target, self.sample, self.records = target, sample, target.records
        records = self.records
        self.sampled = (
            np.ones(len(records.students), bool)
            if whole
            else records.draws <= records.draws[sample.students].max()
        )
        self.students, self.terms = (records.enrolments[name].to_numpy() for name in ("student", "term"))
        self.rows = np.flatnonzero(self.sampled[self.students])
        self.seniority = seniority(records) if len(self.rows) else self.rows
        self.programmes = {record: self._programmes(record) for record in ("students", "enrolments")}

    def oddities(self, name: str, accepted: Collection[str], updated: bool) -> list[Oddity]:
        """A term whose oddity is `accepted` becomes part of the range. `updated`: it changed overnight."""
        column = self.target.config.columns[name]
        table = self.records.student_values if column.record == "students" else self.records.enrolment_values
        groups, names = self.programmes[column.record]
        if name == self.target.config.list.programme:
            groups = np.zeros_like(groups)
        strata = np.zeros(len(table), int) if column.record == "students" else self.seniority
        values = _Values(name, table[name], column, groups, names, strata)
        return list(
            self._of_students(values, updated)
            if column.record == "students"
            else self._of_terms(values, accepted)
        )

    def _programmes(self, record: str) -> tuple[np.ndarray, list[str]]:
        """Each row's place among the largest programmes, from 1, and their names. The others have 0."""
        records, name = self.records, self.target.config.list.programme
        size = len(records.students if record == "students" else records.enrolments)
        if name is None or self.target.config.columns[name].kind != "category":
            return np.zeros(size, int), [""]
        column = self.target.config.columns[name]
        largest = self.sample.values(name).value_counts().index[:MOST_PROGRAMMES].astype("str")
        values = (records.student_values if column.record == "students" else records.enrolment_values)[name]
        places = np.append(largest.get_indexer(values.cat.categories.astype("str")) + 1, 0)[values.cat.codes]
        if column.record != record and record == "enrolments":
            places = places[self.students]
        elif column.record != record:
            places, by_term = np.zeros(size, int), places
            places[self.students] = by_term
        return places, ["", *(column.labels.get(code, code) for code in largest)]

    def _of_students(self, values: "_Values", updated: bool) -> Iterator[Oddity]:
        past = self.target.examples(self.sample.checkpoint)
        past = past.take(self.sampled[past.students] & ~np.isin(past.students, self.sample.students))
        if past.terms is not None:
            recent = np.unique(
                past.students[past.terms >= np.unique(past.terms)[-2 * YEARS :].min(initial=10**6)]
            )
            yield from values.compare(self.sample.students, [recent], [])
            return
        # With no years to go by, current students may be like any one outcome's, until they change overnight.
        past = past.take(past.labels != OPEN)
        classes = [] if updated else [past.students[past.labels == label] for label in np.unique(past.labels)]
        yield from values.compare(self.sample.students, [past.students], classes)

    def _of_terms(self, values: "_Values", accepted: Collection[str]) -> Iterator[Oddity]:
        target, terms = self.target, self.records.terms
        known = np.arange(len(terms)) <= (target.term or 0)
        if not target.config.is_known(values.name, target.config.target.checkpoint_names[0]):
            known &= (terms["results_on"] <= pd.Timestamp(target.as_of)).to_numpy()
        starts, own_terms = day_numbers(terms["starts_on"]), self.terms[self.rows]
        sound = known & (self.records.enrolments_per_term > 0)
        judged, latest = (
            np.flatnonzero(sound & (starts >= starts[target.term] - JUDGED_DAYS)),
            np.flatnonzero(sound & terms["required"])[-1:],
        )
        last_was_odd = False
        for term in judged.tolist():
            years = [each for each in in_season(self.records, term) if each < term and sound[each]][-YEARS:]
            if not years:
                continue
            # The term before shows a lasting change that the earlier years cannot.
            earlier = np.flatnonzero((sound & terms["required"])[:term]).tolist()
            before = earlier[-1:] if terms.at[term, "required"] else []
            rows, past, also = (
                [self.rows[own_terms == each] for each in some] for some in ([term], years, before)
            )
            found = values.compare(rows[0], past, also)
            if not found and not last_was_odd:
                found = values.compare_links(rows[0], past, self.students)
            found = [
                replace(each, term=terms.at[term, "term_code"], flagrant=each.flagrant and term in latest)
                for each in found
            ]
            sound[term] = all(each.key in accepted for each in found)
            last_was_odd = bool(found) or (last_was_odd and not terms.at[term, "required"])
            yield from found


@dataclass(frozen=True)
class _Values:
    """A whole column, with the programme and the seniority of each of its rows."""

    name: str
    column: pd.Series
    settings: Column
    groups: np.ndarray
    group_names: list[str]
    strata: np.ndarray

    @property
    def ordered(self) -> bool:
        return self.settings.kind == "number"

    @cached_property
    def numbers(self) -> np.ndarray:
        return as_numbers(self.column)

    def compare(self, rows: np.ndarray, years: list[np.ndarray], also: list[np.ndarray]) -> list[Oddity]:
        """Sets rows against earlier years', weighted to the same seniority. `also` widens the range."""
        past = np.concatenate(years)
        earlier = np.bincount(self.strata[past], minlength=self.strata[rows].max(initial=0) + 1)
        rows = rows[earlier[self.strata[rows]] >= 5]
        if min(len(rows), len(past)) < SMALLEST_BASE:
            return []
        weights = np.bincount(self.strata[rows], minlength=self.strata.max() + 1) / np.bincount(
            self.strata[past], minlength=self.strata.max() + 1
        ).clip(1)
        cells = Cells(self.numbers[past], self.numbers[rows], self.ordered)
        now, *tables = (
            self._tally(cells, rows, None),
            *(self._tally(cells, each, weights) for each in (*years, *also)),
        )
        yearly, usual = tables[: len(years)], np.sum(tables[: len(years)], axis=0)
        odd = _odd_shares(now, usual, tables)
        amounts = np.maximum(odd.clip(0).sum(axis=1), -odd.clip(max=0).sum(axis=1))
        counts = np.where(
            (amounts >= LEAST_SHARE) & (now[0].sum(axis=1) >= SMALLEST_BASE), amounts * now[0].sum(axis=1), 0
        )
        # A column that is new every year, such as the rate of unemployment, is no news.
        if len(years) > 1 and counts.any():
            others = ([other for other in yearly if other is not year] for year in yearly)
            own = [
                np.abs(_odd_shares(year, np.sum(rest, axis=0), rest)[0]).sum()
                for year, rest in zip(yearly, others, strict=True)
            ]
            counts *= amounts >= min(own) + LEAST_SHARE
        some = np.flatnonzero(counts[1:]) + 1
        everybody = counts[0] and (
            counts[some].sum() < 0.7 * counts[0] or now[0][some].sum() > 0.6 * len(rows)
        )
        found = []
        for group in [0] if everybody else some:
            own_rows, own_past = (
                each[self.groups[each] == group] if group else each for each in (rows, past)
            )
            oddity = self._oddity(cells, odd[group], own_rows, own_past, weights[self.strata[own_past]])
            found.append(
                replace(
                    oddity,
                    rows=round(counts[group]),
                    flagrant=oddity.flagrant and not group,
                    programme=self.group_names[group] or None,
                )
            )
        return found

    def _tally(self, cells: Cells, rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Sums of weights and of their squares: (2, groups, cells). Group 0 is everybody."""
        places = self.groups[rows] * cells.count + cells.of(self.numbers[rows])
        each = np.ones(len(rows)) if weights is None else weights[self.strata[rows]]
        size = len(self.group_names) * cells.count
        table = np.array(
            [np.bincount(places, power, size).reshape(-1, cells.count) for power in (each, each**2)]
        )
        table[:, 0] = table.sum(axis=1)
        return table

    def _oddity(
        self, cells: Cells, odd: np.ndarray, rows: np.ndarray, past: np.ndarray, weights: np.ndarray
    ) -> Oddity:
        now, before = self.numbers[rows], self.numbers[past]
        cell, usual_cell = cells.of(now), cells.of(before)
        # Between the deciles, a number can only have shifted. Elsewhere its odd values are strays.
        stray = odd.clip(0)
        stray[1 : cells.first_point - 1] = 0
        shifted = self.ordered and _have_shifted(
            now[stray[cell] == 0], before[stray[usual_cell] == 0], len(now)
        )
        if shifted:
            stray[:-1] = 0
        shares = np.bincount(cell, minlength=cells.count) / len(rows)

        def mend(chance: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            donors, odds = rows.copy(), weights * (stray[usual_cell] == 0) + 1e-9
            moved = chance.random(len(rows)) * shares[cell] < stray[cell]
            donors[moved] = chance.choice(past, moved.sum(), p=odds / odds.sum())
            if shifted and (known := ~np.isnan(before)).any():
                ranked = np.flatnonzero(~np.isnan(now))
                ranked = ranked[np.lexsort((chance.random(len(ranked)), now[ranked]))]
                order = np.flatnonzero(known)[np.argsort(before[known])]
                reached = np.cumsum(weights[order] + 1e-9)
                donors[ranked] = past[
                    order[
                        np.searchsorted(
                            reached, (np.arange(len(ranked)) + 0.5) / max(1, len(ranked)) * reached[-1]
                        )
                    ]
                ]
            return rows, donors

        worst = int(odd.argmax())
        single = worst >= cells.first_point and odd[worst] > 0.5 * odd.clip(0).sum()
        sign = str(np.append(cells.points, np.nan)[worst - cells.first_point]) if single else "shifted"
        # A number that has drifted is never flagrant, however far it has gone within its old range.
        plainest = (
            odd[[0, *range(cells.first_point - 1, cells.count)]].max() if self.ordered else odd.clip(0).sum()
        )
        words = contrast(now, before, self.column, self.settings)
        return Oddity(self.name, sign.replace("nan", "blank"), words, 0, plainest >= FLAGRANT, mend)

    def compare_links(self, rows: np.ndarray, years: list[np.ndarray], students: np.ndarray) -> list[Oddity]:
        """Values that have passed to other students, or copy the term before, keep their usual mix."""
        pairs = []
        for each in (rows, *years):
            each = each[(each > 0) & (students[each - 1] == students[each])]
            before, after = self.numbers[each - 1], self.numbers[each]
            known = ~np.isnan(before + after)
            pairs.append((each[known], before[known], after[known]))
        if min(len(each) for each, *_ in pairs) < SMALLEST_BASE:
            return []
        apart, *usual = (
            np.subtract(*disagreement(before, after, self.ordered)) for _, before, after in pairs
        )
        (linked, before, after), (_, earlier, later) = pairs[0], pairs[-1]
        # The measure's standard error, which grows where few students differ from the commonest value.
        error = 1.2 / np.sqrt(max(1, len(linked) - np.unique(before, return_counts=True)[1].max()))
        if apart - max(usual) >= max(0.2, 4 * error, (1 - max(usual)) / 2):
            sign, words = "mixed up", "far less like each student's own value of the term before than usual"
        elif np.mean(before == after) >= 0.95 and np.mean(earlier == later) < 0.6 and error < 0.25:
            sign, words = "copied", "a copy of each student's value of the term before"
        else:
            return []

        def mend(chance: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            if not self.ordered:
                return linked, linked - 1 if sign == "mixed up" else chance.permutation(linked)
            likely = before + chance.choice(later - earlier, len(before))
            return linked[np.argsort(likely)], linked[np.argsort(after)]

        return [Oddity(self.name, sign, words, len(linked), False, mend)]


def _odd_shares(now: np.ndarray, usual: np.ndarray, years: list[np.ndarray]) -> np.ndarray:
    """Each group's and cell's share less the usual one, where it lies far outside the years' range."""

    def shares(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total, squares = table.sum(axis=2, keepdims=True) + 1e-9
        return table[0] / total, np.where(total > 1e-6, total**2 / squares, 0)

    (share, n), (typical, usual_n) = shares(now), shares(usual)
    span = [typical, *(np.where(size >= 10, each, typical) for each, size in map(shares, years))]
    outside = far_above(share, n, np.max(span, axis=0), usual_n, ODDS)
    outside |= far_above(np.min(span, axis=0), usual_n, share, n, ODDS)
    # The last cell is the blank. A column that is filled in more often than before has not broken.
    outside[:, -1] &= share[:, -1] > typical[:, -1]
    return (share - typical) * outside * (usual_n >= SMALLEST_BASE)


def _have_shifted(now: np.ndarray, before: np.ndarray, rows: int) -> bool:
    """Takes the values that are no strays. Where those are as usual, the strays were written over them."""
    now, before = now[~np.isnan(now)], before[~np.isnan(before)]
    if 2 * len(now) < rows or not len(before):
        return True
    return bool(abs(now.mean() - before.mean()) > before.std() * (0.15 + 2 / np.sqrt(len(now))))
