import numpy as np
import pandas as pd

from scorer.scoring.reasons import AFTER_OPTIONAL_TERM, Wording


def words(facts, **settings):
    frame = pd.DataFrame(facts)
    wording = Wording(source="x", feature="x", branch="academic", label="units passed", value="x", **settings)
    return wording.words(frame, np.arange(len(frame))).to_pylist()


def test_a_template_quotes_the_record_and_never_invents_a_value():
    facts = {"x": np.float32([2, 2.3333, np.nan]), "of": [6, np.nan, 6]}
    assert words(facts, template=("passed ", "x", " of ", "of", " units"), typical=5.0) == [
        "passed 2 of 6 units; typical is 5",
        "units passed: 2.33; typical is 5",
        "units passed: not recorded",
    ]


def test_codes_are_resolved_whatever_their_case():
    facts = {"x": pd.Categorical(["n", "Y", "?"])}
    assert words(facts, template=("fees ", "x", ""), labels={"x": {"N": "overdue", "y": "paid"}}) == [
        "fees overdue",
        "fees paid",
        "fees ?",
    ]


def test_earlier_terms_are_told_where_the_latest_value_would_mislead():
    facts = {"x": [6.0, 2.0], "mean": [2.5, 3.0]}
    assert words(facts, typical=5.0, past="mean", typical_past=4.5) == [
        "units passed: 6, with an average so far of 2.5; typical is 5",
        "units passed: 2; typical is 5",
    ]


def test_before_results_are_out_it_says_which_term_it_means():
    facts = {"x": [1.0, 2.0, np.nan], "mean": [1.0, 3.0, np.nan], AFTER_OPTIONAL_TERM: [0, 1, np.nan]}
    assert words(facts, from_last_term=True, typical=5.0, past="mean", typical_past=4.5) == [
        "in their previous term, units passed: 1; typical is 5",
        "units passed: averaged 3 across terms; typical is 4.5",
        "units passed: none from their previous term",
    ]
