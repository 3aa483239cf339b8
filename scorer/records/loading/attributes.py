"""Reads an institution's own columns, and packs each row's values as JSON."""

import json
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from scorer.config import Config
from scorer.records.loading.categories import one_spelling, without_markers
from scorer.records.loading.numbers import read_numbers, readings
from scorer.records.loading.sheet import Cells, Sheet, convert
from scorer.records.loading.stored import stored_spellings
from scorer.store.connection import Connection

# How exports write a missing number. Among categories these may be real, so there the config must list them.
NO_NUMBER = ("NA", "N/A", "#N/A", "NaN", "NULL", "None", "\\N", "<NA>", "-", ".", "?")
# These are no one's category.
NO_VALUE = ("NULL", "\\N", "#N/A", "<NA>")


def read_text(sheet: Sheet, name: str, markers: tuple[str, ...] = ()) -> Cells:
    cells = without_markers(sheet.columns[name], (*NO_VALUE, *markers))
    sheet.reject_values(cells, pc.match_substring(cells.dictionary, "\0"), name, "holds a NUL character.")
    return convert(cells, lambda text: text.replace("\r\n", "\n").replace("\r", "\n"), "\r")


def number_cells(sheet: Sheet, name: str, markers: tuple[str, ...] = ()) -> Cells:
    words = [marker for marker in markers if not readings(marker)]
    return without_markers(sheet.columns[name], (*NO_NUMBER, *words))


def without_sentinels(numbers: pa.Array, markers: tuple[str, ...]) -> pa.Array:
    """A marker such as -1 means "not known" however the number is written."""
    sentinels = [next(iter(found.values())) for found in map(readings, markers) if found]
    if not sentinels:
        return numbers
    return pc.if_else(pc.is_in(numbers, pa.array(sentinels, pa.float64())), None, numbers)


def read_attributes(connection: Connection, sheet: Sheet, config: Config, record: str) -> dict[str, pa.Array]:
    columns = {name: column for name, column in config.columns_of(record).items() if name in sheet.columns}
    numbers = {
        name: number_cells(sheet, name, column.unknown)
        for name, column in columns.items()
        if column.kind == "number"
    }
    values = read_numbers(sheet, numbers, config.records.decimal)
    categories = [name for name, column in columns.items() if column.kind == "category"]
    stored = stored_spellings(connection, record, categories)
    for name, column in columns.items():
        if column.kind == "number":
            values[name] = without_sentinels(values[name], column.unknown)
        else:
            values[name] = read_text(sheet, name, column.unknown)
        if column.kind == "category":
            values[name] = one_spelling(values[name], [*stored[name], *column.labels])
    return {name: values[name] for name in columns}


class Packer:
    """Writes blocks of rows as JSON objects, with no key for a missing value."""

    def __init__(self, values: Mapping[str, pa.Array]) -> None:
        self.columns = {
            "," + json.dumps(name, ensure_ascii=False) + ":": (
                convert(column, lambda text: json.dumps(text, ensure_ascii=False))
                if pa.types.is_dictionary(column.type)
                else column
            )
            for name, column in values.items()
        }

    def pack(self, rows: pa.Array) -> pa.Array:
        if not self.columns:
            return pa.repeat("{}", len(rows))
        members = [
            pc.binary_join_element_wise(key, column.take(rows).cast(pa.string()), "")
            for key, column in self.columns.items()
        ]
        joined = pc.binary_join_element_wise(*members, "", null_handling="replace")
        return pc.binary_join_element_wise("{", pc.utf8_ltrim(joined, ","), "}", "")
