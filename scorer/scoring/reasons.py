"""Chooses each student's reasons.

A reason must be true in two ways. The model's risk must be higher for it than the average student's. And the
fact that is quoted must be bad news by itself: past students with such a value were at risk more often.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from scorer.scoring.facts import Wording, gather_facts, rounded
from scorer.targets import Examples
from scorer.targets.examples import AT_RISK
from training.data import FEWEST_PER_LEVEL
from training.model import Model

# In log-odds. At a risk of one in four, this is one point.
SMALLEST_EFFECT = 0.05
# How many past examples stand for the average student.
PAST_EXAMPLES = 8_000
# A number is bad news once it is as bad as this share of past values, and worse than the typical one.
BAD_ENOUGH = 0.6
# A number can be bad news only if its rank correlation with the outcome is this strong, and this many
# standard errors from none.
FAINTEST, CHANCE = 0.02, 1.5
# The latest value is quoted unless another is worse than this much more of the past values.
LATEST_FIRST = 0.15
# Columns whose values correlate this closely tell one story. A blank is put down to a fact that goes with it.
SAME_STORY, BEHIND_A_BLANK = 0.7, 0.5
SHARES = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Norm:
    """What one fact's past values were, and which of them went with risk. Any text counts as bad news."""

    # For a number: -1 where low values are the bad ones, its median, and its quantiles from good to bad.
    sign: int = 0
    typical: float | None = None
    quantiles: tuple[float, ...] = ()
    # For a category: those whose students were at risk more often than the others.
    bad_values: frozenset[str] = frozenset()

    @classmethod
    def of(cls, values: pd.Series, at_risk: np.ndarray) -> Self:
        """From past examples' values, and whether each was at risk."""
        known = values.notna().to_numpy()
        if values.dtype == "category":
            past = pd.Series(at_risk).groupby(values.astype("str").str.casefold()).agg(["mean", "size"])
            bad = (past["mean"] > at_risk.mean()) & (past["size"] >= FEWEST_PER_LEVEL)
            return cls(bad_values=frozenset(past.index[bad]))
        if not pd.api.types.is_float_dtype(values) or known.sum() < FEWEST_PER_LEVEL:
            return cls()
        [[leaning]] = _correlations(values[known].rank().to_numpy()[:, None], at_risk[known][:, None])
        sign = int(np.sign(leaning)) if abs(leaning) >= max(FAINTEST, CHANCE / np.sqrt(known.sum())) else 0
        quantiles = np.quantile(sign * rounded(values[known]), SHARES, method="nearest")
        return cls(sign, sign * float(quantiles[len(SHARES) // 2]) + 0.0, tuple(quantiles))

    def is_bad(self, values: pd.Series) -> np.ndarray:
        """Whether each value is bad news."""
        if values.dtype == "category":
            bad = values.cat.categories.astype("str").str.casefold().isin(self.bad_values)
            return np.append(bad, False)[values.cat.codes]
        if not pd.api.types.is_float_dtype(values):
            return values.notna().to_numpy()
        if not self.sign:
            return np.zeros(len(values), bool)
        signed = self.sign * rounded(values)
        middle, enough = np.interp([0.5, BAD_ENOUGH], SHARES, self.quantiles)
        return (signed > middle) & (signed >= enough)

    def badness(self, values: pd.Series) -> np.ndarray:
        """The share of past values that each is worse than, or -1 where it is no bad news."""
        share = np.searchsorted(self.quantiles, self.sign * values) / len(SHARES) if self.sign else 0.5
        return np.where(self.is_bad(values), share, -1)


@dataclass(frozen=True)
class Reasons:
    """Some students' reasons: a row for each, by student and then from the strongest down."""

    students: np.ndarray
    # Positions among the wordings.
    sources: np.ndarray
    effects: np.ndarray
    words: pa.Array


@dataclass(frozen=True)
class Reasoner:
    """Picks and words reasons, by what past students were like. Its arrays have a place for each wording."""

    wordings: Sequence[Wording]
    norms: dict[str, Norm]
    # Each source's effect on the average student.
    average: np.ndarray
    # The number of the story that each source tells.
    stories: np.ndarray
    # Whether a blank went with risk, and the source whose fact usually lies behind a blank, or -1.
    bad_blanks: np.ndarray
    behind_blanks: np.ndarray

    @classmethod
    def learn(cls, past: Examples, frame: pd.DataFrame, model: Model) -> Self:
        """From labelled examples and their features."""
        wordings, facts = gather_facts(past, frame, model, current=False)
        at_risk, size = past.labels == AT_RISK, len(wordings)
        if not (size and len(past)):
            nothing = np.zeros(size)
            return cls(
                wordings,
                dict.fromkeys(facts, Norm()),
                nothing,
                np.arange(size),
                nothing > 0,
                np.full(size, -1),
            )
        norms = {name: Norm.of(values, at_risk) for name, values in facts.items()}
        effects = model.explain(frame, [wording.source for wording in wordings]).effects
        latest = [facts[wording.quotes[0].fact] for wording in wordings]
        blanks = np.column_stack([_blank(wording, facts) for wording in wordings])
        bad = np.column_stack([norms[values.name].is_bad(values) for values in latest])
        # A fact lies behind a blank where nearly all blanks have it, and it is not simply common.
        together = blanks.T.astype(np.float32) @ bad / blanks.sum(axis=0).clip(1)[:, None]
        behind = np.where(together >= 0.9, _correlations(blanks, bad), 0)
        levels = np.column_stack([_levels(values, at_risk) for values in latest])
        return cls(
            wordings,
            norms,
            effects.mean(axis=0),
            _stories(wordings, np.abs(_correlations(levels, levels)), effects.std(axis=0)),
            (at_risk - at_risk.mean()) @ blanks > 0,
            np.where(behind.max(axis=1) >= BEHIND_A_BLANK, behind.argmax(axis=1), -1),
        )

    def choose(self, effects: np.ndarray, facts: pd.DataFrame, most: int) -> Reasons:
        """Up to `most` for each row, from how far each source's typical value would lower its log-odds."""
        effects = (effects - self.average).T.astype(np.float32)
        sayable, blank = np.zeros((2, *effects.shape), bool)
        for place, wording in enumerate(self.wordings):
            for quote in wording.quotes:
                sayable[place] |= self.norms[quote.fact].is_bad(facts[quote.fact])
            blank[place] = _blank(wording, facts) & ~sayable[place]
        for place in np.flatnonzero(self.behind_blanks >= 0).tolist():
            moved = np.where(blank[place] & sayable[self.behind_blanks[place]], effects[place], 0)
            effects[self.behind_blanks[place]] += moved
            effects[place] -= moved

        strengths, speakers = self._by_story(effects, sayable)
        top = np.argsort(-strengths, axis=1, kind="stable")[:, :most]
        strengths, speakers = (np.take_along_axis(each, top, axis=1) for each in (strengths, speakers))
        # A blank is the last resort.
        silent = np.flatnonzero(strengths[:, 0] < SMALLEST_EFFECT)
        of_blanks = np.where(blank[:, silent] & self.bad_blanks[:, None], effects[:, silent], 0)
        strengths[silent, 0], speakers[silent, 0] = of_blanks.max(axis=0), of_blanks.argmax(axis=0)

        kept = strengths >= SMALLEST_EFFECT
        students, sources = np.nonzero(kept)[0], speakers[kept]
        return Reasons(
            students, sources, strengths[kept].astype(float), self._words(facts, students, sources)
        )

    def _by_story(self, effects: np.ndarray, sayable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each student and story: its whole effect, or 0 if none can tell it, and who tells it."""
        strengths, speakers = [], []
        for story in np.unique(self.stories):
            members = np.flatnonzero(self.stories == story)
            told = np.where(sayable[members], effects[members], 0)
            strengths.append(np.where(told.max(axis=0) > 0, effects[members].sum(axis=0), 0))
            speakers.append(members[told.argmax(axis=0)])
        return np.column_stack(strengths), np.column_stack(speakers)

    def _words(self, facts: pd.DataFrame, students: np.ndarray, sources: np.ndarray) -> pa.Array:
        places, texts = [np.empty(0, np.intp)], [pa.array([], pa.string())]
        for source in np.unique(sources):
            wording, own = self.wordings[source], np.flatnonzero(sources == source)
            badness = np.array(
                [self.norms[q.fact].badness(facts[q.fact].take(students[own])) for q in wording.quotes]
            )
            badness[0] += LATEST_FIRST
            chosen = badness.argmax(axis=0)
            for quote in np.unique(chosen):
                places.append(own[chosen == quote])
                typical = self.norms[wording.quotes[quote].fact].typical
                texts.append(wording.words(facts, students[places[-1]], quote, typical))
        return pa.concat_arrays(texts).take(np.argsort(np.concatenate(places)))


def _blank(wording: Wording, facts: pd.DataFrame) -> np.ndarray:
    """Whether a column holds nothing for each student, in any term."""
    blank = np.full(len(facts), wording.blank is not None)
    for quote in wording.quotes:
        blank &= facts[quote.fact].isna().to_numpy()
    return blank


def _levels(values: pd.Series, at_risk: np.ndarray) -> np.ndarray:
    """Any fact as numbers that can be correlated: a number's rank, or a category's rate of risk."""
    if pd.api.types.is_float_dtype(values):
        return values.rank(pct=True).fillna(0.5).to_numpy()
    return pd.Series(at_risk).groupby(pd.factorize(values)[0]).transform("mean").to_numpy()


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each column of one with each of the other. It is 0 for a constant column."""
    first, second = ((each - each.mean(axis=0)) / each.std(axis=0).clip(1e-6) for each in (first, second))
    return first.T @ second / len(first)


def _stories(wordings: Sequence[Wording], closeness: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each source joins the weightiest one that it is close to. A chain of neighbours is not one story."""
    places = {wording.source: place for place, wording in enumerate(wordings)}
    for place, wording in enumerate(wordings):
        related = [places[source] for source in wording.related if source in places]
        closeness[place, related] = closeness[related, place] = 1
    stories = np.full(len(wordings), -1)
    for place in np.argsort(-weights, kind="stable"):
        if stories[place] < 0:
            stories[(closeness[place] >= SAME_STORY) & (stories < 0)] = stories[place] = place
    return stories
