import gzip
import io
import zipfile

import pytest
import xlsxwriter

from scorer.errors import ScorerError
from scorer.records.loading import files, load_file, tables

HEADER = "student_id,name,region,bursary,income,entry_score\n"


def workbook(*sheets, first_row=0):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for line, row in enumerate(rows, first_row):
                sheet.write_row(line, 0, row)
    return output.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER, "a header and no rows"),
        ("a,b\n1,2\n", "no header with the columns"),
        (HEADER + "1,Ann,North\n", "line 2: has 3 of the header's 6 cells"),
        (HEADER + "1,Ann,North,no,1,5,7\n", "line 2: has 7 cells"),
        (HEADER + '1,Ann,North,no,1,"7\n2,Bo,North,no,1,7\n', "line 2: a quotation mark is not closed"),
        (HEADER + "1,Ann,North,no,1,7\nTotal,,,,1,7\n", "line 3: is a row of totals"),
        (HEADER + "1,Ann\0,North,no,1,7\n", "NUL"),
        (HEADER + '"88,926",Ann,North,no,1,7\n', "thousands marks"),
        (HEADER + "1.23457E+11,Ann,North,no,1,7\n", "rounded by a spreadsheet"),
        (HEADER.replace("name", "income") + "1,2,North,no,1,7\n", 'columns 2 and 5 are both headed "income"'),
        (HEADER.replace("region", "regoin"), 'no column "region". Is it "regoin"?'),
        ("student_id" + ",x" * 3000 + "\n", "the limit is 2,000"),
        (gzip.compress(HEADER.encode())[:-6], "unfinished gzip"),
        (b"PAR1 and no more", "Parquet"),
        (b"PK\x03\x04 and no more", "spreadsheet"),
        (bytes(range(256)) * 20, "is not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_a_bad_file_is_refused_with_its_cause(loader, content, cause):
    assert cause in loader.refusal("students", content)


def test_a_missing_file_and_a_folder_are_named(blank_loader, tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(ScorerError, match=f"Cannot read {path}"):
            load_file(blank_loader.connection, blank_loader.config, "students", path)


def test_lines_are_counted_as_an_editor_counts_them(blank_loader):
    content = f'Students\n\n{HEADER}1,"Ann\nLee",North,no,1,7\n\n2,Bo,North,no,lots,7\n'
    assert "line 7, column \"income\": 'lots' is not a number" in blank_loader.refusal("students", content)


def test_rows_are_counted_as_a_spreadsheet_counts_them(blank_loader):
    rows = [HEADER.strip().split(","), [], [1, "Ann", "North", "no", "lots", 7]]
    assert 'row 6, column "income"' in blank_loader.refusal("students", workbook(rows, first_row=3))


def test_spaces_around_quoted_cells_and_a_repeated_header_are_passed_over(blank_loader):
    blank_loader.load(
        "students", f'{HEADER}="01" , "Lee, Ann" ,North,no,1,"7" \n{HEADER}2.0,Bo,North,no,1,7\n'
    )
    stored = blank_loader.stored("students")
    assert [(row["student_id"], row["name"]) for row in stored] == [("01", "Lee, Ann"), ("2", "Bo")]


def test_two_worksheets_that_both_fit_are_not_chosen_between(blank_loader):
    rows = [HEADER.strip().split(","), [1, "Ann", "North", "no", 1, 7]]
    assert '"Sheet1" and "Sheet2" both' in blank_loader.refusal("students", workbook(rows, rows))


def test_a_stray_cell_far_from_the_table_is_refused_before_it_fills_the_memory(blank_loader):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "student_id")
        sheet.write("XFD1048576", "stray")
    assert "XFD1048576" in blank_loader.refusal("students", output.getvalue())


def test_a_zip_archive_is_not_taken_for_a_spreadsheet(blank_loader):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("students.csv", HEADER)
    assert "unpack it" in blank_loader.refusal("students", output.getvalue())


def test_another_code_page_is_refused_until_the_config_names_it(blank_loader):
    content = (HEADER + "1,Иван Петров,Москва,no,1,7\n").encode("cp1251")
    assert "records.encoding" in blank_loader.refusal("students", content)
    blank_loader.configure(records={"encoding": "cp1251"})
    assert blank_loader.load("students", content).guessed_encoding is None
    assert blank_loader.stored("students")[0]["name"] == "Иван Петров"


def test_a_guessed_code_page_is_reported(blank_loader):
    assert blank_loader.load("students").guessed_encoding is None
    assert (
        blank_loader.load("students", blank_loader.sample("students").encode("cp1252")).guessed_encoding
        == "cp1252"
    )


def test_size_is_limited_packed_or_not(blank_loader, monkeypatch):
    with (blank_loader.folder / "huge.csv").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(ScorerError, match="more than 2 GB"):
        load_file(blank_loader.connection, blank_loader.config, "students", file.name)
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    assert "limit" in blank_loader.refusal("students", gzip.compress(b"x" * 20_000))
    monkeypatch.setattr(tables, "MAX_ROWS", 3)
    assert "more than 3 rows" in blank_loader.refusal("students", None)


def test_a_file_of_many_blocks_is_read_whole(blank_loader, monkeypatch):
    monkeypatch.setattr(tables, "PIECE_ROWS", 2)
    monkeypatch.setattr(tables, "PIECES_IN_BLOCK", 2)
    blank_loader.load("students", HEADER + "".join(f"{n:02},,r{n % 3},no,{n},\n" for n in range(70)))
    assert blank_loader.values("students", "income") == list(range(70))
    assert blank_loader.values("students", "region") == [f"r{n % 3}" for n in range(70)]
