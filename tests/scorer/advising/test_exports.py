"""`scorer list` and `scorer explain`, in the terminal and in files."""

import csv
import json
import subprocess
import sys

import openpyxl
import pytest

NAMES = [
    "=1+1",
    "<b>Zoë</b>",
    '@SUM(A1), "x"\nmore',
    "<r>bad&</r>",
    "{=1+1}",
    "https://example.org",
    "[red]Łukasz",
]


@pytest.fixture
def awkward(office):
    for number, name in enumerate(NAMES, 1):
        office.query("UPDATE scorer.students SET name = %s WHERE student_id::int = %s", [name, number])
    return office


def test_a_spreadsheet_keeps_text_as_text(awkward):
    awkward.cli().ok("list", "--output", "list.XLSX")
    header, *rows = openpyxl.load_workbook(awkward.folder / "list.XLSX").active.iter_rows()
    columns = {cell.value: cell.column - 1 for cell in header}
    names = [row[columns["name"]] for row in rows[: len(NAMES)]]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in names] == [
        (name, "s", None) for name in NAMES
    ]
    assert (rows[0][columns["student_id"]].value, rows[0][columns["risk"]].value) == ("0000001", 0.9975)
    assert rows[0][columns["as_of"]].is_date and len(rows) == 20


def test_csv_defuses_formulas_but_not_negative_numbers(awkward):
    awkward.query("UPDATE scorer.predictions SET risk = 1 WHERE last_run IS NOT NULL")
    awkward.cli().ok("list", "--output", "list.csv")
    with (awkward.folder / "list.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows[:3]] == ["'=1+1", NAMES[1], f"'{NAMES[2]}"]
    assert rows[0]["student_id"] == "0000001" and float(rows[0]["risk_change"]) < 0
    assert (awkward.folder / "list.csv").stat().st_mode & 0o077 == 0


def test_json_is_exact_and_an_advisers_holds_only_theirs(awkward):
    awkward.cli("odd").ok("list", "--output", "list.json")
    rows = json.loads((awkward.folder / "list.json").read_text("utf-8"))
    assert [row["student_id"] for row in rows] == [f"{number:07d}" for number in range(1, 21, 2)]
    assert [row["name"] for row in rows[:4]] == NAMES[::2]
    assert awkward.cli("odd")("explain", "0000002").exit_code == 1
    assert awkward.cli("bi")("list", "--output", "bi.csv").exit_code == 1
    assert not (awkward.folder / "bi.csv").exists()


@pytest.mark.parametrize("longest_table", [5, 200])
def test_the_terminal_keeps_text_as_text(awkward, monkeypatch, longest_table):
    monkeypatch.setattr("scorer.terminal.LONGEST_TABLE", longest_table)
    awkward.query("UPDATE scorer.students SET name = E'\\x1b[2JEve' WHERE student_id = '0000009'")
    shown = awkward.cli().ok("list") + awkward.cli().ok("explain", "0000009")
    assert "[red]Łukasz" in shown and "<b>Zoë</b>" in shown and "Eve" in shown and "\x1b" not in shown
    assert "0000020" in shown and "0000021" not in shown


def test_filters_and_limit(office):
    shown = office.cli().ok("list", "--programme", "Programme 0", "--band", "Contact first", "--limit", "2")
    assert "0000004" in shown and "0000003" not in shown and "The first 2 of 5" in shown
    typed = "--programme", "PROGRAMME 0", "--band", "contact first", "--limit", "2"
    assert office.cli().ok("list", *typed) == shown
    assert "Nobody on the list matches" in office.cli().ok("list", "--adviser", "100%s")


def test_explain(office):
    shown = office.cli().ok("explain", "0000011")
    for expected in ("Risk 95%", "Contact soon", "academic", "-0.25", "passed 2 of 6 units", "not causes"):
        assert expected in shown
    assert "Leading zeros" in office.cli()("explain", "11").stderr


def test_a_simulated_college_says_so_everywhere(office):
    assert "imulated" not in office.cli().ok("list")
    office.query("INSERT INTO scorer.demo (name, config) VALUES ('simulated', '{}')")
    for command in (["list"], ["explain", "0000001"], ["list", "--output", "list.json"]):
        assert "Simulated college" in office.cli().ok(*command)
    assert all(row["simulated"] for row in json.loads((office.folder / "list.json").read_text()))
    browser = office.browser("registrar")
    for path in ("/", "/print", "/student?id=0000001", "/summary", "/health"):
        assert "Simulated college" in browser.get(path).text
    assert "simulated" in browser.get("/list.csv").headers["Content-Disposition"]


def test_mistakes_are_explained(cli, office):
    assert "scorer run" in cli("list").stderr
    assert ".csv, .xlsx or .json" in cli("list", "--output", "list.xls").stderr
    assert "Cannot write missing/list.csv" in office.cli()("list", "--output", "missing/list.csv").stderr


def test_the_list_imports_nothing_heavy(office):
    command = [sys.executable, "-X", "importtime", "-m", "scorer", "list"]
    done = subprocess.run(command, env=office.cli().environment(), capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "psycopg" in imported and not imported & {"torch", "pandas", "flask", "sqlalchemy"}
