"""Scores the current students, and writes only the scores that differ from those already held."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
from psycopg import sql

from scorer.database.bulk import copy_in, copy_out
from scorer.examples import Cohorts, Examples
from scorer.nightly.candidates import digest, row_hashes
from scorer.nightly.ledger import Run
from scorer.nightly.reasons import gather_facts, shown
from scorer.nightly.scored import Champion, ScoredCohort
from scorer.nightly.shards import Shard, score_shard
from scorer.terminal import step

SHARD_ROWS = 16_384
# Shards under way at once, which bounds the memory that results waiting to be written can take.
SHARDS_AHEAD = 16


def score_students(
    run: Run, cohorts: Cohorts, champions: dict[str, Champion], cluster: Executor | None
) -> list[ScoredCohort]:
    held = _read_held(run)
    plans = [_Plan(run, cohorts.current[name], champion, held) for name, champion in champions.items()]
    still_held = np.concatenate([plan.still_held for plan in plans])
    _close(run, np.setdiff1d(held["prediction_id"], still_held, assume_unique=True))
    # Even one thread pays: the next shard is scored while Postgres takes in the last.
    with ThreadPoolExecutor(1) as local:
        scored = [plan.carry_out(cluster or local) for plan in plans]
    run.summary.scored = sum(len(cohort.risk) for cohort in scored)
    run.summary.changed = run.summary.scored - len(still_held)
    if run.summary.changed > len(still_held):
        run.connection.execute(
            "ANALYZE scorer.predictions (student_id, model_version, last_run), "
            "scorer.contributions (prediction_id), scorer.reasons (prediction_id)"
        )
    return scored


class _Plan:
    """Which of one checkpoint's students keep their score, and which need a new one."""

    def __init__(self, run: Run, examples: Examples, champion: Champion, held: pd.DataFrame) -> None:
        self.run, self.examples, self.champion = run, examples, champion
        self.frame = champion.frame_of(examples)
        self.wordings, self.facts = gather_facts(examples, self.frame, champion.model)
        self.programmes = programmes_of(examples)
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
            *(self.champion.model_version, self.run.summary.term_code, self.run.config.list.reasons),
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
                for name, rows in tables.items():
                    copy_in(self.run.connection, sql.Identifier("scorer", name), rows)
                risk = tables["predictions"]["risk"].to_numpy()
                self.risk[self.changed[done : done + len(risk)]] = risk
                done += len(risk)
                progress(done / len(self.changed))
        return ScoredCohort(self.champion, self.examples, self.frame, self.risk)

    def _shards(self) -> Iterator[Shard]:
        run = self.run
        [(last_id,)] = run.connection.execute(
            "SELECT coalesce(max(prediction_id), 0) FROM scorer.predictions"
        )
        shared = {
            "term_code": pa.scalar(run.summary.term_code, pa.string()),
            "checkpoint": self.examples.checkpoint,
            "model_version": self.champion.model_version,
            "first_run": run.run_id,
        }
        for start in range(0, len(self.changed), SHARD_ROWS):
            rows = self.changed[start : start + SHARD_ROWS]
            keys = {
                "prediction_id": last_id + start + 1 + np.arange(len(rows)),
                "student_id": pa.array(self.examples.student_ids.take(rows)),
                "inputs_hash": self.hashes[rows],
                "programme": self.programmes.take(rows),
                **{name: pa.repeat(value, len(rows)) for name, value in shared.items()},
            }
            frames = self.frame.take(rows), self.facts.take(rows)
            yield Shard(self.champion.model, self.wordings, run.config.list.reasons, pa.table(keys), *frames)


def programmes_of(examples: Examples) -> pa.Array:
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


def _read_held(run: Run) -> pd.DataFrame:
    query = (
        "SELECT student_id, prediction_id, inputs_hash, risk FROM scorer.predictions WHERE last_run IS NULL"
    )
    types = {
        "student_id": pa.string(),
        "prediction_id": pa.int64(),
        "inputs_hash": pa.int64(),
        "risk": pa.float64(),
    }
    return copy_out(run.connection, sql.SQL(query), types).to_pandas().set_index("student_id")


def _close(run: Run, prediction_ids: np.ndarray) -> None:
    run.connection.execute(
        """
        UPDATE scorer.predictions SET last_run = %s
        WHERE prediction_id IN (SELECT unnest(%s::bigint[]))
        """,
        [run.previous_run_id, "{" + ",".join(map(str, prediction_ids.tolist())) + "}"],
    )
