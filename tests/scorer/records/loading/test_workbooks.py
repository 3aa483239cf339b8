"""XLSX, XLS and ODS: merged cells, headers of several rows, errors and formulas."""

import io

import openpyxl
import pytest

from scorer.errors import ScorerError
from tests.reading import edited, ods, read, xls, xlsx

HEADER = ["student_id", "name", "region", "bursary", "income", "entry_score"]
FORMATS = pytest.mark.parametrize("save", [xlsx, xls, ods])
CORNERS = pytest.mark.parametrize("corner", [(0, 0), (2, 1)])


def as_csv(rows, **_):
    return "\n".join(",".join(str(cell or "") for cell in row) for row in rows)


@FORMATS
def test_each_format_is_loaded(blank_loader, save):
    blank_loader.configure(records={"decimal": ","})
    blank_loader.load("students", save([HEADER, ["007", "Zoë", "North", "no", 1.234, 7]]))
    (stored,) = blank_loader.stored("students")
    assert (stored["student_id"], stored["name"]) == ("007", "Zoë")
    assert stored["attributes"] == {"region": "North", "bursary": "no", "income": 1.234, "entry_score": 7}


@FORMATS
@CORNERS
def test_a_merged_cell_holds_for_its_whole_range(tmp_path, save, corner):
    rows = [
        ["Autumn's students"],
        ["Programme", "id", "first", "second"],
        ["Law", "A", 1, 2],
        [None, "B", 3, None],
        ["Art", "C", 5, 6],
        [None, "D", 7, None],
    ]
    content = save(rows, merged=[(0, 0, 0, 3), (2, 0, 3, 0), (3, 2, 3, 3)], corner=corner)
    assert read(tmp_path, content, "id") == {
        "id": ["A", "B", "C", "D"],
        "Programme": ["Law", "Law", "Art", None],
        "first": ["1", "3", "5", "7"],
        "second": ["2", "3", "6", None],
    }


def test_a_heading_that_is_merged_across_the_table_is_no_student(tmp_path):
    content = xlsx([["id", "name"], ["Faculty of Law"], ["A", "Ann"]], merged=[(1, 0, 1, 1)])
    with pytest.raises(ScorerError, match="row 2: is a heading or a note"):
        read(tmp_path, content, "id")


GROUPS = ["Semester 1", None, "Semester 2", None]
PARTS = ["GPA", "Credits", "GPA", "Credits"]


@pytest.mark.parametrize("save", [xlsx, xls, ods, as_csv])
@pytest.mark.parametrize("required", [(), ("id",), ("id", "Semester 1 GPA", "semester_2_credits")])
@pytest.mark.parametrize(
    ("header", "merged"),
    [
        ([["id", *GROUPS, "Status"], [None, *PARTS, None]], [(1, 0, 2, 0), (1, 5, 2, 5)]),
        ([[None, *GROUPS, None], ["id", *PARTS, "Status"]], []),
    ],
)
def test_a_header_may_take_two_rows(tmp_path, save, required, header, merged):
    rows = [["Marks"], *header, ["A", 2.5, 12, 3.5, 17, "Left"]]
    found = read(tmp_path, save(rows, merged=[*merged, (1, 1, 1, 2), (1, 3, 1, 4)]), *required)
    assert {name.lower().replace("_", " "): value for name, (value,) in found.items()} == {
        "id": "A",
        "semester 1 gpa": "2.5",
        "semester 1 credits": "12",
        "semester 2 gpa": "3.5",
        "semester 2 credits": "17",
        "status": "Left",
    }


def test_a_header_may_take_three_rows(tmp_path):
    rows = [["id", "2023", *[None] * 3, "2024", *[None] * 3], [None, *GROUPS * 2], [None, *PARTS * 2]]
    found = read(tmp_path, xlsx([*rows, ["A", *range(1, 9)]]), "id")
    assert (len(found), found["2023 Semester 2 GPA"], found["2024 Semester 1 Credits"]) == (9, ["3"], ["6"])


def test_a_group_above_names_that_differ_is_no_part_of_them(tmp_path):
    rows = [["Person", None, "Marks", None], ["id", "sex", "first", "second"], ["A", "F", 1, 2]]
    assert list(read(tmp_path, xlsx(rows), "id")) == rows[1]


@CORNERS
@pytest.mark.parametrize("save", [xls, ods])
def test_an_error_cell_is_refused_by_name(tmp_path, save, corner):
    content = save([["id", "Status"], ["A", "Left"], ["B", "#REF!"]], corner=corner)
    with pytest.raises(ScorerError, match=f"cell {'C5' if corner[0] else 'B3'} is a spreadsheet's error"):
        read(tmp_path, content, "id")
    assert read(tmp_path, content, "id", others=False) == {"id": ["A", "B"]}


def by_openpyxl(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(output := io.BytesIO())
    return output.getvalue()


@pytest.mark.parametrize("error", ["#REF!", "#N/A", "#DIV/0!"])
def test_error_cells_erase_no_stored_value(loader, error):
    rows = [HEADER, *([student, "Ann", error, "no", 1, 7] for student in ("12345", "0012345"))]
    message = loader.refusal("students", by_openpyxl(rows))
    assert 'row 2, column "region": cell C2 is a spreadsheet\'s error' in message
    assert "cell C3" in message


@pytest.mark.parametrize("save", [by_openpyxl, xlsx, ods])
def test_a_formula_with_no_saved_value_is_refused_by_name(tmp_path, save):
    content = save([["id", "mark"], ["A", 5], ["B", "=B2+1"]])
    with pytest.raises(ScorerError, match="cell B3 is a formula with no saved value"):
        read(tmp_path, content, "id")
    assert read(tmp_path, content, "id", others=False) == {"id": ["A", "B"]}


@pytest.mark.parametrize(
    ("saved", "value"), [(b"><f>B2</f><v>0</v>", "0"), (b' t="str"><f t="shared" si="0"/><v></v>', None)]
)
def test_a_formulas_saved_value_is_read(tmp_path, saved, value):
    content = edited(
        xlsx([["id", "mark"], ["A", "=B1"]]), "workbook.xml", lambda xml: xml.replace(b"fullCalc", b"x")
    )
    content = edited(content, "sheet1.xml", lambda xml: xml.replace(b"><f>B1</f><v>0</v>", saved))
    assert read(tmp_path, content)["mark"] == [value]


def test_rows_are_counted_as_a_spreadsheet_counts_them(blank_loader):
    rows = [HEADER, [], [1, "Ann", "North", "no", "lots", 7]]
    assert 'row 6, column "income"' in blank_loader.refusal("students", xlsx(rows, corner=(3, 0)))


def test_two_worksheets_that_both_fit_are_not_chosen_between(tmp_path):
    rows = [["id", "mark"], ["A", 1]]
    with pytest.raises(ScorerError, match='"Sheet1" and "Sheet3" both'):
        read(tmp_path, xlsx(rows, [["Notes"]], rows), "id")
