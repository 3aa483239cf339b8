"""Writes a run's figures about groups: exact ones, and beside them those that the disclosure rule allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from psycopg import sql
from psycopg.types.json import Jsonb

from scorer import disclosure
from scorer.config.target import MAIN
from scorer.records.snapshot import id_hashes
from scorer.scoring.cells import NO_PROGRAMME, Cells, Size, entries_of, read_cells
from scorer.scoring.forecast import Errors, Row, forecast, measure_errors
from scorer.scoring.scores import ScoredCohort
from scorer.store.bulk import copy_rows
from scorer.store.connection import Connection
from scorer.store.disclosures import disclose
from scorer.store.queries import query
from scorer.store.runs import Run
from scorer.targets import Target

POOLED_BANDS = "Pooled bands"

# The rows of each table, by its name.
Tables = dict[str, list[Row]]


@dataclass(frozen=True)
class Disclosed:
    """One target's disclosed figures, with the exact sizes of the groups behind them."""

    counted_on: date
    sizes: list[Size]
    tables: Tables


def publish_summaries(run: Run, target: Target, scored: Sequence[ScoredCohort]) -> None:
    """Writes the target's forecast and, for the main one, the summaries. The list must be written first."""
    if scored:
        entries = pd.concat([entries_of(cohort.examples) for cohort in scored])
        errors = _errors(run.connection, target, max(scored, key=lambda cohort: len(cohort.risk)))
        write_summaries(run.connection, run.run_id, target.name, entries, errors)
    else:
        # Between terms, nobody has a course in progress.
        run.connection.execute(query("summaries.clear_forecast"), [target.name, run.run_id])
    if target.name == MAIN:
        _write_branches(run.connection, target, scored)
        for cohort in scored:
            _note_stand_ins(run, cohort)
        disclose_courses(run.connection, run.as_of)


def disclose_courses(connection: Connection, as_of: date) -> None:
    """Brings up to date the results that `course_summary` rounds. Its exact form reads the records."""
    changes = {"as_of": as_of, "changes": disclosure.FEWEST_CHANGES}
    connection.execute(query("summaries.disclose_courses"), changes)


def write_summaries(
    connection: Connection,
    run_id: int,
    target: str = MAIN,
    entries: pd.DataFrame | None = None,
    errors: dict[str, Errors] | None = None,
) -> None:
    """Adds up the scores that hold now. `entries` are as `entries_of` gives them."""
    [(as_of, term_code, question)] = connection.execute(query("summaries.run"), [run_id, target])
    cells, census = read_cells(connection, run_id, target, term_code, entries)
    branches = _branch_means(connection, cells) if target == MAIN else None

    def tables(cells: Cells, exact: bool) -> Tables:
        if not exact and round(cells.sums["students"].sum()) < disclosure.SMALLEST_GROUP:
            return {}
        shown = cells if exact else cells.pooled()
        found = {"forecasts": forecast(shown, errors or {}, exact)}
        if branches is not None:
            found["programme_cells"] = _programme_rows(shown, exact)
            found["band_cells"] = _band_rows(shown, exact)
            found["branch_cells"] = _branch_rows(cells, branches, exact)
        return found

    disclosed = disclose(
        connection,
        f"summary of {target}: {question}",
        census,
        Disclosed,
        lambda: Disclosed(as_of, cells.sizes(), tables(cells, False)),
        lambda last: Disclosed(as_of, last.sizes, tables(cells.resized(last.sizes), False)),
    )
    connection.execute(query("summaries.clear_forecast"), [target, run_id])
    if target == MAIN:
        connection.execute(query("summaries.clear"), {"term_code": term_code})
        programmes = set(cells.sums["programme"]) - {NO_PROGRAMME}
        copy_rows(connection, "programmes", [{"programme": name} for name in programmes])
    for exact, day, found in (
        (True, as_of, tables(cells, True)),
        (False, disclosed.counted_on, disclosed.tables),
    ):
        keys = {"forecasts": {"target": target, "counted_on": day}, "programme_cells": {"counted_on": day}}
        for table, rows in found.items():
            shared = {"run_id": run_id, "exact": exact} | keys.get(table, {"term_code": term_code})
            copy_rows(connection, table, [shared | row for row in rows])


