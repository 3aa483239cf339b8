"""Scores the current students, and writes only the scores that differ from those already held."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from scorer.progress import step
from scorer.scoring.champions import Champion
from scorer.scoring.facts import gather_facts, shown
from scorer.scoring.reasons import PAST_EXAMPLES, Reasoner
from scorer.scoring.shards import Shard, score_shard
from scorer.store import scores as stored
from scorer.store.runs import Run
from scorer.targets import Examples, Target
from scorer.targets.training import digest, row_hashes

SHARD_ROWS = 16_384
# Shards under way at once, which bounds the memory that results waiting to be written can take.
SHARDS_AHEAD = 16


@dataclass(frozen=True)
class ScoredCohort:
    """The current students of one checkpoint. `frame` and `risk` are in the order of `examples`."""

    champion: Champion
    examples: Examples
    frame: pd.DataFrame
    risk: np.ndarray
    # How many of the scores were computed and written anew.
    changed: int = 0


def score_students(
    run: Run, target: Target, champions: dict[str, Champion], cluster: Executor | None
) -> list[ScoredCohort]:
    """Scores the current students of each checkpoint that has a champion, and closes every other score."""
    held = stored.read_held(run.connection, target.name)
    plans = [_Plan(run, target, target.current[name], champion, held) for name, champion in champions.items()]
    still_held = np.concatenate([np.empty(0, np.int64), *(plan.still_held for plan in plans)])
    stored.close_scores(run, np.setdiff1d(held["prediction_id"], still_held, assume_unique=True))
    # Even one thread pays: the next shard is scored while Postgres takes in the last.
    with ThreadPoolExecutor(1) as local:
        scored = [plan.carry_out(cluster or local) for plan in plans]
    if sum(cohort.changed for cohort in scored) > len(still_held):
        stored.analyse_scores(run.connection)
    run.note_target(target.name, target.config.target.question, target.meaning)
    return scored


class _Plan:
    """Which of one checkpoint's students keep their score, and which need a new one."""

    def __init__(
        self, run: Run, target: Target, examples: Examples, champion: Champion, held: pd.DataFrame
    ) -> None:
        self.run, self.target, self.examples, self.champion = run, target, examples, champion
        self.frame = champion.frame_of(examples)
        self.wordings, self.facts = gather_facts(examples, self.frame, champion.model)
        self.programmes = programmes_of(examples)
        codes = pa.array(target.records.terms["term_code"], pa.string())
        self.term_codes = (
            pa.nulls(len(examples), codes.type) if examples.terms is None else codes.take(examples.terms)
        )
        self.hashes = self._hash_inputs()
        place = held.index.get_indexer(examples.student_ids)
        same = place >= 0
        same[same] = held["inputs_hash"].to_numpy()[place[same]] == self.hashes[same]
        self.still_held = held["prediction_id"].to_numpy()[place[same]]
        self.changed = np.flatnonzero(~same)
        self.risk = np.empty(len(examples))
        self.risk[same] = held["risk"].to_numpy()[place[same]]

    def _hash_inputs(self) -> np.ndarray:
        """Covers all that is stored with a score: a newly barred reason must not live on in an old row."""
        shared = digest(
            *(self.champion.model_version, self.target.term_code, self.target.config.list.reasons),
            repr(self.wordings),
        )
        parts = {
            "inputs": row_hashes(self.frame),
            "programme": self.programmes.dictionary_encode().to_pandas(),
        }
        if len(self.facts.columns):
            parts["facts"] = row_hashes(self.facts)
        return (row_hashes(pd.DataFrame(parts)) ^ np.uint64(int(shared[:16], 16))).view(np.int64)

    def carry_out(self, executor: Executor) -> ScoredCohort:
        description = (
            f"Scoring {len(self.changed):,} of {len(self.risk):,} students at {self.examples.checkpoint}"
        )
        with step(description) as progress:
            done = 0
            for tables in _in_order(executor, score_shard, self._shards()):
                stored.write_scores(self.run.connection, tables)
                risk = tables["predictions"]["risk"].to_numpy()
                self.risk[self.changed[done : done + len(risk)]] = risk
                done += len(risk)
                progress(done / len(self.changed))
        return ScoredCohort(self.champion, self.examples, self.frame, self.risk, len(self.changed))

    def _shards(self) -> Iterator[Shard]:
        if not len(self.changed):
            return
        run, model = self.run, self.champion.model
        past = self.target.examples(self.examples.checkpoint).labelled().sample(PAST_EXAMPLES)
        reasoner = Reasoner.learn(past, self.champion.frame_of(past), model)
        last_id = stored.last_prediction_id(run.connection)
        shared = {
            "target": self.target.name,
            "checkpoint": self.examples.checkpoint,
            "model_version": np.int32(self.champion.model_version),
            "first_run": np.int32(run.run_id),
        }
        for start in range(0, len(self.changed), SHARD_ROWS):
            rows = self.changed[start : start + SHARD_ROWS]
            keys = {
                "prediction_id": last_id + start + 1 + np.arange(len(rows)),
                "student_id": pa.array(self.examples.student_ids.take(rows)),
                "term_code": self.term_codes.take(rows),
                "inputs_hash": self.hashes[rows],
                "programme": self.programmes.take(rows),
                **{name: pa.repeat(value, len(rows)) for name, value in shared.items()},
            }
            frames = self.frame.take(rows), self.facts.take(rows)
            yield Shard(model, reasoner, self.target.config.list.reasons, pa.table(keys), *frames)


def programmes_of(examples: Examples) -> pa.Array:
    """Each student's programme as people call it, or null."""
    name = examples.config.list.programme
    if name is None:
        return pa.nulls(len(examples), pa.string())
    return shown(examples.values(name), examples.config.columns[name].labels)


def _in_order(
    executor: Executor, function: Callable[[Shard], dict[str, pa.Table]], shards: Iterable[Shard]
) -> Iterator[dict[str, pa.Table]]:
    waiting: deque[Future[dict[str, pa.Table]]] = deque()
    for shard in shards:
        waiting.append(executor.submit(function, shard))
        if len(waiting) == SHARDS_AHEAD:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
