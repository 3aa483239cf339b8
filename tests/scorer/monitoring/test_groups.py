"""Groups are named as the config says, and none under 10 shows."""

import numpy as np
import pandas as pd
import pytest

from scorer.monitoring.groups import groupings
from tests.monitored import recorded_target


def sizes_of(table, pairs=(), **column):
    columns = {name: {"protected": True} | column for name in table}
    target = recorded_target(pd.DataFrame(table).assign(outcome="left"), columns, monitoring={"pairs": pairs})
    *_, last = groupings(target.examples("entry"))
    return {name: int((last.codes == code).sum()) for code, name in enumerate(last.names)}


def repeated(**counts):
    return np.repeat(list(counts), list(counts.values()))


@pytest.mark.parametrize(
    ("counts", "shown"),
    [
        ({"f": 50, "m": 40}, {"f": 50, "m": 40}),
        ({"f": 50, "m": 40, "x": 3}, {"f and smaller groups": 53, "m": 40}),
        ({"f": 50, "x": 9}, {"f and smaller groups": 59}),
        ({"f": 50, "x": 9, "y": 1}, {"f": 50, "(smaller groups)": 10}),
        ({"x": 5, "y": 4}, {}),
    ],
)
def test_small_groups_are_unnamed_and_leave_no_remainder(counts, shown):
    assert sizes_of({"sex": repeated(**counts)}) == shown


def test_labels_name_the_groups_and_missing_is_a_group():
    column = [*repeated(f=10, F=5, w=5, Other=6, other=6), *[None] * 11]
    assert sizes_of({"sex": column}, labels={"F": "women", "w": "women"}) == {
        "Other": 12,
        "women": 20,
        "(not known)": 11,
    }


def test_numbers_are_cut_at_the_configs_groups_or_else_at_quartiles():
    ages = {"age": np.repeat(np.arange(18, 38), 5)}
    assert sizes_of(ages, groups=[21, 25]) == {"under 21": 15, "21 to under 25": 20, "25 and over": 65}
    assert list(sizes_of(ages).values()) == [25] * 4
    assert sizes_of({"flag": np.repeat([0, 1], 20)}) == {"0": 20, "1": 20}


def test_a_small_cell_of_a_pair_takes_a_rectangle_with_it():
    cells = repeated(fa=3, ma=30, fb=20, mb=25, fc=60, mc=70)
    table = {"sex": [cell[0] for cell in cells], "origin": [cell[1] for cell in cells]}
    assert sizes_of(table, [("sex", "origin")]) == {"f & c": 60, "m & c": 70}
