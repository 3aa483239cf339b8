"""Reads and writes a run's scores, and the list that is cut from them."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
from psycopg import sql

from scorer.store.bulk import copy_in, copy_in_binary, copy_out
from scorer.store.connection import Connection
from scorer.store.queries import query
from scorer.store.runs import Run

ID = {"student_id": pa.string()}


def read_held(connection: Connection, target: str) -> pd.DataFrame:
    """The scores that hold now, by student id: `prediction_id`, `inputs_hash` and `risk`."""
    types = ID | {"prediction_id": pa.int64(), "inputs_hash": pa.int64(), "risk": pa.float64()}
    return copy_out(connection, query("scores.held"), types, [target]).to_pandas().set_index("student_id")


def last_prediction_id(connection: Connection) -> int:
    """0 where there are no predictions."""
    return int(connection.execute(query("scores.last_id")).fetchall()[0][0])


def close_scores(run: Run, prediction_ids: np.ndarray) -> None:
    """Ends these scores at the run before this one."""
    literal = "{" + ",".join(map(str, prediction_ids.tolist())) + "}"
    run.connection.execute(query("scores.close"), [run.previous_run_id, literal])


def close_other_targets(run: Run, targets: Collection[str]) -> None:
    """Ends the scores of each target that is not one of these."""
    run.connection.execute(query("scores.close_other_targets"), [run.previous_run_id, list(targets)])


def write_scores(connection: Connection, tables: Mapping[str, pa.Table]) -> None:
    """Appends rows to `predictions`, `contributions` and `reasons`, in the order given."""
    for name, rows in tables.items():
        copy_in_binary(connection, sql.Identifier("scorer", name), rows)


def analyse_scores(connection: Connection) -> None:
    """Tells the planner of a night that replaced most scores."""
    connection.execute(query("scores.analyse"))


def write_unscored(connection: Connection, by_reason: Mapping[str, pd.Series]) -> None:
    """Replaces the ids of the current students who have no score."""
    connection.execute(query("lists.clear_unscored"))
    for reason, ids in by_reason.items():
        rows = pa.table({"student_id": pa.array(ids), "reason": pa.repeat(reason, len(ids))})
        copy_in(connection, sql.Identifier("scorer", "unscored"), rows)


def read_snoozed(connection: Connection) -> pd.Series:
    """The ids of the students whom staff have taken off the list for now."""
    return copy_out(connection, query("lists.snoozed"), ID)["student_id"].to_pandas()


def read_listed(connection: Connection, question: str) -> pd.Series:
    """The ids on the published list. There are none if that list answered another question."""
    return copy_out(connection, query("lists.listed"), ID, [question])["student_id"].to_pandas()


def read_advisers(connection: Connection) -> pd.Series:
    """Each student's adviser, by student id."""
    rows = copy_out(connection, query("lists.advisers"), ID | {"adviser": pa.string()})
    return rows.to_pandas().set_index("student_id")["adviser"]


def write_actions(connection: Connection, actions: Mapping[str, str]) -> None:
    """Replaces the next step that goes with each reason."""
    connection.execute(query("lists.clear_actions"))
    connection.execute(query("lists.add_actions"), [list(actions), list(actions.values())])


def write_bands(run: Run, floors: Iterable[tuple[str, float]]) -> None:
    """Stores each band with its lowest risk, from the highest band down."""
    rows = [(run.run_id, position, *floor) for position, floor in enumerate(floors, 1)]
    run.connection.cursor().executemany(query("lists.add_band"), rows)


def write_list(run: Run, listed: pd.DataFrame) -> None:
    """Lists these rows of `student_id`, `rank` and `group_rank`, and notes why others left."""
    connection, runs = run.connection, {"run": run.run_id, "previous_run": run.previous_run_id}
    connection.execute(query("lists.stage"))
    copy_in(connection, sql.Identifier("tonight"), pa.Table.from_pandas(listed, preserve_index=False))
    connection.execute("ANALYZE tonight")
    connection.execute(query("lists.take_off"), runs)
    connection.execute(query("lists.carry_on"))
    connection.execute(query("lists.put_on"), runs)
