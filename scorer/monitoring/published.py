"""What earlier runs published, and what became of those students."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from scorer.store.bulk import copy_out
from scorer.store.connection import Connection
from scorer.targets import Examples, Target

# Late awards and corrections change a term's labels for a while after they mature.
TERMS_REVISITED = 2

# A student's first score is judged: later ones leave out whoever had withdrawn by then. A score made for
# another target says nothing about these labels.
FIRST_SCORES = sql.SQL("""
    WITH firsts AS (
        SELECT DISTINCT ON (checkpoint, student_id) checkpoint, student_id, risk, first_run
        FROM scorer.predictions JOIN scorer.students USING (student_id)
        WHERE last_run IS NOT NULL AND term_code IS NOT DISTINCT FROM %(term_code)s
            AND target = %(target)s AND first_run IN (
                SELECT run_id FROM scorer.run_targets WHERE target = %(target)s AND question = %(question)s
            )
            AND (%(term_code)s::text IS NOT NULL OR outcome IS NOT NULL)
        ORDER BY checkpoint, student_id, first_run
    )
    SELECT checkpoint, firsts.student_id, risk, listings.student_id IS NOT NULL
    FROM firsts LEFT JOIN scorer.listings ON listings.student_id = firsts.student_id
        AND firsts.first_run BETWEEN listings.first_run AND coalesce(listings.last_run, firsts.first_run)
""")
FIRST_SCORE_TYPES = {
    "checkpoint": pa.string(),
    "student_id": pa.string(),
    "risk": pa.float64(),
    "listed": pa.bool_(),
}


@dataclass(frozen=True)
class PublishedRun:
    run_id: int
    term_code: str | None
    students: int


@dataclass(frozen=True)
class ScoredExamples:
    """Students of one term and checkpoint, each once, with their risk and whether it put them on the list."""

    examples: Examples
    risk: np.ndarray
    listed: np.ndarray

    @property
    def term_code(self) -> str | None:
        terms = self.examples.terms
        if terms is None or not len(terms):
            return None
        return self.examples.records.terms.at[terms[0], "term_code"]

    def take(self, rows: np.ndarray) -> "ScoredExamples":
        return ScoredExamples(self.examples.take(rows), self.risk[rows], self.listed[rows])

    @staticmethod
    def together(parts: Sequence["ScoredExamples"]) -> "ScoredExamples":
        return ScoredExamples(
            together([part.examples for part in parts]),
            np.concatenate([part.risk for part in parts]),
            np.concatenate([part.listed for part in parts]),
        )


def together(parts: Sequence[Examples]) -> Examples:
    """The students of several checkpoints as one set. Only a target with no calendar has several at once."""
    if len(parts) == 1:
        return parts[0]
    students = np.concatenate([part.students for part in parts])
    labels = np.concatenate([part.labels for part in parts])
    return replace(parts[0], students=students, labels=labels)


def last_published_run(connection: Connection) -> PublishedRun | None:
    row = connection.execute(
        """
        SELECT run_id, term_code, coalesce(students_scored, 0) FROM scorer.runs
        WHERE status = 'succeeded' ORDER BY run_id DESC LIMIT 1
        """
    ).fetchone()
    return None if row is None else PublishedRun(*row)


def terms_to_judge(connection: Connection, target: Target) -> list[str | None]:
    """The published terms whose horizon has passed: the latest few, and any that has no figures yet."""
    if target.term is None:
        return [None]
    has_figures = dict(
        connection.execute(
            """
            SELECT DISTINCT term_code,
                term_code IN (SELECT term_code FROM scorer.performance WHERE target = %s AND NOT exact)
            FROM scorer.runs WHERE status = 'succeeded'
            """,
            [target.name],
        ).fetchall()
    )
    codes = [code for code in target.records.terms["term_code"][target.matured] if code in has_figures]
    return [code for code in codes if code in codes[-TERMS_REVISITED:] or not has_figures[code]]


def matured_scores(connection: Connection, target: Target, term_code: str | None) -> Iterator[ScoredExamples]:
    """For each checkpoint of a term, the published scores of the students who now have a label."""
    scores = copy_out(
        connection,
        FIRST_SCORES,
        FIRST_SCORE_TYPES,
        {"target": target.name, "question": target.config.target.question, "term_code": term_code},
    )
    for checkpoint in target.checkpoint_names:
        here = scores.filter(pc.field("checkpoint") == checkpoint)
        if not len(here):
            continue
        examples = target.examples(checkpoint)
        wanted = examples.labels >= 0
        if examples.terms is not None:
            wanted &= examples.terms == pd.Index(target.records.terms["term_code"]).get_loc(term_code)
        examples = examples.take(wanted)
        rows = pc.index_in(pa.array(examples.student_ids, pa.string()), here["student_id"].combine_chunks())
        here = here.take(rows.drop_null())
        if len(here):
            scored = rows.is_valid().to_numpy(zero_copy_only=False)
            yield ScoredExamples(examples.take(scored), here["risk"].to_numpy(), here["listed"].to_numpy())
