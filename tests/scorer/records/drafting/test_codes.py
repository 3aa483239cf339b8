"""A guess that could turn a mark or an outcome upside down is asked for."""

import tomllib

import pytest

from scorer.config import parse_config

TERMS = "Term,starts_on,results_on,required\nF1,2023-09-04,2023-12-22,Y\n"
# What the user says, the grades that pass, and those that fail.
SCALES = {
    "Germany": ("<=4", ["1.0", "1.3", "2.7", "4.0"], ["5.0"]),
    "the Philippines": ("<=3", ["1.25", "3.00"], ["4.00", "5.00"]),
    "Italy": ("18", ["18", "27", "30", "30L", "30 e lode"], ["17"]),
    "Colombia": (">=3", ["3.0", "5.0"], ["2.1"]),
    "Chile": (">=4,0", ["4.0", "7.0"], ["3.1"]),
    "per cent": (40, ["40", "49", "100"], ["0", "39"]),
    "Brasília": (None, ["SS", "MS", "MM"], ["MI", "II", "SR"]),
    "Australia": (None, ["HD", "D", "C", "P"], ["N"]),
    "the US": (None, ["A", "B-", "C+", "D", "P"], ["F", "NP"]),
    "words": (None, ["bestanden", "Aprovado"], ["nicht bestanden", "Reprovado"]),
}


def courses(*grades):
    rows = "".join(f"1,F1,M{place:02},6,{grade}\n" for place, grade in enumerate(grades))
    return {"terms": TERMS, "courses": f"ID,Term,module,ects,grade\n{rows}"}


def exits(header, *codes):
    rows = "".join(f"{place},F1,{code}\n" for place, code in enumerate(codes))
    enrolments = "".join(f"{place},F1\n" for place in range(len(codes)))
    return {"terms": TERMS, "enrolments": f"ID,Term\n{enrolments}", "outcomes": f"ID,Term,{header}\n{rows}"}


@pytest.mark.parametrize("scale", SCALES)
def test_each_scale_is_read_the_right_way_up(draft_of, load_draft, scale):
    said, passes, fails = SCALES[scale]
    loader = load_draft(draft_of(courses(*passes, *fails), pass_mark=said))
    results = [row["result"] for row in loader.stored("courses")]
    assert results == ["passed"] * len(passes) + ["failed"] * len(fails)


@pytest.mark.parametrize("scale", [name for name, (said, _, _) in SCALES.items() if said])
def test_marks_do_not_load_until_the_user_has_said_what_passes(draft_of, load_draft, scale):
    files = courses(*SCALES[scale][1], *SCALES[scale][2])
    loader = load_draft(draft_of(files), "terms", "students")
    assert "records.courses.pass_mark" in loader.refusal("courses", files["courses"])


def test_a_pass_mark_alone_does_not_settle_a_short_scale(draft_of, load_draft):
    files = courses("1.0", "4.0", "5.0")
    draft = draft_of(files, pass_mark=4)
    loader = load_draft(draft, "terms", "students")
    assert "lower_is_better" in loader.refusal("courses", files["courses"])

    assert "67% of the marks are passes" in draft_of(files, pass_mark="<=4").text

    answered = draft.text.replace('lower_is_better = "?"', "lower_is_better = true")
    loader.config = parse_config(tomllib.loads(answered))
    assert "'0' is no mark" in loader.refusal("courses", courses("1.0", "0")["courses"])
    loader.load("courses", files["courses"])
    assert loader.values("enrolments", "courses failed") == [1]


@pytest.mark.parametrize(
    ("grades", "asked"),
    [
        (["A", "B", "XX"], "XX"),
        (["A", "C", "D", "E", "F"], "E"),
        (["A", "B", "C", "D"], "D"),
        (["SS", "Notable"], "SS"),
        (["S", "Aprobado"], "S"),
        (["55", "71", "A"], "A"),
    ],
)
def test_a_grade_that_passes_in_one_place_and_fails_in_another_is_asked(draft_of, load_draft, grades, asked):
    files, options = courses(*grades), {"pass_mark": 40} if "55" in grades else {}
    loader = load_draft(draft_of(files, **options), "terms", "students")
    assert f'grades in "grade" mean: {asked}?' in loader.refusal("courses", files["courses"])
    answered = draft_of(files, means={asked.lower(): "Failed"}, **options)
    assert not answered.questions
    assert answered.config().records.courses.grades[asked].result == "failed"


@pytest.mark.parametrize(
    ("header", "codes"),
    [
        ("forma_saida", ["Abandono", "Formado"]),
        ("Exmatrikulationsgrund", ["Abbruch", "Abschluss"]),
        ("Graduated", ["N", "Y"]),
        ("q7", ["1", "2"]),
        ("SHRDGMR_DEGS_CODE", ["SO", "AW"]),
        ("Status", ["Did not complete", "Z9"]),
        ("Status", ["Degree sought", "Internal transfer"]),
        ("Status", ["Academic exclusion", "Associate in Arts for Transfer"]),
    ],
)
def test_exits_are_never_taken_for_awards(draft_of, load_draft, header, codes):
    files = exits(header, *codes)
    loader = load_draft(draft_of(files, {"outcomes": "graduates.csv"}), "terms", "students")
    assert f'values of "{header}" mean: {", ".join(sorted(codes))}?' in loader.refusal(
        "outcomes", files["outcomes"]
    )
    load_draft(draft_of(files, means=dict(zip(codes, ["withdrawn", "award"], strict=True))), "outcomes")
    assert [row["kind"] for row in loader.stored("outcomes")] == ["withdrawn", "award"]


def test_plain_english_is_understood_under_any_header(draft_of):
    draft = draft_of(exits("Degree", "Bachelor of Arts", "Dropped out", "Deceased", "Transferred out"))
    assert draft.config().records.outcomes.kinds == {
        "Bachelor of Arts": "award",
        "Dropped out": "withdrawn",
        "Deceased": "excluded",
        "Transferred out": "transfer",
    }


def test_rows_with_no_kind_are_awards_only_where_the_file_or_the_user_says_so(draft_of):
    def default_kind(draft):
        return draft.config().records.outcomes.default_kind, len(draft.questions)

    files = exits("Major", "Art", "Law")
    assert default_kind(draft_of(files)) == (None, 1)
    assert default_kind(draft_of(files, outcome_kind="withdrawn")) == ("withdrawn", 0)
    assert default_kind(draft_of(files, {"outcomes": "awards.csv"})) == ("award", 0)
    assert default_kind(draft_of(exits("Degree", "BA", "BSc"))) == ("award", 0)
    assert default_kind(draft_of(exits("Degree", "BA", ""))) == (None, 1)
    assert default_kind(draft_of(exits("Degree", "BA", "BSc"), {"outcomes": "leavers.csv"})) == (None, 1)
