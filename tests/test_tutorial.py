"""Runs the commands and configs of the tutorial and the warehouse page, as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

DOCS = Path(__file__).parents[1] / "docs"
FIRST_TERM = "2024-08-26"
WAREHOUSES = {
    "Banner style": f"""
        CREATE TABLE stvterm AS SELECT '202510' stvterm_code, timestamp '{FIRST_TERM}' stvterm_start_date,
            timestamp '2024-12-13' stvterm_end_date;
        CREATE TABLE spriden AS SELECT 1 spriden_pidm, '007' spriden_id, NULL spriden_change_ind;
        CREATE TABLE spbpers AS SELECT 1 spbpers_pidm, 'F' spbpers_sex;
        CREATE TABLE sgbstdn AS SELECT 1 sgbstdn_pidm;
        CREATE TABLE sfrstcr AS SELECT 1 sfrstcr_pidm, '202510' sfrstcr_term_code, '10001' sfrstcr_crn,
            3.000 sfrstcr_credit_hr, 'B' sfrstcr_grde_code, 'UG' sfrstcr_levl_code, 'RE' sfrstcr_rsts_code;
        CREATE TABLE shrdgmr AS SELECT 1 shrdgmr_pidm, '202510' shrdgmr_term_code_grad,
            date '2025-01-10' shrdgmr_grad_date, 'AW' shrdgmr_degs_code, 'UG' shrdgmr_levl_code
    """,
    "PeopleSoft style": f"""
        CREATE TABLE ps_term_tbl AS SELECT 'MAIN' institution, 'UGRD' acad_career, '2248' strm,
            date '{FIRST_TERM}' term_begin_dt, date '2024-12-13' term_end_dt, 'R' term_category;
        CREATE TABLE ps_personal_data AS SELECT '007' emplid, 'F' sex;
        CREATE TABLE ps_stdnt_car_term AS SELECT '007' emplid, 'MAIN' institution, 'UGRD' acad_career,
            '2248' strm, 'ART' acad_prog_primary, 3.000 unt_taken_prgrss, 3.000 unt_passd_prgrss,
            3.000 cur_gpa, 'NWD' withdraw_code;
        CREATE TABLE ps_acad_degr AS SELECT '007' emplid, 'MAIN' institution, 'UGRD' acad_career,
            '2248' completion_term, date '2025-01-10' degr_confer_dt, 'A' acad_degr_status
    """,
}


def blocks(page, heading):
    """The language and text of each code block under a heading."""
    section = (DOCS / page).read_text(encoding="utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL)


def headers(heading):
    return [
        text.splitlines()[0].split(",")
        for language, text in blocks("tutorial.md", heading)
        if language == "csv"
    ]


def follow(cli, heading):
    """Gives what the last command printed."""
    for language, text in blocks("tutorial.md", heading):
        if language == "toml":
            with (cli.folder / "scorer.toml").open("a") as config:
                config.write(text)
        for command in text.replace("\\\n", "").splitlines() if language == "sh" else ():
            output = cli.ok(*shlex.split(command)[1:])
    return output


def test_one_spreadsheet(cli, connection):
    rng, count, current = np.random.default_rng(0), 400, 100
    passed = rng.integers(0, 7, count)
    columns = [
        [f"{number:07}" for number in range(count)],
        [f"Student {number}" for number in range(count)],
        rng.choice(["F", "M"], count),
        rng.choice(["Nursing", "Business"], count),
        rng.integers(40, 100, count),
        passed,
        np.full(count, 6) + rng.integers(0, 2, count),
        np.where(passed + rng.normal(0, 1.5, count) < 2, "Left", "Stayed"),
    ]
    table = pd.DataFrame(dict(zip(*headers("One spreadsheet"), columns, strict=True))).astype(object)
    table.iloc[:current, -1] = None
    table.to_excel(cli.folder / "cohort.xlsx", index=False)

    assert "Student " in follow(cli, "One spreadsheet")
    listed = [int(each) for (each,) in connection.execute("SELECT student_id FROM student_risk.at_risk_list")]
    assert len(listed) == current // 10
    assert passed[listed].max() <= 1


def test_term_by_term(cli, connection, college):
    files = {"calendar": "terms", "students": "students", "enrolments": "enrolments", "outcomes": "outcomes"}
    for (file, kind), header in zip(files.items(), headers("Term by term"), strict=True):
        table = college.tables[kind].to_pandas()
        table = table.assign(id=table.get("student_id"), term=table.get("term_code"))
        table[header].to_csv(cli.folder / f"{file}.csv", index=False)

    follow(cli, "Term by term")
    assert connection.execute("SELECT count(*) FROM student_risk.current_scores").fetchone() == (300,)
    assert (cli.folder / "list.xlsx").exists()


@pytest.mark.parametrize("heading", WAREHOUSES)
def test_the_warehouse_sketches_load_tables_of_the_shape_they_assume(cli, connection, heading):
    connection.execute(f"CREATE SCHEMA sis; SET search_path = sis; {WAREHOUSES[heading]}")
    ((_, config),) = blocks("warehouse.md", heading)
    (cli.folder / "scorer.toml").write_text(config)
    assert "outcomes: 1 added" in cli.ok("load", "sources")
    stored = connection.execute("SELECT student_id, attributes -> 'gpa' FROM scorer.enrolments")
    assert stored.fetchall() == [("007", 3)]


def test_the_notebook_example_runs(cli, monkeypatch):
    marks = np.random.default_rng(0).normal(50, 10, 200).round()
    status = np.where(marks + np.arange(200) % 25 < 58, "Left", "Stayed")
    cohort = pd.DataFrame({"Student no": range(200), "Entry score": marks, "Status": status})
    monkeypatch.chdir(cli.folder)
    monkeypatch.setenv("SCORER_DATABASE_URL", cli.url)
    names = {"cohort": cohort.assign(Status=cohort["Status"][50:])}
    exec(blocks("python.md", "In a notebook")[0][1], names)
    assert len(names["listed"]) == 5


def test_every_link_in_the_docs_leads_somewhere():
    for page in (*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, (page.name, file, anchor)
