import numpy as np
import pandas as pd
import pytest

from scorer.config.presets import preset_config
from scorer.errors import ScorerError
from scorer.records.drafting import Request, draft_config
from scorer.records.loading import load_file, load_records

ROWS = 400


def draft_recorded(file, student_id, outcome, at_risk, protected=()):
    request = Request(file, student_id=student_id, outcome=outcome, at_risk=at_risk, protected=protected)
    return draft_config(request)


@pytest.fixture(scope="module")
def export():
    """What a registry might export. The last hundred are current students."""
    rng = np.random.default_rng(0)
    left, current = rng.random(ROWS) < 0.3, np.arange(ROWS) >= 300
    stayed_on = ~current & (~left | (rng.random(ROWS) < 0.5))

    def pick(*values):
        return rng.choice(np.array(values, object), ROWS)

    return pd.DataFrame(
        {
            "No": [f"{row:05}" for row in range(ROWS)],
            "Full name": [f"Student {row}" for row in range(ROWS)],
            "Ref": [f"000-00-{row:04}" for row in range(ROWS)],
            "Contact": [f"s{row}@example.org" for row in range(ROWS)],
            "Parent phone": [f"+351 21 555 {row:04}" for row in range(ROWS)],
            "Mobile": [f"07700 900{row:03}" for row in range(ROWS)],
            "Card": rng.permutation(ROWS) + 70_000,
            "Surname": [f"Name{row % 150}" for row in range(ROWS)],
            "Seen": pick("2024-01-05", "2024-02-07", "2024-03-09"),
            "Notes": [f"spoke to the student on day {row}" for row in range(ROWS)],
            "Survey answer": [f"I find the course rather hard {row}" for row in range(ROWS)],
            "Site": "Main",
            "Programme": pick(1, 2, 3, 4),
            "X7": pick(33, 171, 8014, 9003, 9500),
            "X8": pick(0, 1, 2, 3, 4),
            'Zone "A".b\\': pick("NA", "EU", "AS"),
            "Entry score": np.where(rng.random(ROWS) < 0.1, "absent", rng.integers(40, 99, ROWS).astype(str)),
            "Distance": pick(-999, 1, 5, 12, 40),
            "Gender": pick("F", "M"),
            "Age": rng.integers(18, 40, ROWS),
            "Care leaver": pick("Y", "N"),
            "Mother's job": pick(1, 2, 3),
            "Sem 1 units passed": rng.integers(0, 5, ROWS),
            "Sem 1 units attempted": rng.integers(4, 7, ROWS),
            "Sem 2 GPA": np.where(stayed_on, rng.random(ROWS).round(2), np.nan),
            "Project": np.where(current, np.nan, rng.random(ROWS).round(2)),
            "Flag": np.where(left, "x", "y"),
            "Why": np.where(left & ~current, pick("money", "moved"), None),
            "Status": np.where(current, None, np.where(left, pick("Left", "Left", "LEFT "), "Stayed")),
        }
    )


