"""Numbers, dates and categories."""

import pytest


def students(**columns):
    """A semicolon-separated file with these columns filled."""
    count = len(next(iter(columns.values())))
    table = dict.fromkeys(["region", "bursary", "income", "entry_score"], [""] * count) | columns
    rows = zip(map(str, range(count)), *table.values(), strict=True)
    return "\n".join(map(";".join, [["student_id", *table], *rows]))


def terms(*days):
    rows = (f"T{number};{day};2040-01-01;no" for number, day in enumerate(days))
    return "\n".join(["term_code;starts_on;results_on;required", *rows])


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        (["1.234,5", "1.234", "7"], [1234.5, 1234, 7]),
        (["1,234.5", "1,234", ".5"], [1234.5, 1234, 0.5]),
        (["3.125", "0.750"], [3.125, 0.75]),
        (["3,125", "2,5"], [3.125, 2.5]),
        (["1\xa0234,5", "1'000"], [1234.5, 1000]),
        (["\u22123", "(3)", "3-", "+3", "3e0"], [-3, -3, -3, 3, 3]),
        (["$12.50", "-$3", "($4)", "5 USD"], [12.5, -3, -4, 5]),
        (["12 €", "EUR 1.200,5"], [12, 1200.5]),
        (["95%", "7,5 %", "80"], [95, 7.5, 80]),
        (["33.0", "12 km", "8.5KM"], [33, 12, 8.5]),
        (["35 min", "1 minute", "20 mins."], [35, 1, 20]),
        (["12 Tage", "3 Tage", "40 Tage", "7"], [12, 3, 40, 7]),
        (["NA", "n/a", "NaN", "NULL", "-", "-1", "-1.00", "(1)"], [None] * 8),
    ],
)
def test_numbers(blank_loader, written, numbers):
    blank_loader.load("students", students(income=written))
    assert blank_loader.values("students", "income") == numbers


@pytest.mark.parametrize(
    "written", ["inf", "1e999", "1e30", "12 abc", "1,2,3", "#DIV/0!", "1_000", "1 2", "--3"]
)
def test_what_is_no_number_is_refused(blank_loader, written):
    assert "is not a number" in blank_loader.refusal("students", students(income=["1", written]))


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (["12 km", "3 km", "800 m"], "'800 m' is in m, and others are in km"),
        (["$12", "$5", "12 €"], "is in €, and others are in $"),
        (["95%", "0.8"], "'0.8' may be a share"),
        (["12k", "15k", "20k"], "is not a number"),
        (["12 million", "15 million", "20 million"], "is not a number"),
        (["1 h 20 min"], "is not a number"),
    ],
)
def test_units_that_change_the_meaning_are_refused(blank_loader, written, cause):
    assert cause in blank_loader.refusal("students", students(income=written))


def test_decimals_or_thousands_are_never_guessed(blank_loader):
    assert "records.decimal" in blank_loader.refusal("students", students(income=["1.234"]))
    assert "records.decimal" in blank_loader.refusal(
        "students", students(income=['"1,234"']).replace(";", ",")
    )
    blank_loader.load("students", students(income=["1.234"], entry_score=["7,5"]))
    assert blank_loader.values("students", "income") == [1234]
    blank_loader.configure(records={"decimal": "."})
    blank_loader.load("students", students(income=["1.234"]))
    assert blank_loader.values("students", "income") == [1.234]


@pytest.mark.parametrize(
    "written",
    [
        "2024/3/4",
        "04.03.24",
        "4 March 2024",
        "Monday, March 4, 2024",
        "04-MAR-24",
        "45355",
        "45355,5",
        "04-MAR-24 11.30.00.000000 PM",
        "2024-03-04 23:59:00-08",
    ],
)
def test_dates(blank_loader, written):
    blank_loader.load("terms", terms(written))
    assert blank_loader.stored("terms")[0]["starts_on"] == "2024-03-04"


@pytest.mark.parametrize(
    "written", ["2024-02-30", "March 2024", "Monday", "2024", "13/13/2024", "soon", "0024-01-01"]
)
def test_what_is_no_date_is_refused(blank_loader, written):
    assert "is not a date" in blank_loader.refusal("terms", terms(written))


def test_day_or_month_first_is_never_guessed(blank_loader):
    assert "records.date_order" in blank_loader.refusal("terms", terms("03/04/2024"))
    assert "a mix" in blank_loader.refusal("terms", terms("03/04/2024", "13/04/2024", "04/13/2024"))
    blank_loader.configure(records={"date_order": "month-first"})
    assert "is not month-first" in blank_loader.refusal("terms", terms("13/04/2024"))
    blank_loader.load("terms", terms("03/04/2024"))
    assert blank_loader.stored("terms")[0]["starts_on"] == "2024-03-04"


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        (["North East", "NORTH  EAST", " north east. ", "North East"], ["North East"] * 4),
        (["1", "1.0", "01", "1.5"], ["1", "1", "01", "1.5"]),
        (["NA", "None", "uk", "NULL"], ["NA", "None", None, None]),
        (["Yes", "Y", "Yes", "No", "Unsure"], ["Yes", "Yes", "Yes", "No", "Unsure"]),
        (["F", "M", "N", "T", "1", "0"], ["F", "M", "N", "T", "1", "0"]),
        (["0", "1", "N"], ["0", "1", "N"]),
        (['a "b" \\ {c}'], ['a "b" \\ {c}']),
    ],
)
def test_categories(blank_loader, written, stored):
    blank_loader.load("students", students(region=written))
    assert blank_loader.values("students", "region") == stored


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["East", "West"], ["EAST", "west"]),
        (["1", "0"], ["Yes", "No"]),
        (["090401", "3.5"], ["90401", "3,5"]),
        (["9147", "0"], ["9,147", "0"]),
    ],
)
def test_a_later_file_keeps_the_stored_spelling(blank_loader, first, second):
    blank_loader.load("students", students(region=first))
    assert blank_loader.load("students", students(region=second)).unchanged == 2


def test_a_kind_of_activity_and_an_advisers_login_have_one_spelling(loader):
    kinds = ["page", "Page.", "\uff50\uff41\uff47\uff45"]
    loader.load(
        "activity", "student_id,occurred_on,kind\n" + "".join(f"12345,2023-10-02,{each}\n" for each in kinds)
    )
    assert [(row["kind"], row["amounts"]) for row in loader.stored("activity")] == [("page", [3])]
    login = loader.connection.info.user
    loader.load("advisers", f"student_id,adviser\n12345,{login.upper()}.\n")
    assert loader.stored("advisers")[0]["adviser"] == login
