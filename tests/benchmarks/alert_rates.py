"""False alarms and power on the simulated college: `python -m tests.benchmarks.alert_rates [COUNT SEED]`."""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np

from scorer.demo.college import simulate_college
from scorer.monitoring.drift import find_drift
from scorer.monitoring.fairness import audit_errors
from scorer.monitoring.group_figures import FALSE_NEGATIVES
from scorer.monitoring.published import ScoredExamples
from scorer.targets import open_target
from scorer.targets.examples import AT_RISK
from tests.monitored import audited, score, train_champion, with_tonights

STUDENTS, DROPOUTS_A_SIDE, GAP = 2_000, 500, 0.15
# Columns of tonight's term, or of the last. Shifting a student's own column would shift their past terms too.
SHIFTED = ("grade_average", "attendance", "weekly_logins", "days_late", "work_hours")
# The default list, and one that misses half the dropouts, where a gap is hardest to see.
SHARES = (0.1, 0.3)


def simulate(seed, students=STUDENTS, years=6):
    college = simulate_college(students, seed, years=years)
    return open_target(college.records(), college.config)


def drifted(cohorts, champion):
    return [alert.subject for alert in find_drift(cohorts, score(cohorts, champion))[1]]


def shifted(cohorts, name):
    """Half a standard deviation, rounded at random to the column's own step, so no value stands out."""
    step = 0.1 if name == "grade_average" else 4 if name == "work_hours" else 1

    def shift(values):
        values = np.asarray(values)
        steps = np.floor(0.5 * np.nanstd(values) / step + np.random.default_rng(0).random(len(values)))
        return (values.astype(float) + step * steps).round(1).astype(np.float32)

    return with_tonights(cohorts, name, shift)


def unfair(judged):
    rows = audit_errors(judged.examples, judged.risk, judged.listed)
    return [(row.attribute, row.group_name, row.metric) for row in rows if row.status == "alert"]


def even_sides(judged):
    """As many of the students as hold 500 dropouts of each sex."""
    at_risk, female = judged.examples.labels == AT_RISK, (judged.examples.values("sex") == "F").to_numpy()
    kept = np.zeros(len(at_risk), dtype=bool)
    for side in (female, ~female):
        kept |= side & (np.cumsum(side & at_risk) <= DROPOUTS_A_SIDE)
    assert (kept & at_risk).sum() == 2 * DROPOUTS_A_SIDE
    return judged.take(np.flatnonzero(kept))


def with_gap(judged, seed):
    """Half the gap on each side, by chance, so that the gap in any one cohort varies as a real one would."""
    at_risk, female = judged.examples.labels == AT_RISK, (judged.examples.values("sex") == "F").to_numpy()
    found, chance = judged.listed[at_risk].mean(), np.random.default_rng(seed).random(len(at_risk))
    listed = chance < found + np.where(female, -GAP / 2, GAP / 2)
    return replace(judged, listed=np.where(at_risk, listed, judged.listed))


def trial(seed, champion):
    cohorts, name = simulate(seed), SHIFTED[seed % len(SHIFTED)]
    named = drifted(shifted(cohorts, name), champion)
    found = {
        "drift, no change": bool(drifted(cohorts, champion)),
        "drift, planted shift named": name in named,
        "drift, planted shift ranked first": named[:1] == [name],
        "fairness, no gap, 2,000 students": bool(unfair(audited(cohorts, champion))),
    }
    # It takes a larger college to have 500 dropouts of each sex in one term.
    larger = audited(simulate(seed, 6 * STUDENTS, years=3), champion)
    for share in SHARES:
        listed = larger.risk >= np.quantile(larger.risk, 1 - share)
        judged = even_sides(ScoredExamples(larger.examples, larger.risk, listed))
        found[f"fairness, no gap, 500 a side, list of {share:.0%}"] = bool(unfair(judged))
        named = ("sex", "female", FALSE_NEGATIVES) in unfair(with_gap(judged, seed))
        found[f"fairness, planted gap named, list of {share:.0%}"] = named
    return found


def main(count=200, first_seed=1):
    champion, totals = train_champion(simulate(0, STUDENTS // 2)), Counter()
    for seed in range(first_seed, first_seed + count):
        totals.update(trial(seed, champion))
    for name, total in totals.items():
        print(f"{name}: {int(total)} of {count} ({total / count:.1%})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