def _programme_rows(cells: Cells, exact: bool) -> list[Row]:
    """A row for each programme, and then one for the whole college."""
    sums = cells.sums
    totals = sums.groupby("programme")[["students", "listed", "expected_0"]].sum()
    raised = sums.pivot_table("raised", "programme", "top_branch", "sum", 0)
    totals, raised = (pd.concat([each, each.sum().to_frame().T]) for each in (totals, raised))
    students, listed = (totals[name].to_numpy().round().astype(int) for name in ("students", "listed"))
    expected, mean_risk = totals["expected_0"].tolist(), (totals["expected_0"] / students).tolist()
    telling = raised.sum(axis=1).to_numpy() > 0
    if not exact:
        # A programme's driver must not be that of its one student with a high risk.
        telling = (raised.sum(axis=1).to_numpy() >= 2) & (students >= disclosure.SMALLEST_BASE)
        mean_risk = list(map(disclosure.mean, mean_risk, students))
        listed = np.append(disclosure.rounded_parts(listed[:-1]), disclosure.rounded(listed[-1]))
        students, expected = (
            np.array([*map(disclosure.rounded, students)]),
            [*map(disclosure.rounded, expected)],
        )
    columns = {
        "programme": [*totals.index[:-1], None],
        "students": students.tolist(),
        "listed": np.minimum(listed, students).tolist(),
        "expected": expected,
        "mean_risk": mean_risk,
        "driver": [
            branch if tells else None for branch, tells in zip(raised.idxmax(axis=1), telling, strict=True)
        ],
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _band_rows(cells: Cells, exact: bool) -> list[Row]:
    sums = cells.sums.groupby(["programme", "band"], as_index=False)[["students", "expected_0"]].sum()
    if not exact:
        sizes = sums["students"].round().groupby(sums["programme"])
        pooled = sizes.transform(lambda own: disclosure.unnamed(own.to_numpy())).astype(bool)
        sums["band"] = sums["band"].mask(pooled, POOLED_BANDS)
        sums = sums.groupby(["programme", "band"], as_index=False).sum()
    return [
        {"programme": programme, "band": band, **_mean_of(total, students, exact)}
        for programme, band, students, total in sums.itertuples(index=False)
        if exact or round(students) >= disclosure.SMALLEST_GROUP
    ]


def _branch_means(connection: Connection, cells: Cells) -> pd.DataFrame:
    """Each is over the whole programme, or the counts would tell checkpoints apart."""
    most = max(len(row[2]) for row in connection.execute(query("summaries.champions"), [MAIN]))
    sums = sql.SQL(", ").join(sql.SQL("sum(log_odds[{}])").format(place + 1) for place in range(most))
    rows = connection.execute(query("summaries.branch_totals").format(sums=sums), [NO_PROGRAMME]).fetchall()
    totals = pd.DataFrame(rows).pivot_table(2, 0, 1, "sum", 0)
    return totals.div(cells.sums.groupby("programme")["students"].sum(), axis=0)


def _branch_rows(cells: Cells, means: pd.DataFrame, exact: bool) -> list[Row]:
    sizes = cells.sums.groupby("programme")["students"].sum()
    totals = means.reindex(sizes.index, fill_value=0).mul(sizes, axis=0)
    if not exact:
        names = cells.names()
        sizes, totals = (each.groupby(names).sum() for each in (sizes, totals))
    return [
        {"programme": programme, "branch": branch, **_mean_of(total, sizes[programme], exact)}
        for (programme, branch), total in totals.stack().items()
    ]


def _mean_of(total: float, students: float, exact: bool) -> Row:
    count, mean = round(students), float(total / students)
    if exact:
        return {"n": count, "mean": mean}
    return {"n": disclosure.rounded(count), "mean": disclosure.mean(mean, count)}


def _errors(connection: Connection, target: Target, cohort: ScoredCohort) -> dict[str, Errors]:
    version = cohort.champion.model_version
    if stored := connection.execute(query("summaries.errors"), [version]).fetchone():
        return {outcome: Errors(**sizes) for outcome, sizes in stored[0].items()}
    errors = measure_errors(target, cohort.examples.checkpoint, cohort.champion)
    sizes = {outcome: vars(each) for outcome, each in errors.items()}
    connection.execute(query("summaries.add_errors"), [version, Jsonb(sizes)])
    return errors


def _write_branches(connection: Connection, target: Target, scored: Sequence[ScoredCohort]) -> None:
    holds: dict[str, dict[str, None]] = {}
    for feature in (feature for cohort in scored for feature in cohort.champion.model.features):
        holds.setdefault(feature.branch, {})[target.config.label(feature.source)] = None
    connection.execute(query("summaries.clear_branches"))
    copy_rows(
        connection, "branches", [{"branch": name, "holds": "; ".join(its)} for name, its in holds.items()]
    )


def _note_stand_ins(run: Run, cohort: ScoredCohort) -> None:
    """Two versions' figures would tell the outcome of a student whom only one of them learnt from."""
    connection, checkpoint, dataset = run.connection, cohort.examples.checkpoint, cohort.champion.dataset
    new = dict(connection.execute(query("summaries.new_versions"), [run.run_id, MAIN, checkpoint]).fetchall())
    if not new:
        return
    retrained = np.full(len(dataset), run.run_id)
    census = disclosure.Census.of(id_hashes(pd.Series(dataset.students)), [dataset.labels], [retrained])
    shown = disclose(connection, f"models at {checkpoint}", census, dict[str, int], lambda: new)
    held = [(version, shown.get(family)) for family, version in new.items() if shown.get(family) != version]
    connection.cursor().executemany(query("summaries.add_stand_in"), held)
