"""Reads CSV and other delimited text as a stream, so that only the wanted columns are ever in memory."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow.compute as pc

from scorer.config.encoding import accented_words, encoding_of
from scorer.errors import ScorerError
from scorer.records.loading.headers import HEAD_ROWS, Header, NumberedRow, Wanted, check_header, find_header
from scorer.records.loading.sheet import MAX_CELL_CHARACTERS, Limits, Sheet
from scorer.records.loading.tables import Block, SheetBuilder, blocks_of, sheets_of_rows

SEPARATORS = ",;\t|"
MAX_LINE_BYTES = 2 << 20
# A spreadsheet can save a million empty rows below its table.
MAX_EMPTY_LINES = 2_500_000
BLOCK_SIZE = 1 << 20
# After this much, a file's whole size can be told from the share of it that has been read.
TELLING_BYTES = 32 << 20
ENOUGH_WORDS = 5_000


def read_delimited(
    stream: IO[bytes], share_read: Callable[[], float], wanted: Wanted, origin: str, encoding: str | None
) -> Iterator[Sheet]:
    """Reads a file with any of the separators. Unless it is given, the encoding is detected."""
    sample = survey(stream, share_read, wanted.limits, origin)
    encoding = encoding or encoding_of(sample)
    mend = 'Save it as CSV in UTF-8, or name its encoding in the config, such as records.encoding = "cp1250".'
    if not encoding:
        raise ScorerError(f"{origin} is not text, nor of any other format that can be loaded. {mend}")
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding)
    try:
        opening = next_lines(text).removeprefix("\ufeff")
        if re.match(r"\s*<(\?xml|!doctype|html|table)", opening, re.IGNORECASE):
            raise ScorerError(f"{origin} is a web page or XML. Open it in a spreadsheet, and save it as CSV.")
        headers = {each: header_with(each, opening, wanted) for each in SEPARATORS}
        separator = max(headers, key=lambda each: headers[each].fit)
        header = headers[separator]
        check_header(header, wanted, origin, "line")
        builder = SheetBuilder(header.names, wanted, origin, "line")
        builder.sheet.encoding = encoding
        builder.sheet.decimal = "." if separator == "," else None
        yield from sheets_of_rows(text_blocks(opening, text, separator, origin), header, builder)
    except UnicodeError:
        raise ScorerError(f"{origin} is not text in the encoding {encoding}. {mend}") from None
    finally:
        text.detach()


def survey(stream: IO[bytes], share_read: Callable[[], float], limits: Limits, origin: str) -> bytes:
    """Checks the limits in one quick pass. Gives the file's opening and its accented words."""
    size = lines = 0
    sample: list[bytes] = []
    unfinished = b""
    while block := stream.read(BLOCK_SIZE):
        size, block = size + len(block), unfinished + block
        end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
        block, unfinished = block[:end], block[end:]
        if len(unfinished) > MAX_LINE_BYTES:
            raise ScorerError(
                f"{origin}, line {lines + 1:,}: it is longer than {MAX_LINE_BYTES >> 20} MB, which is the "
                "limit. Check that the file is a table, with a line for each row."
            )
        lines += block.count(b"\n")
        share = share_read() if size > TELLING_BYTES else 1
        limits.check(origin, lines / share, size / share)
        if not sample:
            sample += [block] if block else []
        elif len(sample) < ENOUGH_WORDS:
            sample += islice(accented_words(block), ENOUGH_WORDS)
    first, *words = sample or [b""]
    return first + b" ".join([*words, unfinished])


def next_lines(text: IO[str]) -> str:
    return text.read(BLOCK_SIZE) + text.readline()


def header_with(separator: str, opening: str, wanted: Wanted) -> Header:
    head: list[NumberedRow] = []
    with suppress(ScorerError):
        head.extend(islice(quoted_rows(io.StringIO(opening), separator, 1, ""), HEAD_ROWS))
    # Split at another separator, an empty row would seem to have a cell.
    return find_header([(line, row if "".join(row).strip(SEPARATORS) else []) for line, row in head], wanted)


def text_blocks(lines: str, text: IO[str], separator: str, origin: str) -> Iterator[Block]:
    """The rows of the lines that were read, then of the rest of the text.

    Where no quoted cell holds a separator, a quotation mark or a line break, the lines are simply split.
    """
    mark = re.escape(separator)
    cell = rf'(?:"[^"\n{mark}]*"|[^"\n{mark}]*)'
    first, empty = 1, 0
    while lines:
        count = lines.count("\n") + (not lines.endswith("\n"))
        if '"' not in lines or pc.match_substring_regex(lines, rf"^{cell}(?:[\n{mark}]{cell})*$").as_py():
            each = pc.split_pattern(lines.replace('"', "").removesuffix("\n"), "\n").values
            kept = pc.match_substring_regex(each, rf"[^\s{mark}]")
            numbers = first + np.flatnonzero(kept.to_numpy(zero_copy_only=False))
            yield Block(numbers, pc.split_pattern(each.filter(kept), separator))
            empty = 0 if len(numbers) else empty + count
        else:
            overrun: list[str] = []
            source = chain(io.StringIO(lines), lines_of_last_row(text, overrun))
            yield from blocks_of(quoted_rows(source, separator, first, origin, count))
            count, empty = count + len(overrun), 0
        first += count
        if empty > MAX_EMPTY_LINES:
            raise ScorerError(
                f"{origin} has over {MAX_EMPTY_LINES:,} lines in a row with nothing but separators, which is "
                "the limit. Export it again."
            )
        lines = next_lines(text)


def lines_of_last_row(text: IO[str], taken: list[str]) -> Iterator[str]:
    """A quoted cell with line breaks may run past the end of its block."""
    size = 0
    while size <= MAX_LINE_BYTES and (line := text.readline()):
        taken.append(line)
        size += len(line)
        yield line


def quoted_rows(
    lines: Iterator[str], separator: str, first: int, origin: str, count: float = np.inf
) -> Iterator[NumberedRow]:
    """The rows that begin in the first `count` lines."""
    padded = re.compile(rf'" +(?={re.escape(separator)}|$)')
    unpadded = (padded.sub('"', each) if '" ' in each else each for each in lines)
    reader = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)
    line = first
    try:
        for row in reader:
            yield line, row
            if reader.line_num >= count:
                return
            line = first + reader.line_num
    except csv.Error as error:
        cause = "text follows the closing one"
        if "field limit" in str(error):
            cause = f"a cell has over {MAX_CELL_CHARACTERS:,} characters"
        raise ScorerError(
            f"{origin}, line {line}: a quotation mark is not closed, or {cause}. Nothing was loaded."
        ) from None
