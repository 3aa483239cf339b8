"""Examples and labels derived from enrolment history."""

from functools import cached_property

import numpy as np

from scorer.config.target import PersistenceSettings
from scorer.records.calendar import horizon_terms
from scorer.targets.by_term import CalendarTarget, any_within, first_that_holds
from scorer.targets.examples import EXCLUDED, NOT_LOADED, OPEN, TRANSFERRED, WITHHELD

DROPOUT, ENROLLED, GRADUATE = range(3)


class PersistenceTarget(CalendarTarget):
    """At risk means neither enrolled nor graduated `horizon` required terms on."""

    labels_rest_on = frozenset({"enrolments", "outcomes"})

    @property
    def settings(self) -> PersistenceSettings:
        """Its section of the config."""
        assert isinstance(self.config.target, PersistenceSettings)
        return self.config.target

    @property
    def meaning(self) -> str:
        horizon = self.settings.horizon
        when = "next term" if horizon == 1 else f"{horizon} main terms on"
        if (term := self.label_terms[self.term]) >= 0:
            when = f"in the term that starts in {self.records.terms.at[term, 'starts_on']:%B %Y}"
        if self.settings.awards:
            return f"being neither enrolled nor graduated {when}"
        return f"not being enrolled {when}, whether by finishing or by leaving"

    @cached_property
    def label_terms(self) -> np.ndarray:
        return horizon_terms(self.records.terms, self.settings.horizon)

    def _labels(self, rows: np.ndarray, days: np.ndarray) -> np.ndarray:
        records = self.records
        horizons = self.label_terms
        labels = self._term_verdicts(horizons)[self._terms[rows]]
        matured = np.flatnonzero(labels == DROPOUT)
        rows = rows[matured]
        first = records.enrolment_keys[rows]
        last = records.keys(self._students[rows], horizons[self._terms[rows]])
        labels[matured[any_within(records.enrolment_keys, last, last)]] = ENROLLED
        # Later kinds overrule earlier ones.
        for kind, label in (("award", GRADUATE), ("transfer", TRANSFERRED), ("excluded", EXCLUDED)):
            if self.settings.awards or kind != "award":
                labels[matured[self._outcome_within(kind, first, last)]] = label
        return labels

    def _term_verdicts(self, horizons: np.ndarray) -> np.ndarray:
        """For each term, why its examples have no label; else DROPOUT, until a record says otherwise."""
        terms = self.records.terms
        withheld = np.flatnonzero(terms["term_code"].isin(self.withheld))
        verdicts = [
            (~self.matured, OPEN),
            (self.records.enrolments_per_term[horizons] == 0, NOT_LOADED),
            (any_within(withheld, np.arange(len(terms)), horizons), WITHHELD),
        ]
        return first_that_holds(verdicts, DROPOUT)
