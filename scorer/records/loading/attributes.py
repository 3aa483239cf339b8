"""Reads an institution's own columns, and packs each row's values as JSON."""

import json
import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from scorer.config import Config
from scorer.config.spelling import tidy, value_key
from scorer.records.loading.categories import one_spelling, without_markers
from scorer.records.loading.numbers import read_numbers, readings
from scorer.records.loading.report import some
from scorer.records.loading.sheet import BadRecords, Cells, Sheet, convert
from scorer.store.connection import Connection
from scorer.store.queries import query

# How exports write a missing number. Among categories these may be real, so there the config must list them.
NO_NUMBER = ("NA", "N/A", "#N/A", "NaN", "NULL", "None", "\\N", "<NA>", "-", ".", "?")
# These are no one's category.
NO_VALUE = ("NULL", "\\N", "#N/A", "<NA>")
# Most categories show all their stored spellings in so many rows.
SAMPLE_ROWS = 5_000
# A code book plainly does not fit so many rows if this share of them has short codes that it lacks, while
# this share of its own codes is not used.
FEWEST_TO_JUDGE, SHARE_UNLABELLED, SHARE_UNUSED = 30, 0.15, 0.25
SHORT_CODE = re.compile(r"-?\w{1,3}")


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
    """The config's columns that the sheet has. A category takes the spelling that is already stored."""
    columns = {name: column for name, column in config.columns_of(record).items() if name in sheet.columns}
    numbers = {
        name: number_cells(sheet, name, column.unknown)
        for name, column in columns.items()
        if column.kind == "number"
    }
    values = read_numbers(sheet, numbers, config.records.decimal)
    for name, column in columns.items():
        if column.kind == "number":
            values[name] = without_sentinels(values[name], column.unknown)
        else:
            values[name] = read_text(sheet, name, column.unknown)
    categories = {name: values[name] for name, column in columns.items() if column.kind == "category"}
    for name, stored in stored_spellings(connection, record, categories).items():
        values[name] = one_spelling(values[name], [*stored, *columns[name].labels])
    return {name: values[name] for name in columns}


def stored_spellings(
    connection: Connection, record: str, columns: Mapping[str, Cells]
) -> dict[str, list[str]]:
    """The stored values of each column, or as many as show that the file spells them all alike."""
    found: dict[str, set[str]] = {name: set() for name in columns}
    statement = query("loading.spellings").format(table=sql.Identifier("scorer", record))
    for rows in (SAMPLE_ROWS, None):
        if names := [
            name
            for name, cells in columns.items()
            if not found[name].issuperset(map(tidy, cells.dictionary.to_pylist()))
        ]:
            for name, value in connection.execute(statement, {"rows": rows, "names": names}):
                found[name].add(value)
    return {name: sorted(values) for name, values in found.items()}


def unlabelled_codes(attributes: Mapping[str, pa.Array], config: Config, origin: str) -> dict[str, list[str]]:
    """For each column with `labels`, the codes that have none. Refuses codes that have been renumbered."""
    unlabelled = {}
    for name, cells in attributes.items():
        if not (labels := config.columns[name].labels):
            continue
        sizes = np.bincount(cells.indices.drop_null().to_numpy(), minlength=len(cells.dictionary))
        counts = {code: size for code, size in zip(cells.dictionary.to_pylist(), sizes, strict=True) if size}
        book, meanings, used = (set(map(value_key, each)) for each in (labels, labels.values(), counts))
        if not (others := sorted(code for code in counts if value_key(code) not in book | meanings)):
            continue
        unlabelled[name] = others
        # Words, and long codes from a public classification, are not renumbered. Nor is a code named wrongly
        # where none is in the book, unless they are all numbers.
        strays = [code for code in others if SHORT_CODE.fullmatch(code) and (book & used or code.isdigit())]
        share = sum(map(counts.__getitem__, strays)) / sizes.sum()
        if (
            sizes.sum() >= FEWEST_TO_JUDGE
            and share >= SHARE_UNLABELLED
            and len(book - used) >= SHARE_UNUSED * len(book)
        ):
            unused = [code for code in labels if value_key(code) not in used]
            raise BadRecords.with_example(
                f'The `labels` of "{name}" do not fit {origin}, so nothing was loaded. '
                f"{share:.0%} of its rows have codes with no label",
                some(strays),
                f", and no row has {some(unused)}. "
                "If the codes have been renumbered, the others would get wrong names. "
                "Mend the labels in the config, or add the missing ones.",
            )
    return unlabelled


class Packer:
    """Writes blocks of rows as JSON objects, with no key for a missing value."""

    def __init__(self, values: Mapping[str, pa.Array]) -> None:
        # Postgres keeps keys in this order, and takes a third less time over those that come in it.
        in_order = sorted(values.items(), key=lambda item: (len(item[0].encode()), item[0].encode()))
        self.columns = {
            "," + json.dumps(name, ensure_ascii=False) + ":": (
                convert(column, lambda text: json.dumps(text, ensure_ascii=False))
                if pa.types.is_dictionary(column.type)
                else column
            )
            for name, column in in_order
        }

    def pack(self, rows: pa.Array) -> pa.Array:
        """The JSON of the rows at these places."""
        if not self.columns:
            return pa.repeat("{}", len(rows))
        members = [
            pc.binary_join_element_wise(key, column.take(rows).cast(pa.string()), "")
            for key, column in self.columns.items()
        ]
        joined = pc.binary_join_element_wise(*members, "", null_handling="replace")
        return pc.binary_join_element_wise("{", pc.utf8_ltrim(joined, ","), "}", "")
