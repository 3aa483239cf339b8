"""The rule itself, on values. tests/scorer/test_disclosure_nights.py holds the views and reports to it."""

from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from scorer import disclosure
from scorer.disclosure import Census


def test_a_rate_and_its_interval_fit_many_counts():
    fitting = defaultdict(set)
    for students in range(23, 38):
        for hits in range(students + 1):
            fitting[disclosure.rate(hits, students)].add((hits, students))
    for counts in fitting.values():
        for which in (lambda hits, n: hits, lambda hits, n: n, lambda hits, n: n - hits):
            assert len({which(*each) for each in counts}) >= 3
    assert disclosure.rate(1, 22) is None


@pytest.mark.parametrize("parts", [2, 3])
def test_a_known_total_gives_away_no_small_part(parts):
    fitting = defaultdict(list)
    for counts in product(range(18), repeat=parts):
        shown = disclosure.rounded_parts(np.array(counts))
        assert (shown % 5 == 0).all()
        assert np.abs(shown - counts).max() <= 3
        fitting[sum(counts), *shown].append(counts)
    for (total, *shown), worlds in fitting.items():
        if total and max(shown) < 15:
            assert all(len(set(part)) > 1 for part in zip(*worlds, strict=True) if min(part) < 5), worlds


@settings(derandomize=True, max_examples=100, deadline=None)
@given(arrays(int, array_shapes(min_dims=2, max_dims=2, max_side=5), elements=st.integers(0, 25)))
def test_named_cells_leave_no_small_remainder_in_any_row_or_column(sizes):
    hidden = disclosure.unnamed_cells(sizes)
    assert (sizes[~hidden & (sizes > 0)] >= 10).all()
    for axis in (0, 1):
        left, whole = (sizes * hidden).sum(axis), sizes.sum(axis)
        assert ((left == 0) | (left >= 10) | (left == whole)).all()


def test_no_more_is_left_unnamed_than_it_takes():
    sizes = np.full((3, 3), 50)
    assert not disclosure.unnamed_cells(sizes).any()
    sizes[0, 0] = 3
    assert disclosure.unnamed_cells(sizes).sum() == 4


def test_a_census_counts_each_changed_student_once():
    students = np.random.default_rng(0).integers(2**63, size=3_000)
    groups, scores = np.array(["a", "b", "c"] * 1_000, dtype=object), np.arange(3_000) % 7
    before = Census.of(students, [groups], [scores])
    assert before.changed(Census.of(students[::-1], [groups[::-1]], [scores[::-1]])) == 0
    groups[3:5], scores[4:9] = "z", 99
    after = Census.of(students[3:], [groups[3:]], [scores[3:]])
    assert (after.moved(before), after.changed(before)) == (5, 9)
