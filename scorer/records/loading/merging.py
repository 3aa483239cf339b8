"""Joins two ids of one student, singly or from a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from scorer.config import Config, parse_config
from scorer.errors import ScorerError
from scorer.records.loading.courses import roll_up_again
from scorer.records.loading.files import read_file
from scorer.records.loading.headers import Wanted
from scorer.records.loading.ids import Roster, read_ids
from scorer.records.loading.sheet import Cells, Fault, Sheet, encode
from scorer.records.loading.tables import FileOrFrame, sheet_of_table
from scorer.store.connection import Connection
from scorer.store.erasures import remember
from scorer.store.lock import lock_records, run_lock
from scorer.store.queries import query
from scorer.store.student_tables import move_students

COLUMNS = Wanted(("old_id", "new_id"), aliases={"old_id": ("old",), "new_id": ("new",)}, telltale="old")


@dataclass
class MergeReport:
    """What a merge did, in pairs of ids."""

    # The new id was another stored student's, or nobody's.
    joined: int = 0
    renamed: int = 0
    # The two were one student already.
    unchanged: int = 0
    # One id was an erased student's, so the other is kept out too.
    erased: int = 0
    # The old id is nobody's.
    unknown: int = 0

    @property
    def summary(self) -> str:
        """The counts, in one line."""
        counts = {
            "joined to another student's": self.joined,
            "changed to a new id": self.renamed,
            "merged before": self.unchanged,
            "of erased students, who stay erased": self.erased,
            "not stored, and skipped": self.unknown,
        }
        return "ids: " + ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def read_pairs(old: FileOrFrame, new: str | None, encoding: str | None) -> Sheet:
    """One pair of ids, or with no `new`, a file or frame with the columns old_id and new_id."""
    if new is not None:
        columns = {
            name: encode(pa.array([str(code)]))
            for name, code in zip(COLUMNS.required, (old, new), strict=True)
        }
        return Sheet("The merge", columns, np.array([1]), "pair")
    if isinstance(old, pd.DataFrame):
        return sheet_of_table(pa.Table.from_pandas(old, preserve_index=False), COLUMNS, "the DataFrame")
    return read_file(Path(old), COLUMNS, encoding)


def merge_ids(
    connection: Connection,
    config: Config | None,
    old: FileOrFrame,
    new: str | None = None,
    dry_run: bool = False,
) -> MergeReport:
    """Merges every pair that is given, or none. With no config, course totals follow the last run's."""
    sheet = read_pairs(old, new, config.records.encoding if config else None)
    with connection.transaction(force_rollback=dry_run), run_lock(connection):
        lock_records(connection)
        moves, erased, report = plan(connection, sheet, bool(config and config.records.strip_leading_zeros))
        if erased:
            remember(connection, erased)
        join_students(connection, config, list(moves), list(moves.values()))
    return report


class GivenId(NamedTuple):
    """One id of a pair, and whose it is."""

    typed: str
    # The student's present id. For nobody's id, the form in which it would be stored.
    stored: str
    erased: bool
    unknown: bool
    merged_before: bool


def look_up(roster: Roster, cells: Cells) -> list[GivenId]:
    matched = roster.match(cells)
    ids = cells.to_pylist(), matched.ids.to_pylist()
    return list(map(GivenId, *ids, matched.erased, matched.unknown, matched.old_id > 0))


def obstacle(old: GivenId, new: GivenId) -> str | None:
    """Why a pair cannot be merged, whatever the other pairs are."""
    for gone, other in ((old, new), (new, old)):
        if gone.erased and not (other.erased or other.unknown):
            erase = f"`scorer erase {other.stored}`"
            return f"{gone.typed} was erased. If {other.stored} is the same person, run {erase}."
    if old.merged_before and old.stored != new.stored:
        merged = f"{old.typed} was merged into {old.stored} before."
        return f"{merged} If {new.typed} is that student too, merge {old.stored}."
    return None


def plan(
    connection: Connection, sheet: Sheet, any_zeros: bool
) -> tuple[dict[str, str], list[str], MergeReport]:
    """Each stored id that is to go with the id that it becomes, and the ids that are to count as erased."""
    cells = [read_ids(sheet, name) for name in COLUMNS.required]
    sheet.raise_faults()
    roster = Roster(connection, any_zeros)
    moves: dict[str, str] = {}
    lines: dict[str, int] = {}
    faults: list[Fault] = []
    erased, taken, report = [], set(roster.ids.to_pylist()), MergeReport()
    for line, old, new in zip(sheet.lines, *(look_up(roster, each) for each in cells), strict=True):
        if problem := obstacle(old, new):
            faults.append(Fault(line, None, problem))
        elif old.erased or new.erased:
            erased += [old.typed, new.typed]
            report.erased += 1
        elif old.unknown:
            report.unknown += 1
        elif old.stored == new.stored and (old.typed != old.stored or new.typed == old.stored):
            report.unchanged += 1
        else:
            # A student may take back an old id, or another spelling of this one.
            becomes = new.typed if old.stored == new.stored else new.stored
            if old.stored not in moves:
                report.joined += becomes in taken
                report.renamed += becomes not in taken
                taken.add(becomes)
                moves[old.stored], lines[old.stored] = becomes, line
            elif moves[old.stored] != becomes:
                other = f"{moves[old.stored]}, in {sheet.unit} {lines[old.stored]}"
                faults.append(Fault(line, None, f"{old.stored} is also given the id {other}."))
    # In a renumbering, 1 to 2 and 2 to 3 are two people, and following the chain would join them.
    chained = "An id can belong to one person only, so merge in two steps if it does."
    faults += [
        Fault(lines[gone], None, f"{kept} is also an old id, in {sheet.unit} {lines[kept]}. {chained}")
        for gone, kept in moves.items()
        if kept in moves
    ]
    if len(sheet) == 1 and faults:
        raise ScorerError(faults[0].problem)
    sheet.note(faults, len(faults))
    sheet.raise_faults()
    if report.unknown == len(sheet):
        which = f"the id {cells[0][0].as_py()!r}" if len(sheet) == 1 else f"any old id in {sheet.origin}"
        raise ScorerError(f"There is no student with {which}. Leading zeros count.")
    return moves, erased, report


def join_students(
    connection: Connection, config: Config | None, old_ids: Sequence[str], new_ids: Sequence[str]
) -> None:
    """Moves each stored old id to the new id beside it. The caller holds the run's lock and the records'."""
    pairs = pd.DataFrame({"old": old_ids, "new": new_ids})
    # Several ids that become one take turns, so that each meets the rows of those before it.
    for _, turn in pairs.groupby(pairs.groupby("new").cumcount()):
        old, new = turn["old"].tolist(), turn["new"].tolist()
        shared = connection.execute(query("identities.shared_terms"), [old, new]).fetchall()
        move_students(connection, old, new)
        if shared:
            roll_up_again(connection, config or last_config(connection), shared)


def last_config(connection: Connection) -> Config:
    if not (run := connection.execute(query("identities.last_config")).fetchone()):
        raise ScorerError("Both ids have courses in one term, and its totals need the config. Give --config.")
    return parse_config(run[0], "the last run's config")
