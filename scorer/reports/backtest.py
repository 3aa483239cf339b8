"""Replays past terms forward in time: trains on what was known on each date, and checks what followed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import pandas as pd

from scorer.config import Config
from scorer.config.target import IN_TERM
from scorer.disclosure import SMALLEST_GROUP, rounded
from scorer.errors import ScorerError
from scorer.progress import log, step
from scorer.records.snapshot import Records
from scorer.reports.figures import Evaluation, evaluate, past_capacity, tabulate
from scorer.reports.splits import past_dates, split_on
from scorer.reports.weeks import Forewarning, Week, by_week, follow_term, forewarning
from scorer.scoring.parallel import executor
from scorer.targets import open_target
from scorer.targets.by_term import JUDGED_WEEK
from training.baselines import forward_baselines
from training.errors import TooLittleData
from training.families import steps_wanted
from training.model import fit_model


@dataclass(frozen=True)
class Replay:
    """One past date. It has an evaluation, or else the reason why it was skipped."""

    term_code: str
    as_of: date
    training_examples: int
    # Columns that gave the outcome away.
    kept_out: list[str]
    evaluation: Evaluation | None = None
    skipped: str | None = None


@dataclass(frozen=True)
class CheckpointBacktest:
    checkpoint: str
    terms: list[Replay]
    # Over all the terms that were not skipped.
    pooled: Evaluation | None
    # These two are for `in_term` alone.
    weeks: Sequence[Week] = ()
    forewarning: Forewarning | None = None


@dataclass(frozen=True)
class Backtest:
    family: str
    # The at-risk outcome, in words that follow "the chance of".
    meaning: str
    # Terms whose records are incomplete. No label that touches one is judged.
    withheld: list[str]
    checkpoints: list[CheckpointBacktest]


def run_backtest(records: Records, config: Config, checkpoints: Sequence[str], terms: int) -> Backtest:
    results = [_backtest(records, config, checkpoint, terms) for checkpoint in checkpoints]
    if not any(result.pooled for result in results):
        latest = [replay for result in results for replay in result.terms][-1:]
        why = [f"The latest, {replay.term_code}, was skipped. {replay.skipped}" for replay in latest]
        raise ScorerError(
            "No past term can be replayed. One needs known outcomes, and earlier terms whose own outcomes "
            f"were known by then. {why[0] if why else 'No term has known outcomes yet.'}"
        )
    target = open_target(records, config)
    codes = [code for code in records.terms["term_code"] if code in target.withheld]
    return Backtest(config.model.family, target.meaning, codes, results)


def replay_date(
    records: Records, config: Config, day: date, trained_on: date | None = None
) -> tuple[Replay, dict[str, pd.DataFrame], pd.DataFrame | None]:
    """The date's figures, the rows behind them, and during the term those of every week.

    The model may be `trained_on` an earlier day of the term. This only computes, so any worker can run it.
    """
    earlier = split_on(records, config, trained_on) if trained_on and trained_on < day else None
    split = split_on(records, config, day, earlier)
    first = earlier if earlier and earlier.training is split.training else split
    replay = partial(Replay, split.term_code, day, rounded(len(split.train)), sorted(split.kept_out))
    if len(split.test) < SMALLEST_GROUP:
        return replay(skipped=f"Fewer than {SMALLEST_GROUP} of its students have a known outcome."), {}, None
    steps = steps_wanted(config.model.family)
    frame = split.scored.inputs(steps, split.kept_out).frame
    try:
        model = fit_model(config.model.recipe(), split.dataset(steps))
    except TooLittleData as error:
        return replay(skipped=str(error)), {}, None
    predictions = {config.model.family: model.predict(frame)} | forward_baselines(split.dataset(), frame)
    tables = tabulate(split.scored, model.classes, predictions, past_capacity(config), split.train)
    weeks = follow_term(open_target(records, config), first, model) if split.checkpoint == IN_TERM else None
    return replay(evaluation=evaluate(tables)), tables, weeks


def _backtest(records: Records, config: Config, checkpoint: str, count: int) -> CheckpointBacktest:
    days, first_days = (past_dates(records, config, checkpoint, count, week) for week in (JUDGED_WEEK, 1))
    replays, judged, followed = [], [], []
    with executor(config) as cluster, step(f"Replaying {len(days)} terms at {checkpoint}") as progress:
        results = (cluster.map if cluster else map)(partial(replay_date, records, config), days, first_days)
        for replay, tables, weeks in results:
            replays.append(replay)
            judged += [tables] if tables else []
            followed += [] if weeks is None else [weeks]
            progress(len(replays) / len(days))
            log.info("Term %s, as of %s: %s", replay.term_code, replay.as_of, "done" if tables else "skipped")
    if not judged:
        return CheckpointBacktest(checkpoint, replays, None)
    pooled = {name: pd.concat([tables[name] for tables in judged], ignore_index=True) for name in judged[0]}
    if not followed:
        return CheckpointBacktest(checkpoint, replays, evaluate(pooled))
    weekly = pd.concat(followed, ignore_index=True)
    return CheckpointBacktest(checkpoint, replays, evaluate(pooled), by_week(weekly), forewarning(weekly))
