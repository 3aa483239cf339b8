"""What the draft does not recognise, it does not trust."""

import numpy as np
import pandas as pd
import pytest

from scorer.config.presets import preset_config
from scorer.records.drafting import Request, draft_config

ROWS = 200
HEADERS = (
    "raca cor_raca raza etnia deficiencia discapacidad estado_civil sexe geslacht Geschlecht cinsiyet uyruk "
    "Staatsangehörigkeit herkomst 性别 male female foreign ell iep SEXID DIFFLEARN1 SPBPERS_ETHN_CODE "
    "SPBPERS_CITZ_CODE SPBPERS_MRTL_CODE SPBPERS_RELG_CODE ETHNIC_GRP_CD genero nationalité leeftijd Alter "
    "yaş Płeć Religionszugehörigkeit cittadinanza RELBLF MAR_STATUS Mother_ethnicity Family_status Пол"
)
VALUES = [
    ["M", "F", "U"],
    ["H", "F"],
    ["männlich", "weiblich", "divers"],
    ["Branca", "Parda", "Preta"],
    ["White", "Black or African American", "Two or more races"],
    ["None", "Jewish", "Catholic", "Muslim"],
    ["Solteiro", "Casado"],
    ["Deutschland", "Türkei", "Polen"],
    ["Domestic", "International"],
]


def draft_with(columns, **options):
    rng = np.random.default_rng(0)
    table = {"id": range(ROWS), "Score": rng.integers(40, 99, ROWS), "left": rng.choice(["yes", "no"], ROWS)}
    table |= {name: rng.choice(values, ROWS) for name, values in columns.items()}
    return draft_config(
        Request(pd.DataFrame(table), student_id="id", outcome="left", at_risk="yes", **options)
    )


def protected(draft):
    return [name for name, column in draft.config().columns.items() if column.protected]


def inputs(draft):
    config = draft.config()
    return set(config.inputs(config.target.checkpoint_names[-1]))


def test_protected_columns_are_known_by_their_headers():
    draft = draft_with(dict.fromkeys(HEADERS.split(), (1, 2, 3)))
    assert protected(draft) == HEADERS.split()
    assert inputs(draft) == {"Score"}


def test_protected_columns_are_known_by_their_values():
    columns = {f"x{place}": values for place, values in enumerate(VALUES)}
    columns |= {"Admission type": ["White", "Asian"], "Course": ["Male", "Female"]}
    assert protected(draft_with(columns)) == list(columns)


def test_columns_about_study_stay_inputs():
    columns = {
        "Major": ["Asian Studies", "International Business", "Chinese"],
        "Route": [1, 2, 3],
        "Campus": ["M", "W"],
        "Fees overdue": ["Y", "N"],
        "Chemistry grade": [1, 2, 3, 4],
        "SHRTTRM_ASTD_CODE_EOT": ["GS", "AP"],
        "nota_ingresso": range(500, 700),
        "zzz": np.linspace(-3, 3, 150),
    }
    assert inputs(draft_with(columns)) == {"Score", *columns}


def test_what_could_be_protected_is_stored_and_waits_for_the_user():
    columns = {
        "iwi": ["a", "b", "c"],
        "Scholarship Sami": [0, 1],
        "Student type": ["New", "Transfer", "International"],
        "Entry group": ["Under 21", "21-24", "25+"],
        "Medical note": [0, 1],
        "q1": [1, 2, 3, 4, 5, 6],
        "q2": [*range(17, 60), *[18, 19, 20] * 5],
        "q3": range(1960, 2006),
        "q4": [*range(1, 120), *[1] * 60],
    }
    draft = draft_with(columns)
    assert draft.unconfirmed == list(columns)
    assert inputs(draft) == {"Score"}
    assert "No protected column was found" in draft.text

    answered = draft_with(columns, inputs=["Q1"], protected="iwi")
    assert inputs(answered) == {"Score", "q1"}
    assert protected(answered) == ["iwi"]
    assert "No protected column was found" not in answered.text


def test_a_stata_files_descriptions_stand_in_for_its_headers(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(1, 4, ROWS) for name in ("q1", "q2", "q3", "left")})
    table.to_stata(
        tmp_path / "survey.dta", write_index=False, variable_labels={"q1": "Religion", "q2": "Major"}
    )
    draft = draft_config(Request(tmp_path / "survey.dta", outcome="left", at_risk="1"))
    assert (protected(draft), inputs(draft), draft.unconfirmed) == (["q1"], {"q2"}, ["q3"])
    assert draft.config().columns["q2"].label == "Major"


@pytest.mark.parametrize(
    ("preset", "file", "separator", "at_risk"),
    [
        ("portalegre", "portalegre/data.csv", ";", "Dropout"),
        ("xapi", "xapi/xAPI-Edu-Data.csv", ",", "L"),
        ("uci-student", "uci_student/student-por.csv", ";", "<10"),
        ("midfield", "midfield/j/student.csv.gz", ",", "1"),
    ],
)
def test_under_nonsense_headers_no_protected_column_is_an_input(data_dir, preset, file, separator, at_risk):
    config = preset_config(preset)
    table = pd.read_csv(data_dir / file, sep=separator, dtype=str, nrows=5_000)
    outcome = table.pop(config.recorded.column) if config.recorded else table.index % 2
    names = {name: f"zq{place}" for place, name in enumerate(table)}
    table = table.rename(columns=names).assign(outcome=outcome)
    draft = draft_config(Request(table, outcome="outcome", at_risk=at_risk))
    hidden = {names[name] for name, column in config.columns.items() if column.protected}
    assert hidden
    assert not hidden & inputs(draft)
