"""Chooses the labelled students on whom tonight's list is audited."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from scorer.monitoring.published import ScoredExamples
from scorer.monitoring.seasons import earlier_in_season
from scorer.scoring.champions import Champion
from scorer.targets import Examples, Target
from scorer.targets.examples import AT_RISK

SAMPLE = 20_000
# The first outcomes to be recorded are nearly all departures, which say little about the list.
LEAST_OF_EACH_OUTCOME = 50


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
    if target.term is None or examples.terms is None or not len(examples):
        return examples
    labelled = np.flatnonzero(np.bincount(examples.terms))
    in_season = np.intersect1d(labelled, earlier_in_season(target.records, target.term))
    return examples.take(examples.terms == (in_season if len(in_season) else labelled)[-1])
