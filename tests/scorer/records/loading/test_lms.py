"""Activity, coursework, and the dates of courses and registrations."""

import io
import random
from collections import Counter
from datetime import date, timedelta

import pandas as pd
import pytest

from scorer.errors import ScorerError
from scorer.records.loading import activity, load_records
from scorer.records.loading.files import read_file
from scorer.records.loading.layouts import wanted_columns
from scorer.records.loading.load import Options, load_sheet, loading

LOG = "student_id,occurred_on,kind,term_code,course,amount\n"
BARE_LOG = "student_id,occurred_on,kind\n"
WORK = "student_id,term_code,course,assignment,due_on,submitted_on,graded_on,score"
COURSES = "student_id,term_code,course,credits,grade,added_on,dropped_on\n"


def totals(loader):
    return {
        (row["student_id"], row["term_code"], row["course"], row["kind"], day): amount
        for row in loader.stored("activity")
        for day, amount in zip(row["days"], row["amounts"], strict=True)
    }


def by_day(loader):
    return {key[-1][5:]: amount for key, amount in totals(loader).items()}


def clicks(**amounts):
    """A log of one student's days in October, such as `clicks(d3=5)`."""
    return LOG + "".join(f"12345,2023-10-{day[1:]:0>2},page,2023-FA,,{n}\n" for day, n in amounts.items())


def load_batches(loader, batches, **options):
    sheets = []
    for content in batches:
        (loader.folder / "log.csv").write_text(content)
        sheets.append(read_file(loader.folder / "log.csv", wanted_columns(loader.config, "activity")))
    with loading(loader.connection, loader.config):
        return load_sheet(loader.connection, loader.config, "activity", iter(sheets), Options(**options))


def test_any_batches_of_a_log_give_its_daily_totals_and_a_reload_changes_nothing(loader, monkeypatch):
    monkeypatch.setattr(activity, "STUDENTS_IN_BLOCK", 3)
    rng, expected, lines = random.Random(0), Counter(), []
    for _ in range(600):
        student, course = rng.choice(["12345", "0012345", "0020002"]), rng.choice(["", "ART 100"])
        day, kind, amount = (
            date(2023, 8, 30) + timedelta(rng.randrange(20)),
            rng.choice("ab"),
            rng.randint(1, 9),
        )
        expected[student, "2023-FA", course, kind, str(day)] += amount
        lines.append(
            f"{student},{day},{rng.choice([kind, kind.upper()])},2023-fa,{course.lower()},{amount}\n"
        )
    report = load_batches(loader, [LOG + "".join(lines[start : start + 170]) for start in range(0, 600, 170)])
    assert totals(loader) == expected
    assert report.added == len(expected)
    assert all(row["days"] == sorted(row["days"]) for row in loader.stored("activity"))
    again = loader.load("activity", LOG + "".join(reversed(lines)))
    assert (again.written, again.unchanged) == (0, len(expected))


@pytest.mark.parametrize(
    "times",
    [
        ["2023-10-03T02:30:00Z", "2023-10-03T23:59:00-04:00"],
        ["2023-10-02 23:30:00", "2023-10-03 00:00:00"],
        ["1696300200", "1696391940"],
        ["1696300200000", "2023-10-03"],
        ["2023-10-03 02:30:00 UTC", "October 3, 2023 4:10 PM +01:00"],
        ["02.10.2023, 23:30", "2023-10-03 12:00:00.123456789+00"],
    ],
)
def test_times_are_put_into_the_colleges_days(loader, times):
    loader.configure(worker={"time_zone": "America/New_York"})
    loader.load("activity", BARE_LOG + "".join(f'12345,"{time}",login\n' for time in times))
    assert by_day(loader) == {"10-02": 1, "10-03": 1}


def test_a_frame_with_its_own_headers_and_aware_times_loads(loader):
    loader.configure(worker={"time_zone": "Asia/Tokyo"}, records={"activity": {"occurred_on": "at"}})
    at = pd.to_datetime(["2023-10-02 17:00"]).tz_localize("Europe/Lisbon")
    frame = pd.DataFrame({"student_id": [12345], "at": at, "kind": "login"})
    load_records(loader.connection, loader.config, "activity", frame)
    assert by_day(loader) == {"10-03": 1}


def test_a_later_batch_settles_the_order_of_day_and_month(loader):
    first, second = (f"{BARE_LOG}12345,{day}/10/2023 09:00,login\n" for day in ("02", "13"))
    with pytest.raises(ScorerError, match="day-first or month-first"):
        load_batches(loader, [first])
    load_batches(loader, [first, second])
    assert by_day(loader) == {"10-02": 1, "10-13": 1}


