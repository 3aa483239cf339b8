"""No small group is shown, and none can be worked out from the totals."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorer.scoring.summaries import cells_to_pool, pool_programmes, write_summaries


def summary(office, view="risk_summary", by="band"):
    rows = office.query(f"SELECT programme, {by}, n FROM student_risk.{view}", who="bi")
    return {(programme, name): n for programme, name, n in rows}


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(st.sampled_from([0, 1, 2, 4, 9, 10, 12, 60]), min_size=4, max_size=4), max_size=6))
def test_no_combination_of_totals_isolates_a_small_group(table):
    # Small programmes are pooled beforehand, and a band's total follows from its share.
    table = [row for row in table if sum(row) >= 10] + [[10, 15, 40, 200]]
    counts = {(f"p{p}", f"b{b}"): n for p, row in enumerate(table) for b, n in enumerate(row) if n}
    hidden = sorted(cells_to_pool(counts))
    assert all(n >= 10 for cell, n in counts.items() if cell not in hidden)

    # A group's size is known exactly when its indicator is in the row space of the known totals.
    names = sorted({name for cell in counts for name in cell})
    totals = np.array([[name in cell for cell in hidden] for name in names], float)
    unknown = np.eye(len(hidden)) - np.linalg.pinv(totals) @ totals
    groups = [(0, np.zeros(len(hidden)))]
    for cell, part in zip(hidden, unknown, strict=True):
        groups += [(size + counts[cell], left + part) for size, left in groups if size + counts[cell] < 10]
    assert all(np.abs(left).max() > 1e-6 for _, left in groups[1:])


def test_no_more_is_pooled_than_it_takes():
    counts = {(programme, band): 50 for programme in "abc" for band in "xyz"}
    assert cells_to_pool(counts) == set()
    assert len(cells_to_pool(counts | {("a", "x"): 3})) == 4


def test_a_small_programme_is_pooled_with_the_next_smallest():
    shown = pool_programmes({"Law": 3, "Art": 12, "Maths": 40})
    assert shown == {"Law": "Other programmes", "Art": "Other programmes", "Maths": "Maths"}


def test_the_two_summaries_and_the_run_agree(office):
    office.query(
        "UPDATE scorer.predictions SET programme = 'Latin' WHERE student_id IN ('0000001', '0000002')"
    )
    office.query("UPDATE scorer.predictions SET programme = NULL WHERE student_id > '0000170'")
    write_summaries(office.connection(), 10)
    sizes = Counter()
    for (programme, _), n in summary(office).items():
        sizes[programme] += n
    assert sizes == {"Other programmes": 32, "Programme 0": 84, "Programme 1": 84}
    assert all(n == sizes[cell[0]] for cell, n in summary(office, "branch_summary", "branch").items())
    assert office.query("SELECT sum(n * mean) / sum(n) FROM student_risk.risk_summary") == [
        (pytest.approx(0.5),)
    ]
    engagement = "SELECT DISTINCT mean FROM student_risk.branch_summary WHERE branch = 'engagement'"
    assert office.query(engagement) == [(-0.25,)]


def test_earlier_terms_stay_and_a_tiny_college_shows_nothing(office):
    before = summary(office)
    office.query("UPDATE scorer.runs SET term_code = 'next', students_scored = 9 WHERE run_id = 10")
    office.query("DELETE FROM scorer.students WHERE student_id > '0000009'")
    write_summaries(office.connection(), 10)
    assert office.query("SELECT DISTINCT term_code FROM student_risk.risk_summary") == [("now",)]
    assert summary(office) == before
    assert office.query("SELECT students_scored FROM student_risk.runs WHERE published") == [(None,)]
