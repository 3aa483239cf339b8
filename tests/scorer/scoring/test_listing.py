import pandas as pd
import pytest

from scorer.scoring.listing import cut_list


def students(risks, groups=0):
    return pd.DataFrame(
        {"student_id": [f"{n:04}" for n in range(len(risks))], "risk": risks, "group": groups}
    )


@pytest.mark.parametrize(
    ("count", "capacity", "listed"), [(100, 0.29, 29), (59, 0.1, 5), (4, 0.1, 1), (4, 25, 4)]
)
def test_equal_scores_never_overfill_the_list(count, capacity, listed):
    assert list(cut_list(students([0.5] * count), capacity)["rank"]) == list(range(1, listed + 1))


def test_ties_ignore_both_row_order_and_the_order_of_ids():
    tied = students([0.5] * 100)
    first, second = (list(cut_list(rows, 10)["student_id"]) for rows in (tied, tied[::-1]))
    assert first == second != list(tied["student_id"][:10])


def test_each_group_has_its_own_capacity_and_so_have_those_with_none():
    listed = cut_list(students([0.9, 0.8, 0.7, 0.2, 0.1], ["a", "a", "a", "b", None]), 2)
    assert listed.to_numpy().tolist() == [["0000", 1, 1], ["0001", 2, 2], ["0003", 3, 1], ["0004", 4, 1]]


def test_a_student_who_is_passed_over_frees_a_place():
    rows = students([0.9, 0.8, 0.7, 0.2]).assign(passed_over=[True, False, False, False])
    assert cut_list(rows, 0.5).to_numpy().tolist() == [["0000", 1, 1], ["0001", 1, 1], ["0002", 2, 2]]


def test_a_listed_student_stays_until_clearly_below_the_cut():
    students = pd.DataFrame({"student_id": ["new", "listed"], "group": 0, "stays": [False, True]})
    assert list(cut_list(students.assign(risk=[0.52, 0.5]), 1)["student_id"]) == ["listed"]
    assert list(cut_list(students.assign(risk=[0.7, 0.5]), 1)["student_id"]) == ["new"]
