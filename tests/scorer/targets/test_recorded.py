from datetime import date

import pytest
from psycopg.types.json import Jsonb

from scorer.config import parse_config
from scorer.errors import ScorerError
from scorer.records.snapshot import read_records
from scorer.targets import open_target

TARGET = {
    "kind": "recorded",
    "column": "result",
    "classes": ["Stayed", "Left"],
    "at_risk": "left",
    "checkpoints": [{"name": "entry"}, {"name": "midterm", "reached": "mark"}],
}
LONG_NAME = 'a 100% "long" column name, ' * 4
COLUMNS = {
    LONG_NAME: {"kind": "category", "branch": "family"},
    "sex": {"kind": "category", "branch": "family", "protected": True},
    "mark": {"kind": "number", "branch": "academic", "known": "midterm"},
}


@pytest.fixture
def cohorts_of(connection):
    def build(rows, as_of=None, **settings):
        connection.cursor().executemany(
            "INSERT INTO scorer.students (student_id, outcome, attributes) VALUES (%s, %s, %s)",
            [(student, outcome, Jsonb(values)) for student, outcome, values in rows],
        )
        config = parse_config({"target": TARGET, "columns": COLUMNS} | settings)
        return open_target(read_records(connection, config), config, as_of)

    return build


ROWS = [
    ("0012345", "LEFT", {LONG_NAME: "NA"}),
    ("12345", "Stayed", {LONG_NAME: 'two\nlines, "quoted"', "mark": 12.5}),
    ("entrant", None, {}),
    ("marked", None, {"mark": 0}),
]


def test_each_student_is_scored_at_the_last_checkpoint_reached(cohorts_of):
    current = cohorts_of(ROWS).current
    assert {name: list(found.student_ids) for name, found in current.items()} == {
        "entry": ["entrant"],
        "midterm": ["marked"],
    }


def test_a_checkpoint_trains_on_those_who_reached_it_with_what_was_known(cohorts_of):
    target = cohorts_of(ROWS)
    entry, midterm = (target.examples(name).dataset() for name in ("entry", "midterm"))
    assert (entry.classes, list(entry.labels)) == (("Left", "Stayed"), [0, 1])
    assert entry.frame.to_dict("list") == {LONG_NAME: ["na", 'two\nlines, "quoted"']}
    assert (list(midterm.students), list(midterm.frame)) == (["12345"], [LONG_NAME, "mark"])


def test_a_protected_column_is_an_input_only_by_choice(cohorts_of):
    assert "sex" in cohorts_of(ROWS, model={"protected_inputs": True}).examples("entry").dataset().frame


def test_a_mark_is_cut_into_classes(cohorts_of):
    target = TARGET | {"classes": ["fail", "pass"], "at_risk": "fail", "cuts": [10]}
    target = cohorts_of([("a", "9.9", {}), ("b", "10", {}), ("c", None, {})], target=target)
    assert list(target.examples("entry").labels) == [0, 1, -1]


def test_as_of_is_refused(cohorts_of):
    with pytest.raises(ScorerError, match="no dates"):
        cohorts_of(ROWS, date(2020, 1, 1))


def test_with_every_outcome_known_there_is_nobody_to_score(cohorts_of):
    with pytest.raises(ScorerError, match="nobody to score"):
        _ = cohorts_of(ROWS[:2]).current


def test_text_in_a_number_column_is_named_but_not_quoted(cohorts_of):
    with pytest.raises(ScorerError, match="'mark' a number") as caught:
        cohorts_of([("a", None, {"mark": "secret"})])
    assert "secret" not in str(caught.value)
