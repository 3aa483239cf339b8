import pytest

from scorer.errors import ScorerError
from scorer.records.drafting import TermFiles, draft_persistence
from scorer.records.loading import load_file

FILES = {
    "terms": "Code,Begins,Ends,Regular\nF1,2023-09-04,2023-12-22,Y\nS1,2024-01-08,2024-05-17,Y\n",
    "students": (
        "Person,Sex,HS GPA,Cumulative GPA,Graduation term,Major\n"
        "1,F,3.1,2.0,S1,Art\n2,M,2.5,3.0,,Law\n3,M,2.2,1.0,,Law\n"
    ),
    "enrolments": "ID,Term,Major,Major GPA,Standing\n1,F1,Art,2.5,OK\n1,S1,Art,1.5,Poor\n2,F1,Law,3.5,OK\n",
    "courses": (
        "ID,Term,Subject,Course number,Course title,Credit hours,Grade\n"
        "1,F1,ART,101,Drawing,3,B+\n1,F1,LAW,101,Torts,3,W\n2,F1,LAW,101,Torts,3,XX\n"
    ),
    "outcomes": "Person,When,Type,Date\n1,S1,Graduated,2024-06-20\n2,F1,Withdrew,2023-10-20\n",
}


@pytest.fixture
def draft_of(tmp_path):
    def draft(**files):
        for kind, content in files.items():
            (tmp_path / f"{kind}.csv").write_text(content)
        return draft_persistence(
            TermFiles(**{kind: tmp_path / f"{kind}.csv" for kind in files}), "ID", "Term"
        )

    return draft


@pytest.mark.parametrize("kinds", [FILES, ["terms", "enrolments"], ["terms", "courses"]])
def test_the_draft_loads_its_files_unedited(draft_of, blank_loader, kinds):
    draft = draft_of(**{kind: FILES[kind] for kind in kinds})
    for kind, path in draft.files.items():
        assert load_file(blank_loader.connection, draft.config(), kind, path).added >= 2
    if "outcomes" in kinds:
        assert [row["kind"] for row in blank_loader.stored("outcomes")] == ["award", "withdrawn"]
        assert blank_loader.values("enrolments", "term GPA") == [3.3, None, None]


def test_nothing_from_later_is_taken_as_known_earlier(draft_of):
    config = draft_of(**FILES).config()
    assert list(config.columns_of("students")) == ["Sex", "HS GPA"]
    assert [name for name in config.columns_of("enrolments") if config.known_at(name) == "term_start"] == [
        "Major"
    ]
    assert config.list.programme == "Major"


def test_codes_that_are_not_recognised_are_named(draft_of):
    draft = draft_of(**FILES | {"outcomes": FILES["outcomes"].replace("Withdrew", "Z9")})
    assert "what these mean: Z9" in draft.text
    assert "count as incomplete: XX" in draft.text
    assert "Z9" not in draft.config().records.outcomes.kinds


@pytest.mark.parametrize("code", ["Did not complete", "Non-completion", "No award", "Failed to graduate"])
def test_a_code_that_denies_an_award_is_not_taken_for_one(draft_of, code):
    draft = draft_of(**FILES | {"outcomes": FILES["outcomes"].replace("Withdrew", code)})
    assert draft.config().records.outcomes.kinds == {"Graduated": "award"}
    assert f"what these mean: {code}" in draft.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"students": "A,B\nx,y\n"}, 'no column "ID"'), ({"terms": "Term,Begins,Ends\nF1,x,y\n"}, '"required"')],
)
def test_a_file_that_does_not_fit_is_named(draft_of, change, cause):
    with pytest.raises(ScorerError, match=cause):
        draft_of(**FILES | change)
