from datetime import date

import pandas as pd
import pytest

from scorer.config.presets import preset_config, preset_names, preset_text
from scorer.errors import ScorerError
from scorer.records.loading import load_file, load_table, read_table

ONE_FILE = {
    "portalegre/data.csv": ("portalegre", 4424),
    "xapi/xAPI-Edu-Data.csv": ("xapi", 480),
    "uci_student/student-mat.csv": ("uci-student", 395),
    "uci_student/student-por.csv": ("uci-student", 649),
    "wou/Student Performance Prediction-Binary.csv": ("wou", 486),
}
PDP = {
    "students": "pdp/INSTXYZ_STUDENT_SEMESTER_AR_DEIDENTIFIED.csv",
    "courses": "pdp/INSTXYZ_COURSE_LEVEL_AR_DEID.csv",
}


@pytest.mark.parametrize("name", preset_names())
def test_family_background_is_never_a_reason(name):
    columns = preset_config(name).columns.values()
    assert not [
        each for each in columns if each.may_be_reason and (each.branch == "family" or each.protected)
    ]


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(ScorerError, match="midfield, pdp, portalegre, uci-student, wou, xapi"):
        preset_text("../config/file")


@pytest.mark.parametrize("file", ONE_FILE)
def test_one_file_presets_load_as_published(blank_loader, data_dir, file):
    name, rows = ONE_FILE[file]
    report = load_file(
        blank_loader.connection, preset_config(name), "students", data_dir / file, dry_run=True
    )
    assert report.added == rows
    assert report.ignored == (("Final Exam [35]", "Course Grade", "Total [100]") if name == "wou" else ())


@pytest.mark.parametrize(
    "file", [file for file in ONE_FILE if "portalegre" not in file and "-por" not in file]
)
def test_small_presets_train_and_score(cli, connection, data_dir, file):
    name, rows = ONE_FILE[file]
    cli.ok("init", "--preset", name)
    config = preset_config(name)
    table = read_table(config, "students", data_dir / file)
    table.loc[::5, config.target.column] = None
    load_table(connection, config, "students", table, file)
    cli.ok("run")
    scored = connection.execute("SELECT checkpoint, count(*) FROM student_risk.current_scores GROUP BY 1")
    assert scored.fetchall() == [(config.target.checkpoint_names[-1], len(range(0, rows, 5)))]


def test_midfield_loads_as_published(connection, data_dir):
    files = {
        "terms": "calendar.csv",
        "students": "student.csv.gz",
        "enrolments": "term.csv.gz",
        "outcomes": "degree.csv.gz",
    }
    config, folder = preset_config("midfield"), data_dir / "midfield" / "j"
    reports = [load_file(connection, config, kind, folder / file) for kind, file in files.items()]
    assert [report.added for report in reports[1:]] == [25_183, 174_244, 10_973]
    assert reports[1].ignored == ("institution", "home_zip", "high_school")


def test_pdp_gets_a_calendar_enrolments_and_awards_from_its_two_files(cli, connection, data_dir):
    cli.ok("init", "--preset", "pdp")
    assert "students: 10 added" in cli.ok("load", "students", data_dir / PDP["students"])
    assert "courses: 95 added" in cli.ok("load", "courses", data_dir / PDP["courses"])
    assert "outcomes: 0 added, 0 changed" in cli.ok("load", "outcomes", data_dir / PDP["students"])
    assert connection.execute("SELECT count(DISTINCT student_id) FROM scorer.enrolments").fetchone() == (10,)
    terms = "SELECT starts_on, results_on FROM scorer.terms WHERE term_code = '2017-18 WINTER'"
    assert connection.execute(terms).fetchone() == (date(2017, 12, 27), date(2018, 1, 18))
    result = cli("run")
    assert result.exit_code != 0
    assert "needs at least 50" in result.stderr


def pdp_cohort(id_header="Student ID", **columns):
    """One student of each season of 2017-18, whose first award is in year 2 and whose latest is in year 4."""
    config = preset_config("pdp")
    cohort = {
        id_header: ["1", "2", "3"],
        "Cohort": "2017-18",
        "Cohort Term": ["FALL", "SPRING", "SUMMER"],
        "First Year to Associates or Certificate at cohort inst.": 2,
        "Years to Associates or Certificate at cohort inst.": 4,
        "First Year to Bachelors at cohort inst.": 0,
        "Years to Bachelors at cohort inst.": 0,
    }
    own = {name: "N" for name in config.columns_of("students") if name != "Reading Placement"}
    return pd.DataFrame(cohort | own | columns).to_csv(index=False)


@pytest.fixture
def pdp(blank_loader):
    blank_loader.config = preset_config("pdp")
    return blank_loader


def test_pdp_awards_are_the_first_and_are_known_whole_years_after_the_cohort_starts(pdp):
    pdp.load("students", pdp_cohort())
    assert [(row["student_id"], row["term_code"], row["known_on"]) for row in pdp.stored("outcomes")] == [
        ("1", "2018-19 SPRING", "2019-08-25"),
        ("2", "2019-20 FALL", "2020-01-20"),
        ("3", "2019-20 SPRING", "2020-05-31"),
    ]


@pytest.mark.parametrize("id_header", ["Student ID", "Student GUID", "Study ID"])
def test_pdp_takes_each_name_of_the_id_and_skips_terms_at_other_colleges(pdp, id_header):
    assert pdp.load("students", pdp_cohort(id_header)).added == 3
    courses = (
        f"{id_header},Academic Year,Academic Term,Course Prefix,Course Number,Section ID,Grade,"
        "Number of Credits Attempted,Enrolled at Other Institution(s)\n"
        "1,2017-18,FALL,ART,101,1,3,4,Y\n1,2017-18,SPRING,,,,,,Y\n2,2018-19,FALL,NA,NA,NA,NA,NA,Y\n"
    )
    assert "2 at other colleges skipped" in pdp.load("courses", courses).summary
    assert [row["term_code"] for row in pdp.stored("enrolments")] == ["2017-18 FALL"]
    assert "is empty" in pdp.refusal("courses", courses + "3,2018-19,FALL,,,,,,N\n")


def test_pdp_reads_the_reading_placement_where_there_is_one(pdp):
    pdp.load("students", pdp_cohort(**{"Reading Placement": ["C", "N", "UK"]}))
    assert pdp.values("students", "Reading Placement") == ["C", "N", None]
