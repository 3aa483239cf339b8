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
MAX_CELL_CHARACTERS = 131_072
SHOWN_OF_A_KIND = 10
SHOWN_IN_ALL = 60
SHOWN_CHARACTERS = 60

# A column holds each distinct value once, so checking it costs as much as it has distinct values.
Cells: TypeAlias = pa.DictionaryArray


@dataclass(frozen=True)
class Limits:
    """The most that one file or query may hold."""

    rows: int
    bytes: int

    def check(self, origin: str, rows: float = 0, size: float = 0) -> None:
        if size > self.bytes:
            excess = f"{self.bytes >> 30} GB unpacked"
        elif rows > self.rows:
            excess = f"{self.rows:,} rows"
        else:
            return
        raise ScorerError(
            f"{origin} holds more than {excess}, which is the limit. "
            "Split it by term, or export fewer columns."
        )


USUAL_LIMITS = Limits(rows=50_000_000, bytes=2 << 30)
LOG_LIMITS = Limits(rows=1_000_000_000, bytes=100 << 30)


def encode(texts: pa.Array) -> Cells:
    """Trimmed, with plain spaces and composed accents, and a null for each empty cell."""
    cells = texts.dictionary_encode()
    trimmed = pc.utf8_trim_whitespace(cells.dictionary)
    cells = recode(cells, pc.if_else(pc.equal(trimmed, ""), None, trimmed))
    return convert(cells, plain_text, r"[^\x00-\x7f]")


def plain_text(text: str) -> str | None:
    """Pasted text brings no-break spaces and invisible marks with it."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip(" \u200b\u200e\u200f\ufeff") or None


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
    """One column from its parts, with their distinct values merged."""
    return pa.concat_arrays(blocks) if blocks else encode(pa.array([], pa.string()))


class BadRecords(ScorerError):
    """Quotes the cells at fault. `discreet` is the same message without them, fit for a log."""

    def __init__(self, message: str, discreet: str) -> None:
        super().__init__(message)
        self.discreet = discreet

    @classmethod
    def with_example(cls, opening: str, example: str, ending: str) -> "BadRecords":
        """A message whose only cells are those of an example, which stands in brackets."""
        return cls(f"{opening} ({example}){ending}", opening + ending)


@dataclass(frozen=True)
class Fault:
    """What is wrong with a row, or with one cell of it."""

    line: int
    column: str | None
    problem: str
    value: str | None = None


@dataclass
class Sheet:
    """The wanted columns of a file or query. Checks note their faults here, so all are reported at once."""

    origin: str
    # The wanted columns, by the names that the config has for them.
    columns: dict[str, Cells]
    # Where each row is in its origin, and what such a place is called.
    lines: np.ndarray
    unit: str = "line"
    ignored: tuple[str, ...] = ()
    # The decimal mark that the origin's format implies, if it does.
    decimal: str | None = None
    # The columns whose numbers were stored as numbers, so that a point in them is a decimal point.
    typed: set[str] = field(default_factory=set)
    encoding: str | None = None
    # What an SPSS, Stata or SAS file says that each column is.
    descriptions: dict[str, str] = field(default_factory=dict)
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

    def reject_line(self, line: int, problem: str) -> None:
        """Notes a problem in a line that is still being read."""
        self.note([] if self.fault_count >= SHOWN_OF_A_KIND else [Fault(line, None, problem)], 1)

    def note(self, faults: Iterable[Fault], count: int) -> None:
        """Counts faults of one kind, and keeps the first few to show."""
        self.faults += [fault for _, fault in zip(range(SHOWN_OF_A_KIND), faults, strict=False)]
        self.fault_count += count

    def raise_faults(self, read_whole: bool = True) -> None:
        """Raises BadRecords if any fault was noted."""
        if self.fault_count:
            raise BadRecords(self.describe_faults(True, read_whole), self.describe_faults(False, read_whole))

    def describe_faults(self, quote: bool, read_whole: bool) -> str:
        faults = "1 fault" if self.fault_count == 1 else f"{self.fault_count:,} faults"
        lines = [f"{self.origin} has {'' if read_whole else 'at least '}{faults}, so nothing was loaded:"]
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