def test_a_file_corrects_its_days_and_replace_reaches_only_its_days_and_kinds(loader):
    loader.load("activity", clicks(d1=1, d2=2, d3=3, d4=4, d5=5) + "12345,2023-10-03,class,2023-FA,,1\n")
    assert loader.load("activity", clicks(d2=1, d4=4), replace=True, dry_run=True).removed == 1
    assert loader.load("activity", clicks(d2=1, d4=4)).changed == 1
    loader.load("activity", clicks(d2=1, d4=0), replace=True)
    assert by_day(loader) == {"10-01": 1, "10-02": 1, "10-03": 1, "10-04": 0, "10-05": 5}


@pytest.mark.parametrize("replace", [False, True])
def test_a_source_keeps_older_days_and_a_partly_served_day_stays_whole(loader, replace):
    loader.load("activity", clicks(d1=9, d2=9, d3=9, d4=1))
    load_batches(loader, [clicks(d2=4, d3=8, d4=6, d5=1)], from_source=True, replace=replace)
    assert by_day(loader) == {"10-01": 9, "10-02": 9, "10-03": 8, "10-04": 6, "10-05": 1}
    assert load_batches(loader, [LOG], from_source=True, replace=replace).written == 0


def test_each_kind_in_a_source_has_its_own_first_day(loader):
    attendance = "12345,2023-09-05,class,2023-FA,,1\n"
    loader.load("activity", clicks(d2=9, d3=9) + attendance)
    assert load_batches(loader, [clicks(d2=4, d3=9) + attendance], from_source=True).written == 0


def test_a_frame_of_plain_dates_can_lower_a_total(loader):
    loader.load("activity", clicks(d2=9))
    frame = pd.read_csv(io.StringIO(clicks(d2=4)), parse_dates=["occurred_on"])
    assert load_records(loader.connection, loader.config, "activity", frame).changed == 1


def test_a_flag_is_not_taken_for_a_misspelt_date(loader):
    content = "student_id,term_code,programme,registered\n12345,2023-FA,Art,Y\n"
    assert loader.load("enrolments", content).ignored == ("registered",)


def test_activity_with_no_term_is_placed_by_its_course_or_date(loader):
    loader.load("terms", "term_code,starts_on,results_on,required\nLATE,2023-10-16,2024-02-01,no\n")
    taken = ["2023-FA,X,3,,,", "LATE,Y,3,,,", "2023-FA,Z,3,W,,2023-09-20", "LATE,Z,3,,,"]
    loader.load("courses", COURSES + "".join(f"12345,{row}\n" for row in taken))
    expected = {
        ("12345", "X", "2023-11-01"): "2023-FA",
        ("12345", "Y", "2023-10-02"): "LATE",
        ("12345", "Z", "2023-09-10"): "2023-FA",
        ("12345", "Z", "2023-10-10"): "LATE",
        ("12345", "", "2023-08-20"): "2023-FA",
        ("0012345", "", "2024-03-01"): "2024-SP",
    }
    rows = "".join(f"{student},{day},page,,{course},\n" for student, course, day in expected)
    report = loader.load("activity", LOG + rows + "12345,2019-01-01,page,,,\n")
    assert {(key[0], key[2], key[4]): key[1] for key in totals(loader)} == expected
    assert report.skipped == {"outside every term": 1}


def test_a_day_that_a_new_enrolment_moves_is_not_counted_twice(loader):
    loader.load("activity", BARE_LOG + "12345,2023-12-28,login\n")
    loader.load("enrolments", "student_id,term_code,programme\n12345,2023-FA,Art\n")
    assert loader.load("activity", BARE_LOG + "12345,2023-12-28,login\n").removed == 1
    assert len(totals(loader)) == 1


