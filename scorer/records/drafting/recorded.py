"""Drafts the config of one file with a row per student and an outcome column."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from scorer.config.spelling import header_key, suggestion, value_key
from scorer.config.target import MAX_CLASSES
from scorer.errors import ScorerError
from scorer.records.drafting import hints
from scorer.records.drafting.columns import Guess, guess_columns, leave_out_endings, student_settings
from scorer.records.drafting.draft import Draft
from scorer.records.drafting.request import Request
from scorer.records.give_aways import gives_away
from scorer.records.loading.attributes import NO_NUMBER, number_cells
from scorer.records.loading.categories import YES_NO, one_spelling, without_markers
from scorer.records.loading.keys import read_code
from scorer.records.loading.numbers import read_numbers
from scorer.records.loading.sheet import Sheet
from scorer.records.loading.tables import FileOrFrame

THRESHOLD = re.compile(r"(<|>=)\s*(-?\d+(?:\.\d+)?)")
ENTRY, LATER = "entry", "later"
OPEN = -1
FEW_CURRENT = 20
UNNAMED_PERIOD_WEEKS = 10_000


def draft_recorded(request: Request, file: FileOrFrame, outcome: str, at_risk: str) -> Draft:
    """The draft for a file in which current students have an empty outcome."""
    sheet = request.read(file, "students", filter(None, [request.student_id, outcome]))
    request.check_columns([sheet])
    target, labels = draft_target(sheet, outcome, at_risk, request.decimal)
    usual_id = [name for name in sheet.columns if header_key(name) == header_key("student_id")]
    student_id = request.student_id or next(iter(usual_id), None)
    if student_id:
        check_one_row_each(sheet, student_id)
    guesses = guess_columns(sheet, "students", [student_id or "", outcome], len(sheet), request)
    about_students, contact = student_settings(guesses)
    layout = ({"student_id": student_id} if student_id else {"number_rows": True}) | about_students
    leave_out_endings(guesses)
    target["checkpoints"] = draft_checkpoints(guesses, labels)

    notes = []
    if not student_id:
        notes.append("No --id was given, so ids are made of the file's name and the row number.")
    if not any(guess.is_input for guess in guesses):
        notes.append("No column is an input yet, so there is nothing to learn from until you turn some on.")
    if (labels != OPEN).all():
        notes.append(
            f'Every row has an outcome. To score current students, load them with "{outcome}" empty.'
        )
    sections = {"target": target, "records": request.reading, "records.students": layout, "contact": contact}
    return Draft(sections, guesses, notes, {"students": file})


def check_one_row_each(sheet: Sheet, student_id: str) -> None:
    ids = read_code(sheet, student_id)
    sheet.raise_faults()
    if 2 * len(ids.dictionary) < len(ids) - ids.null_count:
        raise ScorerError(
            f'--id: "{student_id}" is the same in rows that differ, and this form takes one row per student. '
            "For a row per student and term, give --term in place of --outcome and --at-risk."
        )


def draft_target(
    sheet: Sheet, outcome: str, at_risk: str, decimal: str | None
) -> tuple[dict[str, Any], np.ndarray]:
    """The target's settings, and each row's label, with 0 for the at-risk class."""
    target: dict[str, Any] = {"kind": "recorded", "column": outcome}
    markers = [marker for marker in NO_NUMBER if value_key(marker) not in (value_key(at_risk), "none")]
    values = one_spelling(without_markers(sheet.columns[outcome], markers), ()).to_pandas()
    classes = sorted(values.dropna().unique())
    meant = [name for name in classes if same_answer(name, at_risk)]
    if not meant and (threshold := THRESHOLD.fullmatch(at_risk.strip())):
        marks = read_numbers(sheet, {outcome: number_cells(sheet, outcome)}, decimal)[outcome].to_pandas()
        sheet.raise_faults()
        classes, side = [f"under {threshold[2]}", f"{threshold[2]} or more"], int(threshold[1] == ">=")
        labels = np.where(marks.isna(), OPEN, (marks >= float(threshold[2])) != side)
        if len(set(labels) - {OPEN}) < 2:
            raise ScorerError(
                f'Every value of "{outcome}" is on one side of {threshold[2]}. Check --at-risk.'
            )
        return target | {"classes": classes, "cuts": [float(threshold[2])], "at_risk": classes[side]}, labels
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise ScorerError(
            f'"{outcome}" has {len(classes):,} different values, and an outcome needs 2 to {MAX_CLASSES}. '
            "For a mark, say where risk starts, as in --at-risk '<10'."
        )
    if not meant:
        raise ScorerError(
            f'--at-risk: "{at_risk}" is not a value of "{outcome}". {suggestion(at_risk, classes)}'
        )
    order = sorted(classes, key=lambda name: name != meant[0])
    return target | {"classes": classes, "at_risk": meant[0]}, pd.Index(order).get_indexer(values)


def same_answer(value: str, said: str) -> bool:
    keys = value_key(value), value_key(said)
    return keys[0] == keys[1] or (keys[1] in ("yes", "no") and YES_NO.get(keys[0]) == YES_NO[keys[1]])


def draft_checkpoints(guesses: Sequence[Guess], labels: np.ndarray) -> list[dict[str, str]]:
    """Sets when each column is known, and leaves out those that give the outcome away at that checkpoint."""
    past = labels != OPEN
    periods: dict[tuple[float, str], list[Guess]] = defaultdict(list)
    for guess in guesses:
        if guess.may_be_input:
            periods[period_of(guess, past)].append(guess)
    checkpoints = [{"name": ENTRY}]
    for (weeks, name), columns in sorted(periods.items()):
        columns.sort(key=lambda guess: (guess.values[past].isna().sum(), guess.values[~past].notna().sum()))
        # Students who left earlier have none of a later checkpoint's columns, and are no examples of it.
        while weeks and columns:
            reached = past & columns[0].values.notna().to_numpy()
            if len(set(labels[reached])) > 1 and not leave_out_give_away(columns[0], labels, reached):
                break
            columns[0].left_out = columns[0].left_out or "gives the outcome away by whether it is empty"
            del columns[0]
        rows = past & columns[0].values.notna().to_numpy() if weeks and columns else past
        for guess in columns:
            if not leave_out_give_away(guess, labels, rows) and weeks:
                guess.settings["known"] = name
        if weeks and columns:
            checkpoints.append({"name": name, "reached": columns[0].name})
    if len(checkpoints) == 1:
        return checkpoints
    at_entry = [guess for guess in guesses if guess.may_be_input and "known" not in guess.settings]
    undated = [guess for guess in at_entry if hints.UNDATED(guess.title)]
    for guess in undated:
        guess.settings["known"] = checkpoints[-1]["name"]
        guess.notes.append("undated, and may follow a dropout")
    if not any(guess.is_input and "known" not in guess.settings for guess in at_entry):
        # With nothing known at entry, scoring starts at the next checkpoint.
        return [{"name": checkpoints[1]["name"]}, *checkpoints[2:]]
    return checkpoints


def period_of(guess: Guess, past: np.ndarray) -> tuple[float, str]:
    if not hints.BEFORE_ENTRY(guess.title) and (named := hints.period_of(guess.title)):
        return named
    filled = guess.values.notna().to_numpy()
    if past.all() or filled[past].mean() < 0.5 or filled[~past].mean() > filled[past].mean() / 2:
        return 0, ENTRY
    if filled[~past].any() and (~past).sum() < FEW_CURRENT:
        return 0, ENTRY
    # After every named period, and the later the fewer current students have it.
    reached = round(10 * filled[~past].mean()) * 10
    guess.notes.append(f"empty for {1 - filled[~past].mean():.0%} of the current students")
    return UNNAMED_PERIOD_WEEKS - reached, f"{LATER}_{100 - reached}" if reached else LATER


def leave_out_give_away(guess: Guess, labels: np.ndarray, rows: np.ndarray) -> bool:
    if guess.kind != "text" and (how := gives_away(guess.values[rows], labels[rows])):
        guess.left_out = f"gives the outcome away {how}"
    return bool(guess.left_out)
