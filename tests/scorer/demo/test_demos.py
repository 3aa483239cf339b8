import re
import shlex
import shutil

import pandas as pd
import pytest
from psycopg.conninfo import conninfo_to_dict

from scorer.config.presets import preset_config
from scorer.demo.database import prepare_database
from scorer.demo.files import STEMS, find_files
from scorer.store.connection import connect
from tests.commands import Cli


def listed_ids(url):
    with connect(url) as connection:
        return [row[0] for row in connection.execute("SELECT student_id FROM student_risk.at_risk_list")]


def test_the_plain_demo_runs_in_a_private_database_and_its_advice_works(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("scorer.demo.scenes.PAST_WEEKS", 1)
    printed = Cli(None, tmp_path).ok("demo", "--students", 100)
    assert "Simulated college" in printed
    assert "turned out" not in printed
    [url] = shlex.split(re.search(r"export SCORER_DATABASE_URL=(.*)", printed)[1])
    assert conninfo_to_dict(url)["dbname"] == "demo_simulated"
    assert "password" not in conninfo_to_dict(url)
    with connect(url) as connection:
        assert connection.execute(re.search(r'psql .* -c "(.*)"', printed)[1]).rowcount == 10
    student = re.search(r"scorer explain (\S+)", printed)[1]
    assert "Simulated college" in Cli(url, tmp_path).ok("explain", student)
    assert "champion" in Cli(url, tmp_path).ok("models")


def test_a_steady_college_raises_no_alert(published_college):
    assert published_college.query("SELECT message FROM scorer.alerts") == []


def test_a_demo_replaces_an_earlier_one(published_college, monkeypatch):
    monkeypatch.setenv("SCORER_DATABASE_URL", published_college.url)
    prepare_database(preset_config("midfield").model_copy(update={"demo": "midfield"}))
    assert published_college.query("SELECT name FROM scorer.demo") == [("midfield",)]
    assert published_college.query("SELECT FROM scorer.students UNION ALL SELECT FROM scorer.runs") == []


def test_a_demo_leaves_an_institutions_records_alone(loaded_institution):
    result = loaded_institution.cli("demo")
    assert result.exit_code == 1
    assert "is not empty" in result.stderr
    students = len(loaded_institution.college.tables["students"])
    assert loaded_institution.query("SELECT count(*) FROM scorer.students") == [(students,)]
    assert loaded_institution.query("SELECT FROM scorer.demo") == []


def test_a_demo_adds_nothing_to_a_database_with_other_tables(empty_url, tmp_path):
    with connect(empty_url) as connection:
        connection.execute("CREATE TABLE transcripts (student text)")
        assert "public.transcripts" in Cli(empty_url, tmp_path)("demo").stderr
        assert connection.execute("SELECT to_regnamespace('scorer')").fetchone() == (None,)


def test_portalegre_hides_a_fifth_and_tells_how_the_list_did(data_dir, empty_url, tmp_path):
    lines = (data_dir / "portalegre" / "data.csv").read_bytes().splitlines(keepends=True)
    (tmp_path / "data.csv").write_bytes(b"".join(lines[:751]))
    printed = Cli(empty_url, tmp_path).ok("demo", "portalegre", ".")
    with connect(empty_url) as connection:
        hidden = [
            row[0]
            for row in connection.execute("SELECT student_id FROM scorer.students WHERE outcome IS NULL")
        ]
    assert len(hidden) == 150
    found, total = (
        sum(b"Dropout" in lines[int(student.removeprefix("data-"))] for student in students)
        for students in (listed_ids(empty_url), hidden)
    )
    assert f"Of the 15 listed, {found} ended as Dropout, out of {total} who did" in printed
    assert "optimistic" in printed
    assert "postgresql:" not in printed


def test_midfield_replays_a_date_and_tells_how_the_list_did(data_dir, empty_url, tmp_path):
    source, files = data_dir / "midfield" / "b", {}
    shutil.copy(source / "calendar.csv", tmp_path)
    for name in ("student", "term", "degree"):
        rows = pd.read_csv(source / f"{name}.csv.gz", dtype=str)
        files[name] = rows[rows["mcid"].str.contains(r"^MCID3112[4-9]\d{4}7$")]
        files[name].to_csv(tmp_path / f"{name}.csv", index=False)
    printed = Cli(empty_url, tmp_path).ok("demo", "midfield", "term.csv", "--as-of", "2016-12-31")
    stayed = {
        *files["term"].query("term == '20171'")["mcid"],
        *files["degree"].query("term_degree <= '20171'")["mcid"],
    }
    listed = set(listed_ids(empty_url))
    assert "term 20161, with data as of 2016-12-31" in printed
    assert f"Of the {len(listed)} listed, {len(listed - stayed)} ended as dropout" in printed


@pytest.mark.parametrize(
    ("given", "institution"),
    [(".", "b"), ("midfield", "b"), ("midfield/j", "j"), ("midfield/j/term.csv.gz", "j")],
)
def test_midfields_path_is_a_file_its_folder_or_one_above(tmp_path, given, institution):
    for name in "bj":
        (tmp_path / "midfield" / name).mkdir(parents=True)
        for stem in STEMS["midfield"].values():
            (tmp_path / "midfield" / name / f"{stem}.csv.gz").touch()
    files = find_files("midfield", tmp_path / given)
    assert files["outcomes"] == tmp_path / "midfield" / institution / "degree.csv.gz"


def test_mistakes_are_named_and_leave_the_earlier_demo(published_college):
    cli = published_college.cli
    (cli.folder / "other.csv").write_text("a,b\n1,2\n")
    for arguments, message in (
        (["harvard", "."], "Choose portalegre, midfield, oulad"),
        (["portalegre"], "needs data.csv"),
        (["portalegre", "nowhere"], "nothing at nowhere"),
        (["portalegre", "other.csv"], "other.csv"),
        (["midfield", "."], "has no calendar.csv, student.csv"),
        (["portalegre", "other.csv", "--students", 500], "--students does not apply"),
    ):
        result = cli("demo", *arguments)
        assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert len(listed_ids(published_college.url)) == 30
