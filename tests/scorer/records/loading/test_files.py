import csv
import gzip
import io
import os
import threading
import zipfile
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scorer.config import load_config
from scorer.errors import ScorerError
from scorer.records.loading import delimited, load_file, tables
from scorer.records.loading.files import read_batches, read_file
from scorer.records.loading.headers import Wanted
from scorer.records.loading.sources import refresh_sources
from tests.reading import columns_of, read

HEADER = "student_id,name,region,bursary,income,entry_score\n"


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
        (HEADER + "1,Ann,#REF!,no,1,7\n", "'#REF!' is a spreadsheet's error"),
        ("<html><table><tr><td>student_id", "a web page"),
        (b"$FL2 and no more", "SPSS"),
        (b"<stata_dta> and no more", "Stata"),
        (bytes(12) + b"\xc2\xea\x81\x60 and no more", "SAS"),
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


def test_spaces_around_quoted_cells_and_a_repeated_header_are_passed_over(blank_loader):
    blank_loader.load(
        "students", f'{HEADER}="01" , "Lee, Ann" ,North,no,1,"7" \n{HEADER}2.0,Bo,North,no,1,7\n'
    )
    stored = blank_loader.stored("students")
    assert [(row["student_id"], row["name"]) for row in stored] == [("01", "Lee, Ann"), ("2", "Bo")]


def test_a_zip_archive_is_not_taken_for_a_spreadsheet(blank_loader):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("students.csv", HEADER)
    assert "unpack it" in blank_loader.refusal("students", output.getvalue())


def test_a_guessed_code_page_is_reported(blank_loader):
    assert blank_loader.load("students").guessed_encoding is None
    assert (
        blank_loader.load("students", blank_loader.sample("students").encode("cp1252")).guessed_encoding
        == "cp1252"
    )


NAMES = {
    "cp1250": ["Łukasz Wójcik", "Małgorzata Dąbrowska", "Paweł Woźniak"],
    "cp1251": ["Иван Петров"],
    "cp1252": ["João Conceição", "José Muñoz", "Jürgen Weiß"],
    "cp1257": ["Rūta Petraitė", "Jānis Bērziņš"],
    "utf-8": ["Zoë"],
    "utf-16-le": ["Łukasz Wójcik"],
}


@pytest.mark.parametrize("encoding", NAMES)
def test_the_encoding_is_told_from_a_few_names_at_the_end_of_a_long_file(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 1000)
    names = ["Ann Lee"] * 500 + NAMES[encoding]
    text = "id,name\n" + "\n".join(f"S{number},{name}" for number, name in enumerate(names))
    assert read(tmp_path, text.encode(encoding))["name"] == names


def test_a_source_reads_polish_names_and_the_config_overrules_the_detector(blank_loader):
    path = blank_loader.folder / "students.csv"
    path.write_bytes((HEADER + "1,Małgorzata Dąbrowska,Łódź,no,1,7\n").encode("cp1250"))
    blank_loader.configure(sources={"students": {"path": str(path)}})
    refresh_sources(blank_loader.connection, blank_loader.config)
    assert blank_loader.stored("students")[0]["name"] == "Małgorzata Dąbrowska"
    blank_loader.configure(records={"encoding": "cp1252"})
    assert blank_loader.load("students", path.read_bytes()).guessed_encoding is None
    assert blank_loader.stored("students")[0]["name"] == "Ma³gorzata D¹browska"


def test_a_config_may_be_in_a_code_page(tmp_path):
    text = '[target]\nkind = "persistence"\n[columns."Średnia ocen"]\nkind = "number"\nbranch = "academic"\n'
    (tmp_path / "scorer.toml").write_bytes((text + 'label = "Średnia ważona z zajęć"').encode("cp1250"))
    assert load_config(tmp_path / "scorer.toml").columns["Średnia ocen"].label == "Średnia ważona z zajęć"