def test_staff_and_unknown_courses_are_skipped_unless_they_are_most(loader):
    loader.load("courses")
    good, staff = "12345,2023-10-02,page,2023-FA,art 100,1\n", "teacher,2023-10-02,page,Default,ART 100,1\n"
    sandbox = "12345,2023-10-02,page,Default,Sandbox,1\n"
    report = loader.load("activity", LOG + 3 * good + staff + staff.removeprefix("teacher") + sandbox)
    assert "2 of people who are not students skipped, 1 of unknown courses skipped" in report.summary
    assert "2 of its 3 rows match no student" in loader.refusal("activity", LOG + good + 2 * staff)
    assert "match no course" in loader.refusal("activity", LOG + good + 2 * sandbox)
    holiday = (LOG + good + 2 * staff).replace("2023-10-02", "2023-12-28")
    assert load_batches(loader, [holiday], from_source=True).added == 1
    with pytest.raises(ScorerError, match="match no student"):
        load_batches(loader, [LOG + good + 2 * staff], from_source=True)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("12345,soon,page,2023-FA,,1", "'soon' is not a date"),
        ("12345,,page,2023-FA,,1", '"occurred_on": is empty'),
        ("12345,2023-10-02,,2023-FA,,1", '"kind": is empty'),
        ("12345,2023-10-02,page,2023-FA,,-1", "is negative"),
        ("12345,2023-10-02,page,2031-FA,,1", "is not in the calendar"),
        ("20001,2023-10-02,page,2023-FA,,1", "without its leading zeros"),
    ],
)
def test_bad_activity_is_refused(loader, row, cause):
    assert cause in loader.refusal("activity", clicks(d1=1, d2=1) + row)


def test_coursework_is_stored_with_its_defaults(loader):
    rows = [
        "12345,2023-FA,art 100,Essay,2023-10-02,1696300200,2023-10-09,7.5,10,,",
        "12345,2023-FA,ART 100,Quiz,0,,,,,5,yes",
        "12345,2023-FA,ART 100,Survey,,,,0,0,,no",
        "teacher,2023-FA,ART 100,Quiz,,,,,,,",
    ]
    content = WORK + ",out_of,weight,excused\n" + "\n".join(rows)
    assert loader.load("coursework", content).skipped == {"of people who are not students": 1}
    names = ("due_on", "submitted_on", "score", "out_of", "weight", "excused")
    assert [tuple(map(row.get, names)) for row in loader.stored("coursework")] == [
        ("2023-10-02", "2023-10-03", 7.5, 10, None, False),
        (None, None, None, 100, 5, True),
        (None, None, None, 100, None, False),
    ]
    assert loader.load("coursework", content.replace("Essay", "ESSAY")).unchanged == 3
    assert loader.load("coursework", WORK + "\n12345,2023-FA,ART 100,Quiz,,,,", replace=True).removed == 2
    assert "differs from line 2" in loader.refusal("coursework", f"{content}\n{rows[0].replace('7.5', '8')}")


def test_a_score_with_no_date_is_counted(loader):
    report = loader.load("coursework", WORK + "\n12345,2023-FA,ART 100,Quiz,2023-10-02,2023-10-01,,8")
    assert "1 with a score that is not used until it has a graded_on" in report.summary


def test_plain_grades_and_dates_need_no_config(loader):
    loader.config = loader.config.model_validate({"target": {"kind": "persistence"}, "columns": {}})
    rows = [
        "A,3,Pass,2023-08-01,",
        "B,3,f,,",
        "C,3,Withdrawn,,2023-10-01",
        "D,3,,2023-09-08,",
        "D,3,W,2023-08-01,2023-09-08",
    ]
    loader.load("courses", COURSES + "".join(f"12345,2023-FA,{row}\n" for row in rows))
    assert [(row["result"], row["added_on"], row["dropped_on"]) for row in loader.stored("courses")] == [
        ("passed", "2023-08-01", None),
        ("failed", None, None),
        ("withdrawn", None, "2023-10-01"),
        (None, "2023-08-01", None),
    ]
    assert "pass_mark" in loader.refusal("courses", COURSES + "12345,2023-FA,A,3,2.3,,\n")
    loader.load("enrolments", "student_id,term_code,registered_on\n12345,2023-FA,2023-05-02\n")
    assert loader.stored("enrolments")[0]["registered_on"] == "2023-05-02"


def test_a_total_known_at_the_start_leaves_out_courses_added_later(loader):
    at_start = {
        "record": "enrolments",
        "kind": "number",
        "branch": "a",
        "rollup": "courses",
        "known": "term_start",
    }
    loader.configure(columns={"first": at_start})
    loader.load(
        "courses", COURSES + "12345,2023-FA,A,3,A,2023-08-01,\n12345,2023-FA,B,3,,2023-09-20,2023-10-01\n"
    )
    assert (
        loader.stored("enrolments")[0]["attributes"].items()
        >= {"first": 1, "taken": 2, "withdrawn": 1}.items()
    )
