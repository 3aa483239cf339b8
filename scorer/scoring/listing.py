"""Ranks the scored students, cuts the list to its capacity, and records who is not on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scorer.config.target import IN_TERM
from scorer.records.snapshot import id_hashes
from scorer.scoring.facts import actions_of
from scorer.scoring.scores import ScoredCohort, programmes_of
from scorer.store import scores as stored
from scorer.store.runs import Run
from scorer.targets import Target

# During the term, a listed student gives way only to one whose odds of risk are this many times theirs.
STAYING_ODDS = 1.3


@dataclass(frozen=True)
class Listing:
    """Tonight's list."""

    # The listed students' ids, in order of rank.
    listed: pd.Series
    # Each band's lowest risk, from the highest band down.
    bands: dict[str, float]
    # How many current students have no score.
    unscored: int


def publish_list(run: Run, target: Target, scored: Sequence[ScoredCohort]) -> Listing:
    """Writes the main target's bands, its list, and the students whom it could not score."""
    settings = target.config.list
    students = for_ranking(scored)
    if settings.per == "programme":
        students["group"] = [name for cohort in scored for name in programmes_of(cohort.examples).to_pylist()]
    elif settings.per == "adviser":
        students["group"] = students["student_id"].map(stored.read_advisers(run.connection))
    students["passed_over"] = students["student_id"].isin(stored.read_snoozed(run.connection))
    if IN_TERM in target.current:
        before = stored.read_listed(run.connection, target.config.target.question)
        students["stays"] = students["student_id"].isin(before)
    listed = cut_list(students, settings.capacity)
    bands = band_floors(students["risk"].to_numpy(), settings.bands)
    unscored = _unscored(target, scored)

    stored.write_unscored(run.connection, unscored)
    stored.write_actions(run.connection, actions_of(target.config))
    stored.write_bands(run, bands.items())
    stored.write_list(run, listed)
    shown = listed["student_id"][~students["passed_over"][listed.index]]
    return Listing(shown, bands, sum(map(len, unscored.values())))


def for_ranking(scored: Sequence[ScoredCohort]) -> pd.DataFrame:
    """The scored students as `cut_list` takes them, all in one group."""
    nobody = pd.DataFrame({"student_id": pd.Series(dtype="str"), "risk": np.empty(0)})
    cohorts = (pd.DataFrame({"student_id": each.examples.student_ids, "risk": each.risk}) for each in scored)
    return pd.concat([nobody, *cohorts], ignore_index=True).assign(group=0)


def cut_list(students: pd.DataFrame, capacity: int | float) -> pd.DataFrame:
    """The highest risks of each `group`, ranked.

    One who is `passed_over` takes no place. Above the cut they keep their row, with the rank of the next
    student, so that they are back as soon as their snooze ends.
    One who `stays` was listed before, and keeps their place until they are clearly below the cut.
    Students with no group make one of their own, so that they are not overlooked.
    Ties go by a hash of the id, as ids often follow cohorts.
    """
    sizes = students.groupby("group", dropna=False)["risk"].transform("size")
    students = students.assign(places=capacity if isinstance(capacity, int) else _share_of(sizes, capacity))
    students = students.assign(
        takes=1 - students.get("passed_over", 0), tie=id_hashes(students["student_id"])
    )
    risk, odds = students["risk"], np.where(students.get("stays", False), STAYING_ODDS, 1)
    claims = _ranked(students, risk * odds / (1 + risk * (odds - 1)))
    listed = claims[claims["group_rank"] <= claims["places"]]
    listed = _ranked(listed, listed["risk"])
    return listed.assign(rank=listed["takes"].cumsum() - listed["takes"] + 1)[
        ["student_id", "rank", "group_rank"]
    ]


def _ranked(students: pd.DataFrame, by: pd.Series) -> pd.DataFrame:
    ranked = students.take(np.lexsort((students["tie"], -by.to_numpy())))
    return ranked.assign(
        group_rank=ranked.groupby("group", dropna=False)["takes"].cumsum() - ranked["takes"] + 1
    )


def band_floors(risk: np.ndarray, shares: dict[str, float]) -> dict[str, float]:
    """The lowest risk of each band, where each reaches down to its share of the students."""
    falling = np.append(np.sort(risk)[::-1], 0.0)
    return {
        band: 0.0 if share == 1 else float(falling[_share_of(len(risk), share) - 1])
        for band, share in shares.items()
    }


def _unscored(target: Target, scored: Sequence[ScoredCohort]) -> dict[str, pd.Series]:
    reasons = dict(target.not_scored)
    for checkpoint, examples in target.current.items():
        if all(cohort.examples.checkpoint != checkpoint for cohort in scored):
            reasons[f"There is no eligible model for {checkpoint}"] = examples.student_ids
    return reasons


def _share_of(count: int | pd.Series, share: float) -> np.ndarray:
    """Rounded down, but never to nobody. The nudge keeps 0.29 of 100 at 29."""
    return np.maximum(1, np.floor(count * share + 1e-9)).astype(int)
