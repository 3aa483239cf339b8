import pytest

from scorer.errors import ScorerError

FILES = {
    "terms": "Code,Begins,Ends,Regular\nF1,2023-09-04,2023-12-22,Y\nS1,2024-01-08,2024-05-17,Y\n",
    "students": (
        "Person,Sex,HS GPA,Cumulative GPA,Graduation term,Major\n"
        "1,F,3.1,2.0,S1,Art\n2,M,2.5,3.0,,Law\n3,M,2.2,1.0,,Law\n"
    ),
    "enrolments": (
        "ID,Term,Major,Major GPA,Standing,Registration date\n"
        "1,F1,Art,2.5,OK,2023-08-01\n1,S1,Art,1.5,Poor,2023-11-20\n2,F1,Law,3.5,OK,2023-08-30\n"
    ),
    "courses": (
        "ID,Term,Subject,Course number,Course title,Credits earned,Credit hours,Grade points,Grade,Add date,"
        "Drop date\n"
        "1,F1,ART,101,Drawing,3,3,9.9,B+,2023-08-01,\n1,F1,LAW,101,Torts,0,3,,W,2023-08-01,2023-10-15\n"
        "2,F1,LAW,101,Torts,0,3,,I,2023-08-30,\n"
    ),
    "outcomes": "Person,When,Type,Date\n1,S1,Graduated,2024-06-20\n2,F1,Withdrew,2023-10-20\n",
    "advisers": "Person,Advisor\n1,ana\n2,tom\n",
    "activity": "User,Timestamp,Event type,Clicks\n1,2023-09-05 10:00,login,2\n2,2023-09-06 11:30,forum,1\n",
    "coursework": (
        "User,Period,Course code,Assignment name,Due date,Submitted at,Graded at,Score,Points possible\n"
        "1,F1,ART 101,Essay,2023-10-02,2023-10-01,2023-10-09,15,20\n2,F1,LAW 101,Quiz,2023-10-02,,,,10\n"
    ),
}


@pytest.mark.parametrize("kinds", [FILES, ["terms", "enrolments"], ["terms", "courses"]])
def test_the_draft_loads_its_files_unedited(draft_of, load_draft, kinds):
    draft = draft_of({kind: FILES[kind] for kind in kinds})
    assert not draft.questions
    loader = load_draft(draft)
    if "outcomes" in kinds:
        assert [row["kind"] for row in loader.stored("outcomes")] == ["award", "withdrawn"]
        assert loader.values("enrolments", "term GPA") == [3.3, None, None]
        assert loader.stored("enrolments")[0]["registered_on"] == "2023-08-01"
        assert [row["dropped_on"] for row in loader.stored("courses")] == [None, "2023-10-15", None]


def test_the_headers_of_dated_records_are_found(draft_of):
    draft = draft_of(FILES)
    assert draft.found_headers.items() >= {
        ("courses.credits", "Credit hours"),
        ("courses.grade", "Grade"),
        ("courses.added_on", "Add date"),
        ("activity.occurred_on", "Timestamp"),
        ("activity.kind", "Event type"),
        ("activity.amount", "Clicks"),
        ("coursework.due_on", "Due date"),
        ("coursework.submitted_on", "Submitted at"),
        ("coursework.graded_on", "Graded at"),
        ("coursework.out_of", "Points possible"),
        ("coursework.assignment", "Assignment name"),
    }
    assert draft.config().records.coursework.term_code == ("Period",)


def test_nothing_from_later_is_taken_as_known_earlier(draft_of):
    config = draft_of(FILES).config()
    assert list(config.columns_of("students")) == ["Sex", "HS GPA"]
    early = [name for name in config.columns_of("enrolments") if config.known_at(name) == "term_start"]
    assert early == ["Major"]
    assert config.list.programme == "Major"


def test_a_header_that_is_not_found_can_be_named(draft_of):
    files = FILES | {"courses": "ID,Term,Tárgy,Kredit,Jegy\n1,F1,X,3,A\n"}
    with pytest.raises(ScorerError, match=r'--header courses\.credits=COLUMN.*"Kredit"'):
        draft_of(files)
    headers = {"courses.credits": "kredit", "courses.grade": "Jegy", "courses.course": "Tárgy"}
    assert draft_of(files, headers=headers).config().records.courses.credits == "Kredit"


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"students": "A,B\nx,y\n"}, {}, 'no column "ID"'),
        ({"terms": "Term,Begins,Ends\nF1,x,y\n"}, {}, '"starts_on"'),
        ({}, {"headers": {"course.grade": "Grade"}}, 'Did you mean "courses.grade"'),
        ({}, {"means": {"Graduatd": "award"}}, 'Did you mean "Graduated"'),
        ({}, {"means": {"Graduated": "passed"}}, "can mean award"),
        ({}, {"pass_mark": 10}, "there are none"),
        ({}, {"inputs": ["Sex"], "protected": ["sex"]}, "Choose one"),
        ({}, {"outcome": "Standing"}, "one of these forms"),
    ],
)
def test_what_does_not_fit_is_named(draft_of, change, options, cause):
    with pytest.raises(ScorerError, match=cause):
        draft_of(FILES | change, **options)


