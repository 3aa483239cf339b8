"""What earlier runs published, and what became of those students."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from scorer.database.bulk import copy_out
from scorer.database.connection import Connection
from scorer.examples import Cohorts, Examples
from scorer.examples.calendar import horizon_terms

# Late awards and corrections change a term's labels for a while after they mature.
TERMS_REVISITED = 2

# A student's first score is judged: later ones leave out whoever had withdrawn by then. A score made for
# another target says nothing about these labels.
FIRST_SCORES = sql.SQL("""
    WITH targets AS (
        SELECT run_id, (config -> 'target')::jsonb - 'checkpoints' - 'history_branch' AS target
        FROM scorer.runs WHERE term_code IS NOT DISTINCT FROM %(term_code)s OR run_id = %(run_id)s
    ), firsts AS (
        SELECT DISTINCT ON (checkpoint, student_id) checkpoint, student_id, risk, first_run
        FROM scorer.predictions JOIN scorer.students USING (student_id)
        WHERE last_run IS NOT NULL AND term_code IS NOT DISTINCT FROM %(term_code)s
            AND first_run IN (
                SELECT run_id FROM targets
                WHERE target = (SELECT target FROM targets WHERE run_id = %(run_id)s)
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
class Judged:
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

    def take(self, rows: np.ndarray) -> "Judged":
        return Judged(self.examples.take(rows), self.risk[rows], self.listed[rows])

    @staticmethod
    def together(parts: Sequence["Judged"]) -> "Judged":
        return Judged(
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


def terms_to_judge(connection: Connection, cohorts: Cohorts) -> list[str | None]:
    """The published terms whose horizon has passed: the latest few, and any that has no figures yet."""
    if cohorts.config.target.kind == "recorded":
        return [None]
    terms = cohorts.records.terms
    horizons = horizon_terms(terms, cohorts.config.target.horizon)
    passed = (horizons >= 0) & (terms["results_on"].to_numpy()[horizons] <= np.datetime64(cohorts.as_of))
    has_figures = dict(
        connection.execute(
            """
            SELECT DISTINCT term_code, term_code IN (SELECT term_code FROM scorer.performance)
            FROM scorer.runs WHERE status = 'succeeded'
            """
        ).fetchall()
    )
    codes = [code for code in terms["term_code"][passed] if code in has_figures]
    return [code for code in codes if code in codes[-TERMS_REVISITED:] or not has_figures[code]]


def matured_scores(
    connection: Connection, run_id: int, cohorts: Cohorts, term_code: str | None
) -> Iterator[Judged]:
    """For each checkpoint of a term, the published scores of the students who now have a label."""
    scores = copy_out(connection, FIRST_SCORES, FIRST_SCORE_TYPES, {"run_id": run_id, "term_code": term_code})
    for checkpoint in cohorts.config.target.checkpoint_names:
        here = scores.filter(pc.field("checkpoint") == checkpoint)
        if not len(here):
            continue
        examples = cohorts.examples(checkpoint)
        wanted = examples.labels >= 0
        if examples.terms is not None:
            wanted &= examples.terms == pd.Index(cohorts.records.terms["term_code"]).get_loc(term_code)
        examples = examples.take(wanted)
        rows = pc.index_in(pa.array(examples.student_ids, pa.string()), here["student_id"].combine_chunks())
        here = here.take(rows.drop_null())
        if len(here):
            scored = rows.is_valid().to_numpy(zero_copy_only=False)
            yield Judged(examples.take(scored), here["risk"].to_numpy(), here["listed"].to_numpy())
