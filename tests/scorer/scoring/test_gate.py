import numpy as np
import pytest

from scorer.scoring.gate import judge

STUDENTS = np.arange(2000)
CHAMPION = np.full(2000, 0.5)
BASE_RATE = np.full(2000, 0.7)
WOBBLE = np.tile([-1.0, 1.0], 1000)


@pytest.mark.parametrize(
    ("shift", "spread", "settings", "promoted"),
    [
        (-0.02, 0.1, {}, True),
        (-0.002, 0.1, {}, False),
        (-0.001, 0.001, {}, True),
        (-0.001, 0.001, {"same_recipe": True}, False),
        (-0.02, 0.1, {"same_recipe": True}, True),
        (0.002, 0.1, {"newer_labels": True}, True),
        (0.003, 0.1, {"newer_labels": True}, False),
        (-0.02, 0.1, {"pinned": True, "newer_labels": True}, False),
    ],
)
def test_against_a_champion(shift, spread, settings, promoted):
    verdict = judge(CHAMPION + shift + spread * WOBBLE, BASE_RATE, CHAMPION, STUDENTS, **settings)
    assert verdict.promoted == promoted
    assert verdict.figures["difference"] == pytest.approx(shift)


@pytest.mark.parametrize(("loss", "promoted"), [(0.69, True), (0.7, False), (np.nan, False)])
def test_with_no_champion_it_only_has_to_beat_the_base_rate(loss, promoted):
    assert judge(np.full(2000, loss), BASE_RATE, None, STUDENTS).promoted == promoted


def test_one_students_many_terms_are_not_independent_evidence():
    candidate = CHAMPION - 0.02 + 0.1 * np.sort(WOBBLE)
    assert judge(candidate, BASE_RATE, CHAMPION, STUDENTS).promoted
    assert not judge(candidate, BASE_RATE, CHAMPION, STUDENTS // 200).promoted