@pytest.fixture(scope="module")
def path(export, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "export.csv"
    export.to_csv(path, index=False, sep=";", decimal=",")
    return path


@pytest.fixture(scope="module")
def draft(path):
    return draft_recorded(path, "no", "status", "left", ["care leaver"])


def test_ids_names_dates_notes_and_give_aways_are_left_out(draft):
    left_out = {guess.name: guess.left_out for guess in draft.guesses if guess.left_out}
    assert left_out.keys() == {
        "Ref",
        "Parent phone",
        "Card",
        "Surname",
        "Seen",
        "Notes",
        "Site",
        "Flag",
        "Why",
    }
    assert left_out["Flag"] == "gives the outcome away by its value"
    assert left_out["Why"] == "gives the outcome away by whether it is empty"
    assert draft.config().records.students.name == "Full name"
    assert "000-00" not in draft.text


def test_the_students_own_email_and_phone_are_shown_and_are_no_inputs(draft):
    config = draft.config()
    assert (config.contact.email, config.contact.phone) == ("Contact", "Mobile")
    assert not {"Contact", "Mobile"} & set(config.inputs("later"))


def test_kinds_and_markers(draft):
    columns = draft.config().columns
    categories = {"Programme", "X7", 'Zone "A".b\\', "Gender", "Care leaver", "Mother's job"}
    assert {name for name, column in columns.items() if column.kind == "category"} == categories
    assert columns["Survey answer"].kind == "text"
    assert {name: column.unknown for name, column in columns.items() if column.unknown} == {
        "Entry score": ("absent",),
        "Distance": ("-999",),
    }


def test_protection_reasons_and_ratios(draft):
    config = draft.config()
    assert {name for name, column in config.columns.items() if column.protected} == {
        "Gender",
        "Age",
        "Care leaver",
    }
    assert len(config.columns["Age"].groups) == 2
    assert not config.columns["Mother's job"].may_be_reason
    assert config.list.programme == "Programme"
    assert [rule.ratio for rule in config.derived.values()] == [
        ("Sem 1 units passed", "Sem 1 units attempted")
    ]


def test_few_valued_columns_that_are_not_recognised_wait_for_the_user(draft):
    assert draft.unconfirmed == ["X7", "X8", 'Zone "A".b\\']
    config = draft.config()
    assert not set(draft.unconfirmed) & set(config.inputs("later"))
    assert {"Programme", "Entry score", "Distance", "Project"} <= set(config.inputs("later"))


def test_checkpoints_come_from_names_and_from_what_current_students_lack(draft):
    config = draft.config()
    assert config.target.classes == ("Left", "Stayed")
    assert config.target.checkpoint_names == ("entry", "semester_1", "semester_2", "later")
    assert [config.known_at(name) for name in ("Age", "Sem 2 GPA", "Project")] == [
        "entry",
        "semester_2",
        "later",
    ]


def test_the_draft_loads_its_file_unedited(draft, path, blank_loader):
    assert load_file(blank_loader.connection, draft.config(), "students", path).added == ROWS
    assert "000-00" not in str(blank_loader.stored("students"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("No", "Statsu", "Left"), 'Is it "Status"?'),
        (("No", "Status", "Lft"), 'Did you mean "Left"?'),
        (("No", "Status", "Left", ["Gendr"]), 'Did you mean "Gender"?'),
        (("No", "Age", "20"), "--at-risk '<10'"),
        (("No", "Age", "<5"), "on one side"),
        (("Gender", "Status", "Left"), '"Gender" is the same in rows that differ'),
    ],
)
def test_wrong_arguments_are_explained(path, arguments, cause):
    with pytest.raises(ScorerError) as caught:
        draft_recorded(path, *arguments)
    assert cause in str(caught.value)


def test_birth_dates_tell_people_apart_and_marks_of_two_periods_are_compared(export, blank_loader):
    table = export[["No", "Sem 2 GPA", "Status"]].assign(
        **{"Sem 1 GPA": export["X8"], "Data de nascimento": pd.date_range("2000-01-01", periods=ROWS)}
    )
    config = draft_recorded(table, "No", "Status", "Left").config()
    assert config.records.students.identifiers == ("Data de nascimento",)
    assert [rule.difference for rule in config.derived.values()] == [("Sem 2 GPA", "Sem 1 GPA")]
    load_records(blank_loader.connection, config, "students", table)
    assert "2000-01" not in str(blank_loader.stored("students"))


def test_numbers_with_units_are_numbers_unless_the_units_differ(export, blank_loader):
    table = export[["No", "Status"]].assign(
        Distance=[f"{row / 10} km" if row % 9 == 0 else row / 10 for row in range(ROWS)],
        Commute=[f"{row % 5 * 15} min" for row in range(ROWS)],
        Fees=[f"{row + 100} EUR" for row in range(ROWS)],
    )
    config = draft_recorded(table.set_index("No"), "No", "Status", "Left").config()
    assert config.inputs("entry") == ("Distance", "Commute", "Fees")
    assert config.columns["Commute"].label == "Commute (min)"
    load_records(blank_loader.connection, config, "students", table.set_index("No"))
    assert blank_loader.stored("students")[9]["attributes"] == {"Distance": 0.9, "Commute": 60, "Fees": 109}

    table.loc[1, "Distance"] = "800 m"
    with pytest.raises(ScorerError, match="is in m, and others are in km"):
        draft_recorded(table, "No", "Status", "Left")


def test_with_nothing_known_at_entry_scoring_starts_later(export, tmp_path):
    export[["No", "Sem 1 units passed", "Sem 2 GPA", "Status"]].to_csv(tmp_path / "few.csv", index=False)
    config = draft_recorded(tmp_path / "few.csv", "No", "Status", "Left").config()
    assert config.target.checkpoint_names == ("semester_1", "semester_2")


@pytest.mark.parametrize(
    ("preset", "file", "at_risk"),
    [
        ("portalegre", "portalegre/data.csv", "dropout"),
        ("xapi", "xapi/xAPI-Edu-Data.csv", "l"),
        ("uci-student", "uci_student/student-mat.csv", "<10"),
        ("wou", "wou/Student Performance Prediction-Binary.csv", "W"),
    ],
)
def test_the_public_data_sets_are_drafted_as_their_presets_have_them(data_dir, preset, file, at_risk):
    def described(config):
        return {name: (column.kind, column.protected) for name, column in config.columns.items()}

    expected = preset_config(preset)
    drafted = draft_recorded(data_dir / file, None, expected.target.column, at_risk).config()
    assert described(drafted) == described(expected)
    assert drafted.target.cuts == expected.target.cuts
