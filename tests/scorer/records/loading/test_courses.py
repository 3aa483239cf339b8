import pytest

HEADER = "student_id,term_code,course,credits,grade\n"


def rolled_up(loader, student):
    return next(row["attributes"] for row in loader.stored("enrolments") if row["student_id"] == student)


def test_labs_second_majors_and_audits_are_not_counted(loader):
    report = loader.load("courses")
    assert (report.added, report.repeated, report.implied[0].added) == (8, 2, 3)
    assert rolled_up(loader, "0012345") == {
        "taken": 4,
        "attempted": 9.5,
        "earned": 5,
        "gpa": round(16 / 7, 4),
        "passed": 2,
        "failed": 1,
        "withdrawn": 1,
        "incomplete": 0,
    }
    assert rolled_up(loader, "12345").items() >= {"gpa": 3.3, "earned": 3, "incomplete": 1}.items()


def test_grades_not_yet_posted_are_not_zeros(loader):
    loader.load("courses")
    assert rolled_up(loader, "0020002") == {"taken": 1, "attempted": 3}


def test_the_order_of_rows_changes_nothing(loader):
    loader.load("courses")
    report = loader.load("courses", HEADER + "\n".join(loader.sample("courses").splitlines()[:0:-1]))
    assert (report.unchanged, report.implied[0].unchanged) == (8, 3)


def test_one_corrected_row_leaves_whole_totals(loader):
    loader.load("courses")
    loader.load("courses", HEADER + "0012345,2023-FA,math 110,3,c\n")
    assert rolled_up(loader, "0012345").items() >= {"attempted": 9.5, "earned": 8, "failed": 0}.items()


def test_courses_and_enrolments_keep_each_others_columns(loader):
    loader.load("courses")
    loader.load("enrolments")
    assert loader.load("courses").implied[0].changed == 0
    assert rolled_up(loader, "12345").items() >= {"programme": "Nursing", "gpa": 3.3}.items()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("12345,2023-FA,X,3,A\n12345,2023-FA,X,3,F", 'line 3, column "grade": differs from line 2'),
        ("12345,2023-FA,X,3,Z", "'Z' is not in the grade map"),
        ("12345,2023-FA,X,-3,A", "is negative"),
        ("12345,2023-FA,X,,A", "Write 0"),
    ],
)
def test_bad_course_rows_are_refused(loader, rows, cause):
    assert cause in loader.refusal("courses", HEADER + rows)


def test_marks_are_their_own_points(loader):
    loader.configure(records={"courses": {"pass_mark": 10, "grades": {"W": {"result": "withdrawn"}}}})
    loader.load("courses", HEADER + '12345,2023-FA,X,1,"9,5"\n12345,2023-FA,Y,3,10\n12345,2023-FA,Z,5,W\n')
    assert (
        rolled_up(loader, "12345").items() >= {"gpa": 9.875, "earned": 3, "failed": 1, "withdrawn": 1}.items()
    )


def test_replacing_drops_a_course_and_keeps_an_enrolment_that_has_its_own_file(loader):
    loader.load("enrolments")
    loader.load("courses")
    assert loader.load("courses", HEADER + "0012345,2023-FA,PE 100,1,P\n", replace=True).removed == 6
    assert rolled_up(loader, "0012345")["attempted"] == 1
    assert rolled_up(loader, "12345") == {
        "programme": "Nursing",
        "attendance": 0.5,
        "logins": 14,
        "taken": 0,
        "attempted": 0,
    }


def test_an_enrolment_made_of_courses_goes_with_its_last_course(loader):
    columns = {name: each for name, each in loader.config.columns.items() if each.rollup}
    loader.config = loader.config.model_copy(update={"columns": columns})
    loader.load("courses")
    loader.load("courses", HEADER + "0012345,2023-FA,PE 100,1,P\n", replace=True)
    assert [row["student_id"] for row in loader.stored("enrolments")] == ["0012345", "0020002"]
