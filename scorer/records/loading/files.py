"""Reads a file of any format, which is told from its content and not from its name."""

import codecs
import gzip
import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as parquet

from scorer.errors import ScorerError
from scorer.records.loading.delimited import BLOCK_SIZE, TELLING_BYTES, read_delimited
from scorer.records.loading.headers import Wanted
from scorer.records.loading.sheet import MAX_CELL_CHARACTERS, Sheet
from scorer.records.loading.tables import BATCH_ROWS, SheetBuilder, as_texts, cell_too_long
from scorer.records.loading.workbook_xml import MAX_CELLS, check_packing
from scorer.records.loading.workbooks import read_workbook

GZIP = b"\x1f\x8b"
# How each format opens. Those after the first two are named as in pyreadstat's functions.
FORMATS = {
    "parquet": rb"PAR1",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
PACKAGES = {"sav": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xport": "SAS"}


def read_file(path: Path, wanted: Wanted, encoding: str | None = None) -> Sheet:
    """The wanted columns of a text, Parquet, spreadsheet, SPSS, Stata or SAS file, gzipped or not.

    Raises ScorerError if it cannot be read or is past a limit. Faults in rows are left in the sheet.
    """
    (sheet,) = read_batches(path, replace(wanted, large=False), encoding)
    return sheet


def read_batches(path: Path, wanted: Wanted, encoding: str | None = None) -> Iterator[Sheet]:
    """The same as one sheet or, if `wanted` is large, as several."""
    origin = str(path)
    try:
        with ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
            if not file.seekable():
                file = stack.enter_context(copy_of(file, lambda: 1, wanted, origin))
            size = file.seek(0, os.SEEK_END)
            wanted.limits.check(origin, size=size)
            stream = file
            if opening(file).startswith(GZIP):
                stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb")))
            start = opening(stream)
            form = next((name for name, pattern in FORMATS.items() if re.match(pattern, start)), None)
            if form is None:
                yield from read_delimited(stream, lambda: file.tell() / size, wanted, origin, encoding)
                return
            if stream is not file:
                stream = stack.enter_context(copy_of(stream, lambda: file.tell() / size, wanted, origin))
            if form == "parquet":
                yield from read_parquet(stream, wanted, origin)
            elif form == "workbook":
                yield read_workbook(stream, wanted, origin)
            else:
                # Other files of these formats say what their encoding is.
                silent = form == "xport" or (form == "dta" and not re.match(rb".{28}1(1[89]|2)", start))
                yield read_statistics(stream, form, wanted, path, encoding if silent else None)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise ScorerError(f"{path} is a damaged or unfinished gzip file. Export it again.") from None
    except OSError as error:
        raise ScorerError(f"Cannot read {path}: {error.strerror}.") from None


def opening(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    start = stream.read(64)
    stream.seek(0)
    return start


def copy_of(stream: IO[bytes], share_read: Callable[[], float], wanted: Wanted, origin: str) -> IO[bytes]:
    """A file with no name, in which a reader can jump about as it cannot in a pipe or a gzip."""
    with ExitStack() as unless_refused:
        copy = unless_refused.enter_context(tempfile.TemporaryFile())
        while block := stream.read(BLOCK_SIZE):
            copy.write(block)
            wanted.limits.check(
                origin, size=copy.tell() / (share_read() if copy.tell() > TELLING_BYTES else 1)
            )
        unless_refused.pop_all()
    copy.seek(0)
    return copy


def read_parquet(stream: IO[bytes], wanted: Wanted, origin: str) -> Iterator[Sheet]:
    try:
        file = parquet.ParquetFile(stream)
        groups = [file.metadata.row_group(place) for place in range(file.num_row_groups)]
        wanted.limits.check(origin, file.metadata.num_rows, sum(group.total_byte_size for group in groups))
        headers = file.schema_arrow.names
        builder = SheetBuilder(headers, wanted, origin)
        chosen = {name: headers[place] for name, place in builder.positions.items()}
        read = list(dict.fromkeys(chosen.values()))
        chunks = (group.column(place) for group in groups for place in range(group.num_columns))
        for chunk in (chunk for chunk in chunks if chunk.path_in_schema in read):
            if chunk.total_uncompressed_size > 4 * MAX_CELL_CHARACTERS * (chunk.num_values + 1):
                raise cell_too_long(f'{origin}, column "{chunk.path_in_schema}"')
            check_packing(chunk.total_uncompressed_size, chunk.total_compressed_size, origin)
        # Read as a dictionary, a long text that many rows share is in memory once.
        flat = [name for name in read if not pa.types.is_nested(file.schema_arrow.field(name).type)]
        file = parquet.ParquetFile(stream, metadata=file.metadata, read_dictionary=flat)
        first_row = 1
        for batch in file.iter_batches(BATCH_ROWS, columns=read):
            builder.add_typed({name: batch[header] for name, header in chosen.items()}, first_row)
            first_row += len(batch)
            if builder.has_batch:
                yield builder.take()
    except (pa.ArrowException, OSError):
        raise ScorerError(f"{origin} is a damaged or unfinished Parquet file. Export it again.") from None
    yield builder.take()


def read_statistics(stream: IO[bytes], form: str, wanted: Wanted, path: Path, encoding: str | None) -> Sheet:
    """Reads an SPSS, Stata or SAS file. The codes that it declares missing become empty cells."""
    import pyreadstat

    def read(**options: Any) -> tuple[dict[str, list[Any]], Any]:
        stream.seek(0)
        named = encoding and codecs.lookup(encoding).name
        return getattr(pyreadstat, f"read_{form}")(stream, output_format="dict", encoding=named, **options)

    origin = str(path)
    try:
        _, about = read(metadataonly=True)
        builder = SheetBuilder(about.column_names, wanted, origin)
        chosen = {name: about.column_names[place] for name, place in builder.positions.items()}
        most_rows = MAX_CELLS // max(1, len(chosen))
        # Some of these files do not say how many rows they have.
        rows = about.number_rows or 0
        if rows <= most_rows:
            data, about = read(usecols=list(set(chosen.values())), row_limit=most_rows + 1)
            rows = max(map(len, data.values()), default=0)
        if rows > most_rows:
            raise ScorerError(f"{origin} has over {MAX_CELLS:,} cells, which is the limit. Save it as CSV.")
        labels = about.variable_value_labels
        if form == "sas7bdat" and (catalog := sas_catalog(path)):
            formats = pyreadstat.read_sas7bcat(catalog)[1].value_labels
            labels = {header: formats.get(name, {}) for header, name in about.variable_to_label.items()}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError):
        raise ScorerError(
            f"{origin} is a damaged or unfinished {PACKAGES[form]} file, or its text is in another encoding. "
            "Export it again, or set records.encoding."
        ) from None
    columns = {}
    for name, header in chosen.items():
        columns[name] = pa.array(data[header], from_pandas=True)
        if pa.types.is_floating(columns[name].type):
            builder.sheet.typed.add(name)
        if labels.get(header):
            columns[name] = labelled(columns[name], labels[header], name in wanted.coded)
        if description := about.column_names_to_labels.get(header):
            builder.sheet.descriptions[name] = description
    builder.add_typed(columns, 1)
    return builder.take()


def sas_catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    return next(
        filter(Path.is_file, [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]), None
    )


def labelled(column: pa.Array, labels: Mapping[Any, str], keep_codes: bool) -> pa.Array:
    """Puts each code's label in its place.

    Where only some numbers have labels, the column is a measure. The ends of a scale then stay numbers, and
    a code far from the rest, such as 99 for "Refused", becomes its label.
    """
    coded = column.dictionary_encode()
    codes = coded.dictionary.to_pylist()
    plain = [code for code in codes if code not in labels and code != ""]
    if keep_codes and (not plain or isinstance(plain[0], str)):
        return column
    if plain and not isinstance(plain[0], str):
        low, high = min(plain), max(plain)
        reach = max(1, (high - low) / 4)
        lowest = max(0, low - reach) if low >= 0 else low - reach
        labels = {
            code: labels[code] for code in codes if code in labels and not lowest <= code <= high + reach
        }
    texts = pc.coalesce(
        pa.array([labels.get(code) for code in codes], pa.string()), as_texts(coded.dictionary)
    )
    return texts.take(coded.indices)
