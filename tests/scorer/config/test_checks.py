import tomllib

import pytest

from scorer.config import parse_config
from scorer.errors import ScorerError

COLUMNS = """
[columns]
course = { kind = "category", branch = "academic" }
sex = { kind = "category", protected = true }
father = { kind = "category", branch = "family", reason = false }
"""
RECORDED = f"""
[target]
kind = "recorded"
column = "result"
classes = ["left", "stayed"]
at_risk = "LEFT"
checkpoints = [{{ name = "entry" }}, {{ name = "midterm", reached = "mark" }}]
{COLUMNS}mark = {{ kind = "number", branch = "academic", known = "midterm" }}
"""
PERSISTENCE = f"""
[target]
kind = "persistence"
{COLUMNS}gpa = {{ record = "enrolments", kind = "number", branch = "academic" }}
"""
NUMBER = {"kind": "number", "branch": "academic"}
GRADES = {"courses": {"pass_mark": 1}}


def overlaid(base, changes):
    return base | {
        name: overlaid(base[name], value) if isinstance(base.get(name), dict) else value
        for name, value in changes.items()
    }


def only_mistake(text, changes):
    parse_config(tomllib.loads(text))
    with pytest.raises(ScorerError, match="has a mistake") as caught:
        parse_config(overlaid(tomllib.loads(text), changes))
    return str(caught.value)


def test_what_advisers_are_shown_is_stored_and_is_no_input():
    shown = {"contact": {"email": "E-mail", "phone": "Mobile", "show": ["Hall", "course"]}}
    plain = parse_config(tomllib.loads(PERSISTENCE))
    config = parse_config(tomllib.loads(PERSISTENCE) | shown)
    assert {"E-mail", "Mobile", "Hall"} <= config.columns_of("students").keys()
    assert config.inputs("term_end") == plain.inputs("term_end")
    assert parse_config(config.model_dump(mode="json")) == config
    for contact, advice in [
        ({"show": ["sex"]}, "is protected"),
        ({"show": ["SEX"]}, 'under columns: "sex"'),
        ({"email": "course"}, "never an input"),
    ]:
        assert advice in only_mistake(PERSISTENCE, {"contact": contact})


def checkpoints(first=None, second="mark"):
    return {
        "target": {
            "checkpoints": [{"name": "entry", "reached": first}, {"name": "midterm", "reached": second}]
        }
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"target": {"at_risk": "lft"}},
            'target.at_risk: "lft" is not one of target.classes. Did you mean "left"?',
        ),
        ({"target": {"classes": ["left", "Left "]}}, "twice"),
        ({"target": {"cuts": [1, 2]}}, "2 classes need 1"),
        ({"target": {"classes": ["left", "b", "c"], "cuts": [2, 1]}}, "should rise"),
        ({"target": {"column": "Student ID"}}, "is also the student's id"),
        (checkpoints(first="course"), "checkpoints[1].reached: every student"),
        (checkpoints(second=None), "checkpoints[2].reached: is needed"),
        (checkpoints(second="marks"), 'Did you mean "mark"?'),
        (checkpoints(second="course"), '"course" is known at "entry"'),
        ({"columns": {"x": NUMBER | {"known": "midtrem"}}}, 'Did you mean "midterm"?'),
        ({"columns": {"x": {"kind": "number"}}}, "columns.x.branch: is needed"),
        ({"model": {"protected_inputs": True}}, "columns.sex.branch: is needed"),
        ({"columns": {f"x{n}": {"kind": "number", "branch": f"b{n}"} for n in range(11)}}, "13 branches"),
        (
            {"columns": {name: {"protected": True} for name in ("course", "father", "mark")}},
            "none is an input",
        ),
        ({"columns": {"Result": NUMBER}}, "is the outcome"),
        ({"columns": {"STUDENT ID": NUMBER}}, "is the student's id"),
        ({"columns": {"mark [mean]": NUMBER}}, "cannot be a column's name"),
        ({"columns": {"x": NUMBER | {"record": "enrolments", "known": "entry"}}}, "has no enrolments"),
        ({"columns": {"x": NUMBER | {"groups": [3, 2]}}}, "should rise"),
        ({"columns": {"x": NUMBER | {"labels": {"1": "one"}}}}, "are for a category"),
        ({"columns": {"mark": {"reason": "{valu}"}}}, 'Did you mean "value"?'),
        ({"columns": {"mark": {"reason": "{value} for a {sex}"}}}, "protected or barred"),
        ({"columns": {"mark": {"reason": "{father}"}}}, "protected or barred"),
        ({"columns": {"course": {"reason": "{mark}"}}}, 'not known until "midterm"'),
        (
            {
                "columns": {"course": {"reason": "{d}"}, "x": NUMBER},
                "derived": {"d": {"ratio": ["x", "mark"]}},
            },
            "until",
        ),
        ({"derived": {"d": {}}}, "exactly one"),
        ({"derived": {"d": {"ratio": ["mark", "course"]}}}, "is a category, not a number"),
        ({"derived": {"d": {"difference": ["mark", "marc"]}}}, 'Did you mean "mark"?'),
        ({"derived": {"mark": {"ratio": ["mark", "mark"]}}}, "has this name"),
        ({"model": {"challengers": ["branch-net"]}}, 'Did you mean "branchnet"?'),
        ({"list": {"programme": "corse"}}, 'Did you mean "course"?'),
        ({"list": {"programme": "mark"}}, "not a category"),
        ({"list": {"programme": "sex"}}, "is protected"),
        ({"list": {"per": "programme"}}, "list.programme: is needed"),
        ({"list": {"bands": {"a": 0.5, "b": 0.2, "c": 1}}}, "should rise"),
        ({"list": {"bands": {"a": 0.5}}}, "the last should be 1"),
        ({"monitoring": {"pairs": [["sex", "course"]]}}, "not a protected column"),
        ({"records": {"encoding": "klingon"}}, "not an encoding"),
        ({"sources": {"enrolments": {"path": "x"}}}, "has no enrolments"),
        ({"sources": {"students": {"path": "x", "query": "y"}}}, "exactly one"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_settings_that_do_not_fit_a_recorded_target(changes, message):
    assert message in only_mistake(RECORDED, changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"columns": {"gpa": {"known": "entry"}}}, 'Choose from "term_start", "term_end"'),
        ({"columns": {"gpa": {"rollup": "gpa"}}}, "records.courses.grades: is needed"),
        (
            {"columns": {"gpa": {"rollup": "gpa", "known": "term_start"}}, "records": GRADES},
            "comes from grades",
        ),
        ({"columns": {"course": {"rollup": "gpa"}}, "records": GRADES}, 'needs record = "enrolments"'),
        ({"records": {"students": {"number_rows": True}}}, "real ids"),
        ({"records": {"outcomes": {"years_to_award": ["years"]}}}, "needs records.seasons"),
        ({"records": {"seasons": {"FALL": {"starts": "02-30", "results": "12-01"}}}}, "every year has"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_settings_that_do_not_fit_a_persistence_target(changes, message):
    assert message in only_mistake(PERSISTENCE, changes)