@pytest.mark.parametrize("row", ["Sum,3,North,", "Sum,3,,9", "SUM,3,,", "Soma,S3,,9", "Total,3,,9"])
@pytest.mark.parametrize("key", ["id", "name"])
def test_a_student_called_sum_is_no_row_of_totals(tmp_path, row, key):
    if key == "name" and row.startswith(("SUM", "Total")):
        with pytest.raises(ScorerError, match="totals"):
            read(tmp_path, f"name,id,region,mark\nAnn,11,North,5\nBo,12,South,6\n{row}\n", key)
    else:
        found = read(tmp_path, f"name,id,region,mark\nAnn,11,North,5\nBo,12,South,6\n{row}\n", key)
        assert found["name"] == ["Ann", "Bo", row.split(",")[0]]


@pytest.mark.parametrize("row", ["Sum,,,11", "Sum,23,,11", "Sum,,,", "Summe:,,,5", "Grand total,,,99"])
@pytest.mark.parametrize("key", ["id", "name"])
def test_a_row_of_totals_is_refused(tmp_path, row, key):
    with pytest.raises(ScorerError, match="line 4: is a row of totals"):
        read(tmp_path, f"name,id,region,mark\nAnn,11,North,5\nBo,12,South,6\n{row}\n", key)


cells = st.text(alphabet='ab,"\n é', max_size=4)


@settings(
    max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.tuples(cells, cells), max_size=12), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_rows_and_their_lines_are_the_same_wherever_a_block_ends(tmp_path, monkeypatch, rows, quoting):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 20)
    monkeypatch.setattr(tables, "PIECE_ROWS", 1)
    monkeypatch.setattr(tables, "PIECES_IN_BLOCK", 2)
    text, lines = io.StringIO(), []
    writer = csv.writer(text, quoting=quoting)
    writer.writerow(["id", "x", "y"])
    for number, row in enumerate(rows):
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow([number, *row])
    (tmp_path / "file").write_bytes(text.getvalue().encode())
    sheet = read_file(tmp_path / "file", Wanted(("id", "x", "y")))
    found = columns_of(sheet)
    assert list(sheet.lines) == lines
    assert [found["x"], found["y"]] == [[row[place].strip() or None for row in rows] for place in (0, 1)]


@pytest.mark.parametrize("form", ["to_csv", "to_parquet"])
def test_a_log_comes_in_batches(tmp_path, monkeypatch, form):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 100)
    monkeypatch.setattr(tables, "BATCH_ROWS", 100)
    monkeypatch.setattr("scorer.records.loading.files.BATCH_ROWS", 100)
    getattr(pd.DataFrame({"id": range(450), "kind": "page"}), form)(tmp_path / "log", index=False)
    sheets = list(read_batches(tmp_path / "log", Wanted(("id", "kind"), large=True)))
    assert len(sheets) == 5
    assert [int(each) for sheet in sheets for each in columns_of(sheet)["id"]] == list(range(450))
    assert sheets[-1].lines[-1] == 450 + (form == "to_csv")


def test_a_pipe_and_a_gzipped_parquet_file_are_read(tmp_path):
    packed = gzip.compress(pd.DataFrame({"id": ["07"]}).to_parquet())
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[packed], daemon=True).start()
    assert columns_of(read_file(tmp_path / "pipe", Wanted(("id",)))) == {"id": ["07"]}


def test_a_number_that_is_stored_as_one_is_not_read_by_the_configs_decimal_mark(blank_loader):
    blank_loader.configure(records={"decimal": ","})
    table = {"student_id": [Decimal("7.000")], "region": [52.0], "bursary": [None], "income": [1.234]}
    parquet.write_table(pa.table(table | {"entry_score": [Decimal("3.125")]}), output := io.BytesIO())
    blank_loader.load("students", output.getvalue())
    (stored,) = blank_loader.stored("students")
    assert stored["student_id"] == "7"
    assert stored["attributes"] == {"region": "52", "income": 1.234, "entry_score": 3.125}
