"""Looks through a workbook's XML before it is read: for its true size, and for what the reader omits."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree import ElementTree
from xml.parsers import expat

from scorer.errors import ScorerError
from scorer.records.loading.sheet import MAX_CELL_CHARACTERS, Limits
from scorer.records.loading.tables import cell_too_long

MAX_CELLS = 50_000_000
WORKBOOK_LIMITS = Limits(rows=MAX_CELLS, bytes=1 << 30)
# A worksheet is read as one rectangle. A small one may be as empty as it likes.
SMALL_RECTANGLE = 5_000_000
EMPTIEST = 50
# Real tables pack to a fifth or a fiftieth of their size.
TIGHTEST_PACKING = 150
SMALL_PART = 32 << 20
CHUNK_BYTES = 1 << 20

CELL = rb"""<(?:\w+:)?c\s(?=[^>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'])([^>]*)(?<!/)>"""
FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^>]*(?<!/)>(?!</)""")
FORMULA = re.compile(
    CELL + rb"\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</(?:\w+:)?f>)\s*(<(?:\w+:)?(?:v|is)\b[^>]*>)?([^<]*)"
)
SHARED_TEXT = re.compile(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")
END_OF_CELL = re.compile(rb"(?s).*(?:</(?:\w+:)?(?:c|si)>|<(?:\w+:)?(?:c|row|mergeCell)\s[^<>]*/>)")

# A row and a column, counted from 0.
Place = tuple[int, int]


@dataclass
class Outline:
    """What one worksheet's XML shows."""

    rows: int = 0
    columns: int = 0
    filled: int = 0
    # Formulas with no saved value, and the errors and merged ranges of an ODS file.
    unsaved: list[Place] = field(default_factory=list)
    errors: list[Place] = field(default_factory=list)
    merged: list[tuple[Place, Place]] = field(default_factory=list)

    def check(self, origin: str) -> None:
        area = self.rows * self.columns
        if area > MAX_CELLS or area > max(SMALL_RECTANGLE, EMPTIEST * self.filled):
            raise ScorerError(
                f"{origin} has a worksheet that reaches {cell_name((self.rows - 1, self.columns - 1))}. The "
                f"limit is {MAX_CELLS:,} cells, or {SMALL_RECTANGLE:,} if nearly all are empty. Delete what "
                "is outside the table, or save it as CSV."
            )


def cell_name(place: Place) -> str:
    """Such as C7."""
    letters, column = "", place[1] + 1
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{place[0] + 1}"


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def check_packing(unpacked: int, packed: int, origin: str) -> None:
    """Refuses a small file that would unpack to a vast one."""
    if unpacked > max(SMALL_PART, TIGHTEST_PACKING * packed):
        raise ScorerError(
            f"{origin} unpacks to over {TIGHTEST_PACKING} times its size, which is the limit. "
            "Check that it holds a table, and save that as CSV."
        )


def outline_workbook(archive: zipfile.ZipFile, origin: str) -> dict[str, Outline]:
    """The outline of each worksheet of an XLSX or ODS file, by name. Refuses one that is past a limit."""
    parts = archive.infolist()
    unpacked = sum(part.file_size for part in parts)
    WORKBOOK_LIMITS.check(origin, size=unpacked)
    check_packing(unpacked, sum(part.compress_size for part in parts), origin)
    names = {PurePosixPath(name.replace("\\", "/")).name.lower(): name for name in archive.namelist()}
    if "workbook.xml" in names:
        return outline_xlsx(archive, names, origin)
    return OdsOutliner(origin).read(archive) if "content.xml" in names else {}


def chunks(archive: zipfile.ZipFile, name: str, origin: str) -> Iterator[bytes]:
    """A part's XML, cut only between cells."""
    rest = b""
    with archive.open(name) as part:
        while block := part.read(CHUNK_BYTES):
            block = rest + block
            whole = END_OF_CELL.match(block)
            # What follows the last cell, such as a long list of links, has many tags and can be cut anywhere.
            end = whole.end() if whole else len(block) if block.count(b"<") > 1000 else 0
            rest = block[end:]
            if len(rest) > 2 * CHUNK_BYTES:
                raise cell_too_long(origin)
            yield block[:end]
    yield rest


def outline_xlsx(archive: zipfile.ZipFile, names: dict[str, str], origin: str) -> dict[str, Outline]:
    lengths: list[int] = []
    if "sharedstrings.xml" in names:
        for chunk in chunks(archive, names["sharedstrings.xml"], origin):
            lengths += map(len, re.split(rb"<(?:\w+:)?si\b", chunk)[1:])
    book = ElementTree.fromstring(archive.read(names["workbook.xml"]))
    links = ElementTree.fromstring(archive.read(names["workbook.xml.rels"]))
    targets = {link.get("Id"): PurePosixPath(link.get("Target", "")).name.lower() for link in links}
    stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    outlines = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if sheet.get("state", "visible") == "visible" and targets.get(link) in names:
            xml = chunks(archive, names[targets[link]], origin)
            outlines[sheet.get("name", "")] = outline_worksheet(xml, lengths, stale, origin)
    return outlines


def outline_worksheet(xml: Iterator[bytes], lengths: list[int], stale: bool, origin: str) -> Outline:
    """`lengths` are those of the shared texts. A `stale` workbook asks to be calculated when it is opened."""
    outline, zeros, calculated, text_size = Outline(), [], False, 0
    for chunk in xml:
        if cells := FILLED_CELL.findall(chunk):
            letters, rows = map(set, zip(*cells, strict=True))
            outline.rows = max(outline.rows, *map(int, rows))
            outline.columns = max(outline.columns, *map(column_number, letters))
            outline.filled += len(cells)
        # The reader copies a shared text into each cell that has it.
        shared = map(int, SHARED_TEXT.findall(chunk))
        text_size += sum(lengths[index] for index in shared if index < len(lengths))
        WORKBOOK_LIMITS.check(origin, size=text_size)
        formulas = FORMULA.findall(chunk) if re.search(rb"[<:]f[\s>/]", chunk) else ()
        for column, row, attributes, saved, value in formulas:
            place = int(row) - 1, column_number(column) - 1
            if not value.strip() and not (saved and re.search(rb"""t=["'](str|inlineStr)""", attributes)):
                outline.unsaved.append(place)
            elif stale and value == b"0":
                zeros.append(place)
            else:
                calculated = True
    # Programs that write formulas without calculating them often save a 0 for each.
    outline.unsaved += [] if calculated else zeros
    outline.check(origin)
    return outline


class OdsOutliner:
    """Follows an ODS file's cells, whose places are implied by their order and by counts of repeats."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.outlines: dict[str, Outline] = {}
        self.outline = Outline()
        self.row = self.row_count = self.first_column = self.column = 0
        # How many cells the current one stands for, its characters, and those of all cells.
        self.copies = self.length = self.text_size = 0

    def read(self, archive: zipfile.ZipFile) -> dict[str, Outline]:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self.start
        parser.CharacterDataHandler = lambda text: self.add_text(len(text))
        with archive.open("content.xml") as part:
            parser.ParseFile(part)
        for outline in self.outlines.values():
            outline.check(self.origin)
        return self.outlines

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.outline = self.outlines.setdefault(attributes.get("table:name", ""), Outline())
            self.row = self.row_count = 0
        elif tag == "table:table-row":
            self.row, self.column = self.row + self.row_count, 0
            self.row_count = int(attributes.get("table:number-rows-repeated", 1))
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            count = int(attributes.get("table:number-columns-repeated", 1))
            self.copies = self.length = 0
            if "office:value-type" in attributes or "table:formula" in attributes:
                self.add_cell(attributes, count)
            self.first_column, self.column = self.column, self.column + count
        elif tag == "text:p" and self.outline.unsaved[-1:] == [(self.row, self.first_column)]:
            # A formula that gave an empty text has a paragraph and no type.
            self.outline.unsaved.pop()
        elif tag == "text:s":
            self.add_text(int(attributes.get("text:c", 1)))

    def add_cell(self, attributes: dict[str, str], count: int) -> None:
        outline, place = self.outline, (self.row, self.column)
        outline.rows = self.row + self.row_count
        outline.columns = max(outline.columns, self.column + count)
        outline.filled += 1
        self.copies = count * self.row_count
        self.add_text(len(attributes.get("office:string-value", "")))
        if attributes.get("calcext:value-type") == "error":
            outline.errors.append(place)
        elif "office:value-type" not in attributes:
            outline.unsaved.append(place)
        rows, columns = (
            int(attributes.get(f"table:number-{each}-spanned", 1)) for each in ("rows", "columns")
        )
        if rows * columns > 1:
            outline.merged.append((place, (self.row + rows - 1, self.column + columns - 1)))

    def add_text(self, length: int) -> None:
        if self.copies:
            self.length += length
            self.text_size += length * self.copies
            if self.length > MAX_CELL_CHARACTERS:
                raise cell_too_long(self.origin)
            WORKBOOK_LIMITS.check(self.origin, size=self.text_size)
