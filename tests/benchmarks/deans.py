"""The forecast's intervals and the test of outreach: python -m tests.benchmarks.deans.

The forecast is replayed at the start of ten terms of MIDFIELD B. Outreach is made up, on made-up students and
on B's real risks and outcomes.
"""

import numpy as np
import pandas as pd

from scorer.reports.splits import past_dates, split_on
from scorer.scoring.cells import Cells, entries_of
from scorer.scoring.champions import Champion
from scorer.scoring.forecast import forecast, measure_errors
from scorer.scoring.scores import programmes_of
from scorer.targets import open_target
from tests.colleges import midfield
from tests.trials import HABITS, made_up_students, trial
from training.model import fit_model

TERMS, TRIALS = 10, 100


def replay_forecast(college, day):
    """Each programme's forecast, and the college's, beside what happened. Also the students' risks."""
    split = split_on(college.records, college.config, day)
    model = fit_model(college.config.model.recipe(), split.dataset())
    champion = Champion(1, model, split.dataset(), 0, split.kept_out)
    errors = measure_errors(open_target(college.records, college.config, day), split.checkpoint, champion)
    risk = model.predict(champion.frame_of(split.test))[:, 0]
    students = entries_of(split.test).assign(
        programme=programmes_of(split.test).fill_null("").to_pylist(),
        students=1,
        expected_0=risk,
        variance_0=risk * (1 - risk),
        real=split.test.labels == 0,
    )
    rows = pd.DataFrame(forecast(Cells(students, list(model.classes[:1])), errors))
    rows = rows[rows["entry_term"].isna() & ~rows["first_years"]]
    real = rows["programme"].map(students.groupby("programme")["real"].sum()).fillna(students["real"].sum())
    scored = {
        "student": split.test.students,
        "term": split.term,
        "risk": risk,
        "stayed": split.test.labels != 0,
    }
    return rows.assign(covered=real.between(rows["low"], rows["high"])), pd.DataFrame(scored)


def share_claimed(draw_students, **how):
    random = np.random.default_rng(0)
    verdicts = [trial(draw_students(random), random, **how).verdict for _ in range(TRIALS)]
    return np.isin(verdicts, ["helped"] if how.get("effect") else ["helped", "worse"]).mean()


def main():
    college = midfield("b")
    days = past_dates(college.records, college.config, "term_start", TERMS)
    rows, scored = map(pd.concat, zip(*(replay_forecast(college, day) for day in days), strict=True))
    whole, programmes = rows[rows["programme"].isna()], rows[rows["programme"].notna()]
    for least in (1, 10, 100):
        own = programmes[programmes["students"] >= least]
        print(f"programmes of {least} or more: {own['covered'].mean():.1%} of {len(own)} covered")
    margins = 100 * (whole["high"] - whole["low"]) / 2 / whole["students"]
    print(f"the college: {whole['covered'].sum()} of {len(whole)} covered, within {margins.max():.1f} points")

    def real_students(random):
        return scored[scored["term"].isin(random.choice(scored["term"].unique(), 7, replace=False))]

    scored = scored.reset_index(drop=True)
    for name, draw in (("made up", lambda random: made_up_students(random, 3_000)), ("B", real_students)):
        for habit, how in HABITS.items():
            print(f"{name}, no effect, {habit}: claimed in {share_claimed(draw, **how):.0%}", flush=True)
        print(f"{name}, 10 points: found in {share_claimed(draw, effect=0.1):.0%}")


if __name__ == "__main__":
    main()
