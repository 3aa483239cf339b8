import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import expit

from scorer.config import parse_config
from scorer.demo.college import simulate_college
from scorer.records.snapshot import Records
from scorer.scoring.facts import gather_facts
from scorer.scoring.reasons import SMALLEST_EFFECT, Norm, Reasoner
from scorer.targets import open_target
from training.model import fit_model
from training.recipe import Recipe


def reasons_of(records, config):
    """Each current student's reasons, from a model that is trained on the others."""
    target = open_target(records, config)
    [(checkpoint, current)] = target.current.items()
    past = target.examples(checkpoint).labelled()
    model = fit_model(Recipe(), past.dataset())
    reasoner = Reasoner.learn(past, past.inputs().frame, model)
    frame = current.inputs().frame
    wordings, facts = gather_facts(current, frame, model)
    chosen = reasoner.choose(model.explain(frame, [each.source for each in wordings]).effects, facts, 3)
    found = pd.DataFrame(
        {"student": chosen.students, "effect": chosen.effects, "words": chosen.words.to_pylist()}
    )
    return found.assign(feature=[wordings[source].feature for source in chosen.sources]), current


@pytest.fixture(scope="module")
def cohort():
    """Most are on the route that loses most. Transfer students leave more, and have no test score."""
    rng, size = np.random.default_rng(0), 1_500
    route, transfer = rng.choice(["1", "2", "3"], size, p=[0.2, 0.6, 0.2]), rng.random(size) < 0.2
    hours, stayed_away = rng.integers(3, 19, size).astype(float), rng.random(size) < 0.15
    risk = expit(0.3 + 2 * (route == "2") + 1.5 * transfer + 1.5 * stayed_away - 0.22 * hours)
    values = {
        "route": pa.array(route).dictionary_encode(),
        "entry": pa.array(np.where(transfer, "T", "F")).dictionary_encode(),
        "test": pa.array(rng.normal(24, 4, size).round(), pa.float32(), mask=transfer),
        "attempted": pa.array(hours, pa.float32()),
        "earned": pa.array(hours - rng.integers(0, 2, size), pa.float32()),
        "survey": pa.array(rng.integers(1, 6, size), pa.float32(), mask=stayed_away),
    }
    columns = {
        name: {"kind": "number" if column.type == pa.float32() else "category", "branch": "academic"}
        for name, column in values.items()
    }
    columns["entry"] |= {"labels": {"t": "as a transfer"}, "reason": "entered {value}"}
    target = {"kind": "recorded", "column": "status", "classes": ["left", "stayed"], "at_risk": "left"}
    outcomes = pa.array(np.where(rng.random(size) < risk, "left", "stayed"), mask=np.arange(size) >= 1_200)
    nobody = {"student_id": pa.array([], pa.string()), "term_code": pa.array([], pa.string())}
    no_dates = pa.array([], pa.date32())
    records = Records.assemble(
        pa.table(
            {
                "term_code": nobody["term_code"],
                "starts_on": no_dates,
                "results_on": no_dates,
                "required": pa.array([], pa.bool_()),
            }
        ),
        pa.table({"student_id": [f"{number:04}" for number in range(size)], "outcome": outcomes}),
        values,
        pa.table(nobody),
        {},
        pa.table(nobody | {"kind": nobody["term_code"], "known_on": no_dates}),
    )
    found, current = reasons_of(records, parse_config({"target": target, "columns": columns}))
    return found, pd.DataFrame({name: current.values(name) for name in values})


def test_the_commonest_category_can_be_a_reason_and_the_safer_ones_cannot(cohort):
    found, values = cohort
    told = found[found["feature"] == "route"]
    assert set(told["words"]) == {"route: 2"}
    assert len(told) > 0.9 * (values["route"] == "2").sum()


def test_columns_that_tell_one_story_give_one_reason(cohort):
    found, values = cohort
    hours = found[found["feature"].isin(["attempted", "earned"])]
    assert hours["student"].is_unique
    assert set(np.flatnonzero(values["attempted"] <= 5)) <= set(hours["student"])


def test_a_blank_gives_way_to_the_fact_behind_it(cohort):
    found, values = cohort
    assert not found["words"].str.contains("test: not recorded").any()
    told = found.loc[found["words"] == "entered as a transfer", "student"]
    assert set(told) == set(np.flatnonzero(values["entry"] == "T"))


def test_a_blank_is_said_only_where_there_is_nothing_else(cohort):
    found, _ = cohort
    blank = found[found["words"] == "survey: not recorded"]
    assert len(blank)
    assert found["student"].value_counts()[blank["student"]].eq(1).all()


@pytest.fixture(scope="module")
def college():
    college = simulate_college(600)
    return reasons_of(college.records(), college.config)[0]


def test_no_reason_reads_as_good_news_or_is_too_small_to_matter(college):
    words = college["words"]
    assert words.str.contains("fees are overdue").any()
    assert not words.str.contains("fees are paid|has a scholarship").any()
    assert not any(re.search(r"passed (\d) of \1 ", text) for text in words)
    grades = words[college["feature"] == "grade_average"]
    assert len(grades) > 50
    for text in grades:
        value, typical = map(float, re.fullmatch(r"\D*([\d.]+); typical is ([\d.]+)", text).groups())
        assert value < typical
    assert college["effect"].min() >= SMALLEST_EFFECT


def test_before_results_are_out_a_reason_says_which_terms_it_means(college):
    grades = college.loc[college["feature"] == "grade_average", "words"].str.replace(
        r"[\d.]+", "N", regex=True
    )
    assert set(grades) >= {
        "in their previous term, grade average of N; typical is N",
        "grade average in an average term: N; typical is N",
    }


def test_a_ratio_that_was_worse_in_earlier_terms_is_quoted_over_them(college):
    told = college["words"].str.extract(r"pass rate in an average term: ([\d.]+); typical is ([\d.]+)")
    value, typical = told.dropna().astype(float).to_numpy().T
    assert len(value) and (value < typical).all()


def test_a_number_that_hardly_goes_with_risk_is_never_bad_news():
    values = pd.Series(np.arange(8_000.0))
    # Every other student is at risk, and so are those with the very highest values.
    for highest, any_bad in ((40, False), (400, True)):
        at_risk = ((values % 2 == 0) | (values >= len(values) - highest)).to_numpy()
        assert Norm.of(values, at_risk).is_bad(values).any() == any_bad
