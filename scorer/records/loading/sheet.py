"""A table of text, whatever it was read from, and the faults found in it."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorer.errors import ScorerError

MAX_COLUMNS = 2_000
MAX_ROWS = 50_000_000
SHOWN_OF_A_KIND = 10
SHOWN_IN_ALL = 60
SHOWN_CHARACTERS = 60

# A column holds each distinct value once, so checking it costs as much as it has distinct values.
Cells: TypeAlias = pa.DictionaryArray


def encode(texts: pa.Array) -> Cells:
    """Trimmed, with plain spaces and composed accents, and a null for each empty cell."""
    cells = texts.dictionary_encode()
    trimmed = pc.utf8_trim_whitespace(cells.dictionary)
    cells = recode(cells, pc.if_else(pc.equal(trimmed, ""), None, trimmed))
    return convert(
        cells, lambda text: unicodedata.normalize("NFC", text).replace("\xa0", " "), r"[^\x00-\x7f]"
    )


def recode(cells: Cells, values: pa.Array | Sequence[str | None]) -> Cells:
    """Puts a value in place of each distinct one. Those that become equal are merged."""
    merged = pa.array(values, pa.string()).dictionary_encode()
    return Cells.from_arrays(merged.indices.take(cells.indices), merged.dictionary)


def convert(cells: Cells, change: Callable[[str], str | None], only: str = "") -> Cells:
    """Changes each distinct value. For speed, `only` can be a pattern that those worth a look contain."""
    marked = pc.match_substring_regex(cells.dictionary, only)
    if not marked.true_count:
        return cells
    changed = pa.array(map(change, cells.dictionary.filter(marked).to_pylist()), pa.string())
    return recode(cells, pc.replace_with_mask(cells.dictionary, marked, changed))


def is_null(values: pa.Array) -> np.ndarray:
    return values.is_null().to_numpy(zero_copy_only=False)


def rows_with(cells: Cells, marked: pa.Array) -> np.ndarray:
    """Which rows hold one of the marked distinct values."""
    return marked.take(cells.indices).fill_null(False).to_numpy(zero_copy_only=False)


def join_blocks(blocks: Sequence[Cells]) -> Cells:
    return pa.concat_arrays(blocks) if blocks else encode(pa.array([], pa.string()))


class BadRecords(ScorerError):
    """Quotes the cells at fault. `discreet` is the same message without them, fit for a log."""

    def __init__(self, message: str, discreet: str) -> None:
        super().__init__(message)
        self.discreet = discreet


@dataclass(frozen=True)
class Fault:
    line: int
    column: str | None
    problem: str
    value: str | None = None


@dataclass
class Sheet:
    origin: str
    # The wanted columns, by the names that the config has for them.
    columns: dict[str, Cells]
    # Where each row is in its origin, and what such a place is called.
    lines: np.ndarray
    unit: str = "line"
    ignored: tuple[str, ...] = ()
    # The decimal mark that the origin's format implies, if it does.
    decimal: str | None = None
    encoding: str | None = None
    faults: list[Fault] = field(default_factory=list)
    fault_count: int = 0

    def __len__(self) -> int:
        return len(self.lines)

    def drop(self, rows: np.ndarray) -> None:
        """Removes the rows that are marked."""
        if rows.any():
            kept = ~rows
            self.columns = {
                name: encode(each.filter(kept).dictionary_decode()) for name, each in self.columns.items()
            }
            self.lines = self.lines[kept]

    def reject(
        self, faulty: np.ndarray, column: str | None, problem: str, cells: Cells | None = None
    ) -> None:
        """Notes a problem in the rows that `faulty` marks. With `cells`, the value is its subject."""
        rows = np.flatnonzero(faulty)
        values = (None if cells is None else cells[row].as_py() for row in rows)
        found = (
            Fault(self.lines[row], column, problem, value) for row, value in zip(rows, values, strict=True)
        )
        self.note(found, len(rows))

    def reject_values(
        self, cells: Cells, faulty: Sequence[bool] | pa.Array, column: str, problem: str
    ) -> None:
        """The same, where `faulty` marks the distinct values."""
        marks = pa.array(faulty, pa.bool_())
        if marks.true_count:
            self.reject(rows_with(cells, marks), column, problem, cells)

    def note(self, faults: Iterable[Fault], count: int) -> None:
        self.faults += [fault for _, fault in zip(range(SHOWN_OF_A_KIND), faults, strict=False)]
        self.fault_count += count

    def raise_faults(self) -> None:
        if self.fault_count:
            raise BadRecords(self.describe_faults(quote=True), self.describe_faults(quote=False))

    def describe_faults(self, quote: bool) -> str:
        faults = "1 fault" if self.fault_count == 1 else f"{self.fault_count:,} faults"
        lines = [f"{self.origin} has {faults}, so nothing was loaded:"]
        shown = sorted(self.faults, key=lambda fault: fault.line)[:SHOWN_IN_ALL]
        for fault in shown:
            place = f"{self.unit} {fault.line}" + (f', column "{fault.column}"' if fault.column else "")
            subject = ""
            if fault.value is not None:
                cut = "..." if len(fault.value) > SHOWN_CHARACTERS else ""
                subject = f"{fault.value[:SHOWN_CHARACTERS] + cut!r} " if quote else "the value "
            lines.append(f"{place}: {subject}{fault.problem}")
        if self.fault_count > len(shown):
            lines.append(f"and {self.fault_count - len(shown):,} more")
        return "\n  ".join(lines)