def test_a_college_can_say_that_it_gives_no_awards(draft_of):
    files = {kind: FILES[kind] for kind in ("terms", "enrolments")}
    assert "--no-awards" in draft_of(files).text
    assert draft_of(files, no_awards=True).config().target.awards is False


@pytest.mark.parametrize(
    "header", ["SGBSTDN_MAJR_CODE_1", "ACAD_PROG_PRIMARY", "STPR_ACAD_PROGRAM", "Studiengang", "curso"]
)
def test_the_programme_is_found_and_known_when_a_term_starts(draft_of, header):
    rows = "".join(f"{row},F1,{row % 3 + 101},{row % 2 + 201}\n" for row in range(30))
    config = draft_of({"enrolments": f"ID,Term,{header},{header}_2\n{rows}"}).config()
    assert config.list.programme == header
    assert config.known_at(header) == "term_start"


# ---- Calendars that do not say which terms are required ----

# Each season's start, end, years from the academic year's start, and students.
SEMESTERS = [
    ("08-26", "12-13", 0, 20),
    ("01-02", "01-18", 1, 2),
    ("01-21", "05-09", 1, 18),
    ("05-27", "08-08", 1, 5),
]
QUARTERS = [
    ("09-23", "12-13", 0, 20),
    ("01-06", "03-21", 1, 19),
    ("03-31", "06-13", 1, 17),
    ("06-23", "09-05", 1, 4),
]
CODES = {
    "Banner": lambda year, season: f"{year + 1}{season + 1}0",
    "PeopleSoft": lambda year, season: f"2{(year + bool(season)) % 100}{'8135'[season]}",
    "Colleague": lambda year, season: f"{(year + bool(season)) % 100}/{['FA', 'WI', 'SP', 'SU'][season]}",
    "by academic year": lambda year, season: f"{year}-{(year + 1) % 100} {'ABCD'[season]}",
}


def calendar_files(code, seasons, enrolled_years=(2020, 2021, 2022)):
    terms = "STVTERM_CODE,STVTERM_DESC,STVTERM_START_DATE,STVTERM_END_DATE,STVTERM_HOUSING_START_DATE\n"
    terms += "000000,The Beginning of Time,1900-01-01,1900-01-01,1900-01-01\n"
    terms += "999999,The End of Time,2999-01-01,2999-05-15,2999-01-01\n"
    enrolments = "ID,Term\n"
    for year in range(2020, 2025):
        for season, (starts, ends, later, students) in enumerate(seasons):
            terms += f"{code(year, season)},A term,{year + later}-{starts},{year + later}-{ends},2020-01-01\n"
            enrolments += "".join(
                f"{row},{code(year, season)}\n" for row in range(students) if year in enrolled_years
            )
    return {"terms": terms, "enrolments": enrolments}


@pytest.mark.parametrize("style", CODES)
@pytest.mark.parametrize(("seasons", "required"), [(SEMESTERS, [0, 2]), (QUARTERS, [0, 1, 2])])
def test_required_terms_are_proposed_for_years_to_come_too(draft_of, load_draft, style, seasons, required):
    code = CODES[style]
    draft = draft_of(calendar_files(code, seasons))
    assert len(draft.config().records.terms.required_codes) == len(seasons)
    assert draft.config().target.horizon == len(required)
    stored = load_draft(draft, "terms").stored("terms")
    assert {row["term_code"] for row in stored if row["required"]} == {
        code(year, season) for year in range(2020, 2025) for season in required
    }


def test_with_one_term_of_enrolments_the_long_terms_are_required(draft_of, load_draft):
    files = calendar_files(CODES["Banner"], SEMESTERS) | {"enrolments": "ID,Term\n1,202110\n"}
    # As a spreadsheet may save the codes.
    files["terms"] = files["terms"].replace("0,A term", "0.0,A term")
    draft = draft_of(files)
    assert draft.config().records.terms.required_codes == {
        "*10": True,
        "*20": False,
        "*30": True,
        "*40": False,
    }
    new_season = files["terms"] + "202555,A term,2025-07-01,2025-07-20,2025-07-01\n"
    assert "'202555' fits none of records.terms.required_codes" in load_draft(draft, "terms").refusal(
        "terms", new_season
    )
