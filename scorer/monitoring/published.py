"""Past students with a score, published or estimated, who are fairly compared with tonight's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from scorer.config.target import IN_TERM
from scorer.records.calendar import day_numbers
from scorer.scoring.champions import Champion
from scorer.targets import Examples, Target
from scorer.targets.examples import AT_RISK
from scorer.targets.flows import in_season

REFERENCE_TERMS = 3
SAMPLE = 20_000
# A snapshot is of about tonight's day where it is within this share of a term of it.
NEAR = 0.1
# The first outcomes to be recorded are nearly all departures, which say little about the list.
LEAST_OF_EACH_OUTCOME = 50


@dataclass(frozen=True)
class ScoredExamples:
    """Students of one term and checkpoint, each once, with their risk and whether it put them on the list."""

    examples: Examples
    risk: np.ndarray
    listed: np.ndarray

    @property
    def term_code(self) -> str | None:
        """The code of their term, where there is a calendar."""
        terms = self.examples.terms
        if terms is None or not len(terms):
            return None
        return self.examples.records.terms.at[terms.max(), "term_code"]

    def take(self, rows: np.ndarray) -> "ScoredExamples":
        """Those at these positions, or under this mask."""
        return ScoredExamples(self.examples.take(rows), self.risk[rows], self.listed[rows])

    @staticmethod
    def together(parts: Sequence["ScoredExamples"]) -> "ScoredExamples":
        """The students of several checkpoints as one set. Only a target with no calendar has several."""
        if len(parts) == 1:
            return parts[0]
        rows = [(part.examples.students, part.examples.labels, part.risk, part.listed) for part in parts]
        students, labels, risk, listed = map(np.concatenate, zip(*rows, strict=True))
        return ScoredExamples(replace(parts[0].examples, students=students, labels=labels), risk, listed)


def reference_examples(target: Target, checkpoint: str) -> Examples:
    """The season's last three terms at this checkpoint. With no calendar, the training rows."""
    examples = target.examples(checkpoint)
    if examples.terms is None:
        return examples.labelled()
    return _of_terms(target, examples, _comparable_terms(target, examples)[-REFERENCE_TERMS:])


def _comparable_terms(target: Target, examples: Examples) -> np.ndarray:
    """The earlier terms of tonight's season that these examples have. During a term, those with dates."""
    terms = np.intersect1d(in_season(target.records, target.term or 0), np.asarray(examples.terms))
    if examples.checkpoint == IN_TERM and target.dated:
        terms = terms[target.dated.terms[terms]]
    return terms[terms < (target.term or 0)]


def _of_terms(target: Target, examples: Examples, terms: np.ndarray) -> Examples:
    """Each student once in each of these terms. During a term, as they were at about tonight's day of it."""
    examples = examples.take(np.isin(np.asarray(examples.terms), terms))
    if examples.checkpoint != IN_TERM or not len(examples):
        return examples
    starts, ends = (day_numbers(target.records.terms[name]) for name in ("starts_on", "results_on"))
    tonight = (day_numbers(target.as_of) - starts[target.term]) / (ends - starts)[target.term]
    days, enrolments = day_numbers(np.asarray(examples.days)), np.asarray(examples.enrolments)
    gaps = np.abs((days - starts[examples.terms]) / (ends - starts)[examples.terms] - tonight)
    near = np.lexsort((gaps, enrolments))
    near = near[gaps[near] <= max(NEAR, np.quantile(gaps, NEAR))]
    return examples.take(near[np.unique(enrolments[near], return_index=True)[1]])


def published_evidence(target: Target, matured: Sequence[ScoredExamples]) -> ScoredExamples | None:
    """The latest matured term at tonight's checkpoint. With no calendar, each student's latest checkpoint."""
    if target.term is not None:
        matured = [each for each in matured if each.examples.checkpoint in target.current][-1:]
    if not matured:
        return None
    everybody = ScoredExamples.together(matured[::-1])
    judged = everybody.take(np.unique(everybody.examples.students, return_index=True)[1])
    at_risk = np.count_nonzero(judged.examples.labels == AT_RISK)
    return judged if min(at_risk, len(judged.risk) - at_risk) >= LEAST_OF_EACH_OUTCOME else None


def out_of_fold_evidence(target: Target, lists: Sequence[tuple[Champion, str, np.ndarray]]) -> ScoredExamples:
    """Past students, scored by members that never saw them, and listed in the same share as tonight's.

    `lists` has each checkpoint's champion, its name, and the mask of its listed students. Where there are
    several, past students are dealt out among them in tonight's proportions.
    """
    edges = np.cumsum([0, *(len(on_list) for _, _, on_list in lists)])
    parts = []
    for (champion, checkpoint, on_list), (low, high) in zip(lists, pairwise(edges), strict=True):
        examples = _latest_labelled(target, checkpoint).sample(SAMPLE)
        hashes = examples.records.draws[examples.students]
        dealt = (hashes % 1000 + 0.5) / 1000 * edges[-1]
        here = (low <= dealt) & (dealt < high)
        examples, hashes = examples.take(here), hashes[here]
        risk, chosen = np.zeros(len(examples)), np.zeros(len(examples), dtype=bool)
        if len(examples):
            frame = champion.frame_of(examples)
            risk = champion.model.out_of_fold(frame, examples.student_ids.to_numpy(object))[:, 0]
            chosen[np.lexsort((hashes, -risk))[: round(on_list.mean() * len(examples))]] = True
        parts.append(ScoredExamples(examples, risk, chosen))
    return ScoredExamples.together(parts)


def _latest_labelled(target: Target, checkpoint: str) -> Examples:
    """With a calendar, one term, so that no student counts twice: of tonight's season, if any has labels."""
    examples = target.examples(checkpoint).labelled()
    if examples.terms is None or not len(examples):
        return examples
    alike = _comparable_terms(target, examples)
    return _of_terms(target, examples, alike[-1:] if len(alike) else examples.terms.max(keepdims=True))
