"""The forecast's intervals on made-up colleges, and its view and command on a real run."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from scorer.scoring.cells import Cells
from scorer.scoring.forecast import Errors, errors_of, forecast
from scorer.service import Service

TERMS, PROGRAMMES, STUDENTS = 40, 20, 4_000


def college(by_year, by_programme):
    """Each term's students share one error, and each programme's another."""
    random = np.random.default_rng(0)
    term, programme = (
        np.repeat(np.arange(TERMS), STUDENTS),
        random.integers(PROGRAMMES, size=TERMS * STUDENTS),
    )
    chance = random.beta(2, 6, len(term))
    shared = random.normal(0, by_year, (TERMS, 1)) + random.normal(0, by_programme, (TERMS, PROGRAMMES))
    happened = random.random(len(term)) < expit(logit(chance) + shared[term, programme])
    return pd.DataFrame(
        {"term": term, "programme": programme, "entry_term": "", "chance": chance, "happened": happened}
    )


@pytest.mark.parametrize(("by_year", "by_programme"), [(0, 0), (0.2, 0.3)])
def test_intervals_are_as_wide_as_the_colleges_own_errors_need(by_year, by_programme):
    students = college(by_year, by_programme)
    errors = errors_of(students[students["term"] < 20], np.arange(TERMS) + 2)
    assert errors.college == pytest.approx(by_year, abs=0.1)
    assert errors.programme == pytest.approx(by_programme, abs=0.07)
    covered = {"own": [], "luck alone": []}
    for _, term in students[students["term"] >= 25].groupby("term"):
        chance = term["chance"]
        sums = term.assign(students=1, expected_0=chance, variance_0=chance * (1 - chance))
        real = term.groupby("programme")["happened"].sum()
        for name, sizes in (("own", errors), ("luck alone", Errors(0, 0, 0))):
            rows = forecast(Cells(sums, ["left"]), {"left": sizes})[1:]
            covered[name] += [row["low"] <= real[row["programme"]] <= row["high"] for row in rows]
    assert 0.85 <= np.mean(covered["own"]) <= 0.97
    assert (np.mean(covered["luck alone"]) < 0.7) == bool(by_year)


def test_the_view_adds_up_the_scores_by_programme_and_entry_term(published_college, open_office):
    site = published_college
    found = Service(site.url, site.config).forecast()
    expected = site.query("""
        SELECT programme, entry_term, count(*), sum(risk) FROM student_risk.current_scores, LATERAL (
            SELECT term_code AS entry_term FROM scorer.enrolments JOIN scorer.terms USING (term_code)
            WHERE student_id = current_scores.student_id ORDER BY starts_on LIMIT 1
        ) AS entry GROUP BY CUBE (programme, entry_term)
    """)
    rows = site.query("SELECT programme, entry_term, students, expected FROM student_risk.forecast")
    assert {row[:3]: row[3] for row in rows} == pytest.approx({row[:3]: row[3] for row in expected})
    assert len(rows) == len(expected) == len(found)
    assert found.at[0, "students"] == 300
    assert ((found["low"] <= found["expected"]) & (found["expected"] <= found["high"])).all()
    [(everybody,)] = site.query("""
        SELECT sum(expected) FROM student_risk.outcome_forecast
        WHERE programme IS NULL AND entry_term IS NULL AND NOT first_years
    """)
    assert everybody == pytest.approx(300)

    printed = " ".join(site.cli.ok("forecast").split())
    assert f"and {round(found.at[0, 'expected'])} to have left" in printed
    assert "first-years" in printed
    assert "rounded to fives" in open_office(site.url).cli("bi").ok("forecast")
    assert "no forecast for a target 'mian'" in site.cli("forecast", "--target", "mian").stderr
