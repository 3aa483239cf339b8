"""Turns names into contenders, chooses the splits, and runs every contender on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from scorer.config import Config
from scorer.errors import ScorerError, missing_extra
from scorer.progress import log, step
from scorer.records.snapshot import Records
from scorer.reports import splits as past
from scorer.reports.examples import tonights_examples
from training.comparison.contenders import BASELINES, Contender, baseline_contender, family_contender
from training.comparison.trials import Result, Split, evaluate, stratified_splits
from training.data import Dataset
from training.errors import TooLittleData
from training.families import family_names

RANDOM_SPLITS = 5
PAST_TERMS = 4


@dataclass(frozen=True)
class Lineup:
    # The first is the one that the others are tested against.
    contenders: list[Contender]
    # Why each of the others that were asked for cannot take part.
    absent: dict[str, str]


@dataclass(frozen=True)
class Contest:
    checkpoint: str
    forward: bool
    splits: list[str]
    reference: Result
    # By log-loss, best first. The reference is among them.
    results: list[Result]
    # Why a contender or a split is missing, and what was kept from the models.
    notes: list[str]


def line_up(config: Config, families: Sequence[str], baselines: Sequence[str], against: str | None) -> Lineup:
    """With no names, the config's families meet every baseline."""
    known = family_names()
    reference = against or config.model.family
    if reference not in (*known, *BASELINES):
        raise ScorerError(f"There is no model {reference!r}. Choose from: {', '.join([*known, *BASELINES])}.")
    names = [
        reference,
        *(_expand(families, known, "family") if families else config.model.families),
        *_expand(baselines or ["all"], BASELINES, "baseline"),
    ]
    contenders, absent = [], {}
    for name in dict.fromkeys(names):
        if name not in BASELINES:
            contenders.append(family_contender(config.model.recipe(name)))
            continue
        try:
            contenders.append(baseline_contender(name))
        except ImportError:
            absent[name] = missing_extra(name, "compare")
            if name == reference:
                raise ScorerError(absent[name]) from None
            log.warning("%s", absent[name])
    return Lineup(contenders, absent)


def _expand(given: Sequence[str], known: Sequence[str], kind: str) -> list[str]:
    names = [name.strip().lower() for listed in given for name in listed.split(",") if name.strip()]
    for name in names:
        if name not in (*known, "all", "none"):
            raise ScorerError(f"There is no {kind} {name!r}. Choose from: {', '.join(known)}, all, none.")
    return list(known) if "all" in names else [name for name in names if name != "none"]


def run_contest(
    records: Records, config: Config, lineup: Lineup, checkpoint: str, count: int | None
) -> Contest:
    forward = config.target.has_calendar
    splits, notes = (_forward_splits if forward else _random_splits)(records, config, checkpoint, count)
    notes += lineup.absent.values()
    results = []
    for number, contender in enumerate(lineup.contenders, 1):
        try:
            with step(f"{contender.name} ({number} of {len(lineup.contenders)})") as progress:
                results.append(evaluate(contender, splits, progress))
        # Classic methods refuse much that a family copes with, such as an outcome with one example.
        except (ValueError, np.linalg.LinAlgError) as error:
            failure = f"{contender.name} could not be trained on these examples: {error}"
            if number == 1:
                raise ScorerError(failure) from None
            log.warning("%s", failure)
            notes.append(failure)
    ranked = sorted(results, key=lambda result: result.mean("log_loss"))
    return Contest(checkpoint, forward, [split.name for split in splits], results[0], ranked, notes)


def _random_splits(
    records: Records, config: Config, checkpoint: str, count: int | None
) -> tuple[list[Split], list[str]]:
    training = tonights_examples(records, config, checkpoint)
    try:
        return stratified_splits(training.dataset(), count or RANDOM_SPLITS), _kept_out(training.kept_out)
    except TooLittleData as error:
        raise ScorerError(str(error)) from None


def _forward_splits(
    records: Records, config: Config, checkpoint: str, count: int | None
) -> tuple[list[Split], list[str]]:
    splits: list[Split] = []
    notes: list[str] = []
    kept_out: frozenset[str] = frozenset()
    days = past.past_dates(records, config, checkpoint, count or PAST_TERMS)
    with step("Going back to past terms") as progress:
        for done, day in enumerate(days, 1):
            then = past.split_on(records, config, day)
            try:
                then.dataset()
            except TooLittleData as error:
                notes.append(f"Term {then.term_code} is left out. {error}")
            else:
                splits.append(Split(f"{then.term_code} (as of {day})", cache(partial(_examples_on, then))))
                kept_out |= then.kept_out
            progress(done / len(days))
    if not splits:
        why = notes[-1] if notes else "No term's outcomes are known yet."
        raise ScorerError(f"There is no past term to test on. {why} Load earlier terms.")
    return splits, notes + _kept_out(kept_out)


def _examples_on(then: past.Split, steps: int) -> tuple[Dataset, Dataset]:
    train, frame, labels = then.arrays(steps)
    students = then.test.student_ids.to_numpy(object)
    return train, Dataset(frame, train.features, train.classes, labels, students)


def _kept_out(columns: frozenset[str]) -> list[str]:
    return [f"{name} gives the outcome away, so no model read it." for name in sorted(columns)]
