"""What a user tells `scorer init`, and the reading of the files that they name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from scorer.config.encoding import is_encoding
from scorer.config.spelling import header_key, suggestion
from scorer.errors import ScorerError
from scorer.records.loading.files import read_batches
from scorer.records.loading.headers import Wanted
from scorer.records.loading.layouts import KINDS
from scorer.records.loading.sheet import Sheet
from scorer.records.loading.tables import FileOrFrame, sheet_of_table, table_of_frame


@dataclass(frozen=True, eq=False)
class Request:
    """The options of `scorer init`. Each file is a path or a DataFrame."""

    # One row per student, with the `outcome` column and its `at_risk` value.
    file: FileOrFrame | None = None
    preset: str | None = None
    student_id: str | None = None
    outcome: str | None = None
    at_risk: str | None = None

    # Term-by-term records. `student_id` and `term` are headers of the enrolments, or else of the courses.
    term: str | None = None
    terms: FileOrFrame | None = None
    students: FileOrFrame | None = None
    enrolments: FileOrFrame | None = None
    courses: FileOrFrame | None = None
    outcomes: FileOrFrame | None = None
    advisers: FileOrFrame | None = None
    activity: FileOrFrame | None = None
    coursework: FileOrFrame | None = None

    # Columns to audit and keep from the model, and columns that the model may read.
    protected: Sequence[str] = ()
    inputs: Sequence[str] = ()
    # Such as ">=18", or "<=4" where lower marks are better.
    pass_mark: str | float | None = None
    # What grades and outcome codes mean, such as {"Abandono": "withdrawn"}.
    means: Mapping[str, str] = field(default_factory=dict)
    # The kind of every row of the outcomes.
    outcome_kind: str | None = None
    no_awards: bool = False
    # Headers that the draft does not find, such as {"courses.grade": "Ocena"}.
    headers: Mapping[str, str] = field(default_factory=dict)

    decimal: Literal[".", ","] | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name in ("protected", "inputs"):
            if isinstance(column := getattr(self, name), str):
                object.__setattr__(self, name, [column])
        if self.encoding and not is_encoding(self.encoding):
            raise ScorerError(f'--encoding: "{self.encoding}" is not an encoding, such as cp1250.')

    @property
    def given(self) -> set[str]:
        """The names of the options that were given."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {
            name for name, value in values.items() if isinstance(value, pd.DataFrame | float | int) or value
        } - (set() if self.no_awards else {"no_awards"})

    @property
    def records(self) -> dict[str, FileOrFrame]:
        """The term-by-term files by kind, in the order in which they are loaded."""
        files = {kind: getattr(self, kind, None) for kind in KINDS}
        files["enrolments"] = self.file if self.enrolments is None else self.enrolments
        return {kind: records for kind, records in files.items() if records is not None}

    @property
    def reading(self) -> dict[str, Any]:
        """The settings of `[records]` that were given."""
        return {name: getattr(self, name) for name in ("decimal", "encoding") if name in self.given}

    def says(self, option: Literal["protected", "inputs"], name: str) -> bool:
        """Whether the option names this column."""
        return header_key(name) in map(header_key, getattr(self, option))

    def read(self, records: FileOrFrame, kind: str, required: Iterable[str] = ()) -> Sheet:
        """Every column of a file or DataFrame. Of a long file of activity, only the start is read."""
        wanted = Wanted(tuple(required), others=True, large=kind == "activity")
        if isinstance(records, pd.DataFrame):
            sheet = sheet_of_table(table_of_frame(records), wanted, f"the DataFrame of {kind}")
        else:
            sheet = next(read_batches(Path(records), wanted, self.encoding))
        sheet.raise_faults()
        if not len(sheet):
            raise ScorerError(f"{sheet.origin} has a header and no rows.")
        return sheet

    def check_columns(self, sheets: Iterable[Sheet]) -> None:
        """Refuses a `protected` or `inputs` that names no column of these sheets, or that the other names."""
        headers = [name for sheet in sheets for name in sheet.columns]
        for option, names in (("--protected", self.protected), ("--input", self.inputs)):
            for name in names:
                header_named(name, headers, option)
                if self.says("protected", name) and self.says("inputs", name):
                    raise ScorerError(f'"{name}" is given to both --protected and --input. Choose one.')


def header_named(name: str, headers: Iterable[str], option: str) -> str:
    """The header that the user meant in an option, as the file spells it."""
    by_key = {header_key(header): header for header in headers}
    if header_key(name) not in by_key:
        raise ScorerError(f'{option}: there is no column "{name}". {suggestion(name, by_key.values())}')
    return by_key[header_key(name)]
