"""SPSS, Stata and SAS files."""

from datetime import date

import pandas as pd
import pyreadstat
import pytest

from scorer.records.loading.files import read_file
from scorer.records.loading.headers import Wanted
from tests.reading import columns_of

TABLE = pd.DataFrame(
    {
        "id": [3111142225.0, 2, 3, 4],
        "name": ["Łukasz", "Zoë", "", "Bo"],
        "status": [1, 2, 1, 9],
        "mood": [0, 1, 9, 10],
        "age": [18, 25.5, 99, 40],
        "born": [date(2001, 2, 3)] * 4,
    }
)
LABELS = {
    "status": {1: "Stayed", 2: "Left"},
    "mood": {0: "Worst", 10: "Best"},
    "age": {99: "Refused"},
}
OPTIONS = {"variable_value_labels": LABELS, "column_labels": {"mood": "How do you feel?"}}


def spss(path, **options):
    pyreadstat.write_sav(TABLE, path, missing_ranges={"status": [{"lo": 8, "hi": 9}]}, **OPTIONS, **options)


def stata(path):
    table = TABLE.assign(status=pd.Series([1, 2, 1, "a"], dtype=object))
    pyreadstat.write_dta(table, path, missing_user_values={"status": ["a"]}, **OPTIONS)


@pytest.mark.parametrize("save", [spss, lambda path: spss(path, compress=True), stata])
def test_labels_replace_codes_and_missing_codes_are_empty(tmp_path, save):
    save(tmp_path / "file")
    sheet = read_file(tmp_path / "file", Wanted(("ID",), others=True))
    assert columns_of(sheet) == {
        "ID": ["3111142225", "2", "3", "4"],
        "name": ["Łukasz", "Zoë", None, "Bo"],
        "status": ["Stayed", "Left", "Stayed", None],
        "mood": ["0", "1", "9", "10"],
        "age": ["18", "25.5", "Refused", "40"],
        "born": ["2001-02-03"] * 4,
    }
    assert sheet.descriptions == {"mood": "How do you feel?"}


def test_a_column_that_the_config_calls_a_number_keeps_its_codes(blank_loader, tmp_path):
    table = pd.DataFrame(
        {"student_id": ["01"], "region": [1], "bursary": ["no"], "income": [2], "entry_score": 1.234}
    )
    labels = {"region": {1: "North"}, "income": {2: "Middle"}}
    pyreadstat.write_sav(table, tmp_path / "file", variable_value_labels=labels)
    blank_loader.load("students", (tmp_path / "file").read_bytes())
    (stored,) = blank_loader.stored("students")
    assert stored["attributes"] == {"region": "North", "bursary": "no", "income": 2, "entry_score": 1.234}


@pytest.mark.parametrize(
    "save",
    [
        lambda table, path: table.to_stata(path, version=114, write_index=False),
        lambda table, path: table.to_stata(path, version=117, write_index=False),
        lambda table, path: pyreadstat.write_xport(table, path, file_format_version=5),
        lambda table, path: pyreadstat.write_xport(table, path, file_format_version=8),
    ],
)
def test_older_stata_files_and_sas_transport_files(tmp_path, save):
    save(pd.DataFrame({"id": ["007", "8"], "mark": [None, 2.5]}), tmp_path / "file")
    found = columns_of(read_file(tmp_path / "file", Wanted(("id", "mark"))))
    assert found == {"id": ["007", "8"], "mark": [None, "2.5"]}
