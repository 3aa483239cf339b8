"""Do tonight's students look like those that the model learnt from, where it matters?

Each odd column is mended, and the students are scored again. The difference is its effect on the list.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from scorer.config import Config
from scorer.config.target import TERM_END
from scorer.disclosure import about
from scorer.findings import Finding
from scorer.monitoring.oddities import Oddity, Screen
from scorer.monitoring.values import moves_risk
from scorer.scoring.champions import Champion
from scorer.targets import Examples, Target
from scorer.wording import listed

SAMPLE = 5_000
# The share of the list that is replaced, or the move of the mean risk, that holds the night. Each is under
# the harm that must not get out, a fifth of the list or 5 points, since it is only an estimate.
STOP = 0.14, 0.04
ACT = 0.09, 0.03
# A column that has plainly broken for most students needs only to matter at all.
STOP_FLAGRANT = 0.02, 0.005
# A small college is mended several times over, up to this many rows, to even out chance.
MENDED_ROWS, MOST_MENDS = 2_000, 4


def find_broken_columns(
    target: Target,
    champion: Champion,
    examples: Examples,
    accepted: Collection[str],
    updated: Collection[str],
) -> Iterator[Finding]:
    """One finding for each term, or programme of a term, whose odd columns move the list.

    `accepted` has the keys of accepted oddities, and `updated` the columns that have changed overnight.
    """
    config, sample = target.config, examples.sample(SAMPLE)
    screen = Screen(target, sample, whole=len(sample) == len(examples))
    names = [name for name in config.inputs(examples.checkpoint) if name not in champion.kept_out]
    oddities = [each for name in names for each in screen.oddities(name, accepted, name in updated)]
    if not oddities:
        return
    trial = _Trial(champion, sample, len(examples))
    for cause in _causes(oddities):
        moved = trial.mended(cause)
        flagrant = any(each.flagrant for each in cause)
        stops = np.greater_equal(np.abs(moved), STOP_FLAGRANT if flagrant else STOP).any()
        if stops or flagrant or np.greater_equal(np.abs(moved), ACT).any():
            settled = all(each.key in accepted for each in cause)
            message = f"{_describe(target, cause)} {effect_in_words(moved[0], trial.places, moved[1])}"
            advice = "Check the export."
            if any(each.term is None for each in cause) and target.term is None:
                advice += " If a column is only filled in later, set its `known`."
            subject = ", ".join(dict.fromkeys(each.column for each in cause))
            parts = {each.key: each.rows for each in cause}
            yield Finding("column", subject, message, "stop" if stops or settled else "act", advice, parts)


def _causes(oddities: Sequence[Oddity]) -> list[list[Oddity]]:
    """Oddities that share a column, or a term and a programme, are taken to have one cause."""
    causes: list[list[Oddity]] = []
    for new in oddities:
        where = new.term, new.programme
        linked = [
            its
            for its in causes
            if any(each.column == new.column or (each.term, each.programme) == where for each in its)
        ]
        causes = [its for its in causes if not any(its is each for each in linked)]
        causes.append([*(each for its in linked for each in its), new])
    return causes


class _Trial:
    """Scores a sample of the current students as they are, and with some oddities mended."""

    def __init__(self, champion: Champion, sample: Examples, students: int) -> None:
        self.champion, self.sample = champion, sample
        share = list_share(sample.config, students)
        self.places = share * students
        # A very short list changes by chance, and a very long one hardly at all.
        self.top = max(1, round(np.clip(share, 0.1, 0.25) * len(sample)))
        self.risk = self._risk(sample)

    def _risk(self, examples: Examples) -> np.ndarray:
        return self.champion.model.predict(self.champion.frame_of(examples))[:, 0]

    def mended(self, oddities: Sequence[Oddity]) -> tuple[float, float]:
        """The share of the list that these replace, and how far they raise the mean risk."""
        chance, moves = np.random.default_rng(0), []
        records = self.sample.records
        for _ in range(np.clip(MENDED_ROWS // len(self.sample), 1, MOST_MENDS)):
            tables = {
                name: getattr(records, name).copy(deep=False)
                for name in ("student_values", "enrolment_values")
            }
            for oddity in oddities:
                table = tables["student_values" if oddity.term is None else "enrolment_values"]
                sources, (rows, donors) = np.arange(len(table)), oddity.mend(chance)
                sources[rows] = donors
                table[oddity.column] = table[oddity.column].array.take(sources)
            risk = self._risk(replace(self.sample, records=replace(records, **tables)))
            moves.append((replaced_share(self.risk, risk, self.top), self.risk.mean() - risk.mean()))
        replaced, raised = np.mean(moves, axis=0)
        return float(replaced), float(raised)


def list_share(config: Config, students: int) -> float:
    """The share of the students who are listed. Where each group has so many places, a tenth stands in."""
    capacity = config.list.capacity
    if isinstance(capacity, float):
        return capacity
    return min(1.0, capacity / students) if config.list.per == "overall" else 0.1


def replaced_share(risk: np.ndarray, other: np.ndarray, places: int) -> float:
    """The share of the highest risks that are not among the highest of the other scores."""
    top, other_top = (np.argsort(-each, kind="stable")[:places] for each in (risk, other))
    return 1 - len(np.intersect1d(top, other_top)) / places


def effect_in_words(replaced: float, places: float, raised: float = 0.0) -> str:
    """What a change does to a list of so many places."""
    moved = f"That changes {about(replaced * places)} places on the list ({round(replaced * 20) * 5}%)"
    return ", and ".join(filter(None, [moved, moves_risk(raised)])) + "."


def _describe(target: Target, cause: Sequence[Oddity]) -> str:
    """Each column's latest and largest oddity, with the other terms in which it is odd."""
    sentences, terms = [], target.records.terms.set_index("term_code")
    for name in dict.fromkeys(each.column for each in cause):
        own = [each for each in cause if each.column == name]
        shown = max(reversed(own), key=lambda each: (each.flagrant, each.rows))
        codes = list(dict.fromkeys(each.term for each in own if each.term))
        where = f"in {listed('term', codes)}" if codes else "for the current students"
        if all(each.programme for each in own):
            where += f", in {listed('programme', list(dict.fromkeys(str(each.programme) for each in own)))},"
        sentences.append(f"Column {name!r} {where} is {shown.words}.")
        if (
            shown.sign == "blank"
            and shown.term == target.term_code
            and target.config.known_at(name) == TERM_END
            and codes
        ):
            sentences[-1] = (
                f"{sentences[-1][:-1]} (results were due on {terms.at[shown.term, 'results_on']:%Y-%m-%d})."
            )
    return " ".join(sentences)
