"""Builds files of each format, and reads them with no database."""

import io
import zipfile

import xlsxwriter

from scorer.records.loading.files import read_file
from scorer.records.loading.headers import Wanted

ODS_PREFIXES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)
CALC_PREFIX = 'xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"'


def columns_of(sheet):
    sheet.raise_faults()
    return {name: cells.to_pylist() for name, cells in sheet.columns.items()}


def read(folder, content, *required, **options):
    """The columns of a file with this text or these bytes. By default, all of them."""
    path = folder / "file"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return columns_of(read_file(path, Wanted(required, **{"others": True} | options)))


def xlsx(*sheets, merged=(), corner=(0, 0)):
    """`merged` has ranges as (top, left, bottom, right), counted from the corner."""
    down, across = corner
    with xlsxwriter.Workbook(output := io.BytesIO(), {"in_memory": True}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for top, left, bottom, right in merged:
                sheet.merge_range(top + down, left + across, bottom + down, right + across, "")
            for line, row in enumerate(rows, down):
                sheet.write_row(line, across, row)
    return output.getvalue()


def xls(rows, merged=(), corner=(0, 0)):
    import xlwt

    down, across = corner
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1", cell_overwrite_ok=True)
    for top, left, bottom, right in merged:
        sheet.merge(top + down, bottom + down, left + across, right + across)
    for line, row in enumerate(rows, down):
        for place, cell in enumerate(row, across):
            if cell == "#REF!":
                sheet.row(line).set_cell_error(place, cell)
            elif cell is not None:
                sheet.write(line, place, cell)
    book.save(output := io.BytesIO())
    return output.getvalue()


def ods(rows, merged=(), corner=(0, 0)):
    """As LibreOffice writes it, with its empty cells to the end of each row."""
    spans = {
        (top, left): f' table:number-rows-spanned="{bottom - top + 1}"'
        f' table:number-columns-spanned="{right - left + 1}"'
        for top, left, bottom, right in merged
    }

    def cell(value, place):
        if value is None:
            return "<table:covered-table-cell/>"
        if str(value).startswith("="):
            return f'<table:table-cell table:formula="of:{value}"/>'
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        if value == "#REF!":
            kind += ' office:string-value="" calcext:value-type="error"'
        text = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={kind}{spans.get(place, '')}>{text}</table:table-cell>"

    down, across = corner
    body = "<table:table-row><table:table-cell/></table:table-row>" * down
    for line, row in enumerate(rows):
        cells = "<table:table-cell/>" * across + "".join(
            cell(each, (line, at)) for at, each in enumerate(row)
        )
        cells += '<table:table-cell table:number-columns-repeated="1000"/>'
        body += f"<table:table-row>{cells}</table:table-row>"
    return ods_of(body)


def ods_of(rows_xml):
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {ODS_PREFIXES} {CALC_PREFIX}><office:body><office:spreadsheet>"
            f'<table:table table:name="Sheet1">{rows_xml}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return output.getvalue()


def edited(workbook, part, change):
    """The workbook with one part's bytes changed."""
    output = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook)) as old,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith(part) else old.read(name))
    return output.getvalue()
