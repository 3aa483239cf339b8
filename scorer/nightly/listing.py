"""Ranks the scored students, cuts the list to its capacity, and records who is not on it."""

import numpy as np
import pandas as pd
import pyarrow as pa
from psycopg import sql

from scorer.database.bulk import copy_in, copy_out
from scorer.examples import Cohorts
from scorer.examples.records import id_hashes
from scorer.nightly.ledger import Run
from scorer.nightly.scored import Champion, ScoredCohort
from scorer.nightly.scoring import programmes_of

DEPARTED = """
    SELECT student_id, kind FROM scorer.departures({})
    WHERE student_id IN (SELECT student_id FROM scorer.predictions WHERE last_run IS NULL)
"""
SNOOZED = "SELECT student_id, kind FROM scorer.standing_overrides WHERE kind = 'snooze'"
TAKE_OFF_LIST = """
    UPDATE scorer.listings AS listing
    SET last_run = %(previous_run)s, left_because = coalesce(
        leaving.kind,
        (SELECT 'snoozed' FROM scorer.standing_overrides
            WHERE student_id = listing.student_id AND kind = 'snooze'),
        (SELECT 'below_cut' FROM scorer.predictions
            WHERE student_id = listing.student_id AND last_run IS NULL),
        (SELECT 'unscored' FROM scorer.unscored WHERE student_id = listing.student_id),
        'not_enrolled'
    )
    FROM scorer.listings AS leaving_listing LEFT JOIN scorer.departures(%(run)s) AS leaving USING (student_id)
    WHERE leaving_listing.listing_id = listing.listing_id AND listing.last_run IS NULL
        AND NOT EXISTS (SELECT FROM tonight WHERE student_id = listing.student_id)
"""
ADD_TO_LIST = """
    MERGE INTO scorer.listings AS listing USING tonight
    ON listing.student_id = tonight.student_id AND listing.last_run IS NULL
    WHEN MATCHED AND (listing.rank, listing.group_rank) <> (tonight.rank, tonight.group_rank)
        THEN UPDATE SET rank = tonight.rank, group_rank = tonight.group_rank
    WHEN NOT MATCHED THEN INSERT (student_id, rank, group_rank, first_run)
        VALUES (tonight.student_id, tonight.rank, tonight.group_rank, %(run)s)
"""


def write_list(run: Run, scored: list[ScoredCohort]) -> pd.Series:
    """Writes the bands and the list, and returns the listed students' ids."""
    departed = _read_texts(run, sql.SQL(DEPARTED).format(run.run_id), "kind")
    students = pd.concat([_for_ranking(run, cohort) for cohort in scored], ignore_index=True)
    students = students[~students["student_id"].isin(departed["student_id"])]
    _write_bands(run, students["risk"].to_numpy())
    snoozed = students["student_id"].isin(_read_texts(run, sql.SQL(SNOOZED), "kind")["student_id"])
    listed = cut_list(students.assign(passed_over=snoozed), run.config.list.capacity)

    connection = run.connection
    connection.execute(
        "CREATE TEMPORARY TABLE tonight (student_id text, rank int, group_rank int) ON COMMIT DROP"
    )
    copy_in(connection, sql.Identifier("tonight"), pa.Table.from_pandas(listed, preserve_index=False))
    connection.execute("ANALYZE tonight")
    runs = {"run": run.run_id, "previous_run": run.previous_run_id}
    connection.execute(TAKE_OFF_LIST, runs)
    connection.execute(ADD_TO_LIST, runs)
    run.summary.listed = len(listed)
    return listed["student_id"]


def cut_list(students: pd.DataFrame, capacity: int | float) -> pd.DataFrame:
    """The highest risks of each `group`, ranked. One who is `passed_over` leaves their place to the next.

    Ties go by a hash of the id, as ids often follow cohorts.
    """
    sizes = students.groupby("group", dropna=False)["risk"].transform("size")
    students = students.assign(places=capacity if isinstance(capacity, int) else _share_of(sizes, capacity))
    if "passed_over" in students:
        students = students[~students["passed_over"]]
    ranked = students.take(np.lexsort((id_hashes(students["student_id"]), -students["risk"].to_numpy())))
    ranked = ranked.assign(group_rank=ranked.groupby("group", dropna=False).cumcount() + 1)
    listed = ranked[ranked["group_rank"] <= ranked["places"]]
    return listed.assign(rank=np.arange(len(listed)) + 1)[["student_id", "rank", "group_rank"]]


def write_unscored(run: Run, cohorts: Cohorts, champions: dict[str, Champion]) -> None:
    reasons = {"Enrolled only in an optional term; scored from the next required term": cohorts.between_terms}
    for checkpoint, examples in cohorts.current.items():
        if checkpoint not in champions:
            reasons[f"There is no eligible model for {checkpoint}"] = examples.student_ids
    run.connection.execute("DELETE FROM scorer.unscored")
    for reason, ids in reasons.items():
        rows = pa.table({"student_id": pa.array(ids), "reason": pa.repeat(reason, len(ids))})
        copy_in(run.connection, sql.Identifier("scorer", "unscored"), rows)
        run.summary.unscored += len(ids)


def _share_of(count: int | pd.Series, share: float) -> np.ndarray:
    """Rounded down, but never to nobody. The nudge keeps 0.29 of 100 at 29."""
    return np.maximum(1, np.floor(count * share + 1e-9)).astype(int)


def _for_ranking(run: Run, cohort: ScoredCohort) -> pd.DataFrame:
    """Students with no adviser or programme make a group of their own, so that they are not overlooked."""
    students = pd.DataFrame({"student_id": cohort.examples.student_ids, "risk": cohort.risk, "group": 0})
    if run.config.list.per == "programme":
        students["group"] = programmes_of(cohort.examples).to_pandas()
    elif run.config.list.per == "adviser":
        advisers = _read_texts(run, sql.SQL("SELECT student_id, adviser FROM scorer.advisers"), "adviser")
        students["group"] = students["student_id"].map(advisers.set_index("student_id")["adviser"])
    return students


def _write_bands(run: Run, risk: np.ndarray) -> None:
    falling = np.append(np.sort(risk)[::-1], 0.0)
    rows = [
        (run.run_id, position, band, 0.0 if share == 1 else falling[_share_of(len(risk), share) - 1])
        for position, (band, share) in enumerate(run.config.list.bands.items(), 1)
    ]
    run.connection.cursor().executemany(
        "INSERT INTO scorer.bands (run_id, position, band, lowest_risk) VALUES (%s, %s, %s, %s)", rows
    )


def _read_texts(run: Run, query: sql.SQL | sql.Composed, column: str) -> pd.DataFrame:
    return copy_out(run.connection, query, {"student_id": pa.string(), column: pa.string()}).to_pandas()
