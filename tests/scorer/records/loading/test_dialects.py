"""A table written in a random dialect is stored as the clean one is."""

import csv
import gzip
import io
from datetime import date

import pyarrow as pa
import pyarrow.parquet as parquet
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

SEEDED = settings(
    max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
ANSWERS = [("yes", "no"), ("Y", "N"), ("TRUE", "FALSE"), ("t", "f"), ("1", "0"), ("Sim", "Não")]
DATE_FORMATS = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%b-%y",
    "%B %d, %Y",
    "%Y%m%d",
    "%Y-%m-%dT00:00:00Z",
]


@st.composite
def saved(draw, header, rows):
    """The bytes of a file. A cell is text, a number, a bool, a date or None."""
    form = draw(st.sampled_from(["text", "text", "gzip", "xlsx", "parquet"]))
    spell = draw(st.sampled_from([str, str.upper, str.title, lambda name: f" {name.replace('_', ' ')} "]))
    order = draw(st.permutations(range(len(header))))
    header, rows = (
        [spell(header[i]) for i in order],
        [[row[i] for i in order] for row in draw(st.permutations(rows))],
    )
    output = io.BytesIO()
    if form == "parquet":
        parquet.write_table(pa.table(list(map(list, zip(*rows, strict=True))), names=header), output)
        return output.getvalue()
    rows.insert(draw(st.integers(0, len(rows))), draw(st.sampled_from([[], [None] * len(header)])))
    table = [
        *draw(st.sampled_from([[], [["Export, autumn; final"], []], [[], ["Run by", "JS"]]])),
        header,
        *rows,
    ]
    if form == "xlsx":
        with xlsxwriter.Workbook(output, {"default_date_format": "dd/mm/yy", "in_memory": True}) as book:
            book.add_worksheet("Notes").write(0, 0, "Read me")
            sheet = book.add_worksheet()
            for line, row in enumerate(table):
                sheet.write_row(line, 1, row)
        return output.getvalue()

    yes, no = draw(st.sampled_from(ANSWERS))
    decimal, dates, pad = (draw(st.sampled_from(each)) for each in (".,", DATE_FORMATS, ["", " "]))

    def cell(value):
        if isinstance(value, bool):
            value = yes if value else no
        elif isinstance(value, float):
            value = f"{value:.2f}".replace(".", decimal)
        elif isinstance(value, date):
            value = value.strftime(dates)
        return f"{pad}{value or ''}{pad}"

    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t|")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    writer.writerows([map(cell, row) for row in table])
    data = text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    return gzip.compress(data) if form == "gzip" else data


numbers = st.none() | st.integers(0, 10**8).map(lambda cents: cents / 100)
students = st.lists(
    st.tuples(
        st.sampled_from(["007", "7", "0012345", "A-1", "1e5", "NA", "3111142225"]),
        st.sampled_from(["João Conceição", 'Li, "Bo"', "O'Neill; Zoë", "a|b", None]),
        st.sampled_from(["NA", "North East", "São Tomé", "01", None]),
        st.none() | st.booleans(),
        numbers,
        numbers,
    ),
    min_size=1,
    unique_by=lambda row: row[0],
)


@SEEDED
@given(students, st.data())
def test_students_are_read_back_equal(blank_loader, rows, data):
    header = ["student_id", "name", "region", "bursary", "income", "entry_score"]
    expected = []
    for student, name, region, bursary, income, score in sorted(rows):
        values = [region, {True: "yes", False: "no"}.get(bursary), income, score]
        attributes = {key: value for key, value in zip(header[2:], values, strict=True) if value is not None}
        expected.append({"student_id": student, "name": name, "outcome": None, "attributes": attributes})
    with blank_loader.connection.transaction(force_rollback=True):
        blank_loader.load("students", data.draw(saved(header, rows)))
        assert blank_loader.stored("students") == expected


@SEEDED
@given(st.lists(st.dates(date(2001, 1, 1), date(2030, 1, 1)), unique=True, max_size=4), st.data())
def test_terms_are_read_back_equal(blank_loader, starts, data):
    header = ["term_code", "starts_on", "results_on", "required"]
    # The last day of the year shows the order of day and month.
    rows = [
        [f"0{number}.10", day, date(2030, 12, 31), number % 2 == 0]
        for number, day in enumerate([date(2000, 1, 2), *starts])
    ]
    expected = [
        dict(zip(header, [code, str(start), str(end), needed], strict=True))
        for code, start, end, needed in rows
    ]
    with blank_loader.connection.transaction(force_rollback=True):
        blank_loader.load("terms", data.draw(saved(header, rows)))
        assert blank_loader.stored("terms") == expected
