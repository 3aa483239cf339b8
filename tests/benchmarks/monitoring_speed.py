"""The time that guards and monitors add to a night: `python -m tests.benchmarks.monitoring_speed [STUDENTS]`.

With no argument, 200,000 current students of Portalegre's shape. With one, a simulated college of that size.
"""

import resource
import sys
import time
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from scorer.database.connection import connect
from scorer.examples import build_cohorts, read_records
from scorer.loading import load_file
from scorer.monitoring.feed import check_feed
from scorer.monitoring.give_aways import find_give_aways
from scorer.monitoring.incomplete_terms import find_incomplete_terms
from scorer.monitoring.nightly import monitor
from scorer.presets import preset_config
from tests.benchmarks.alert_rates import simulate
from tests.monitored import score, train_champion
from tests.runs import add_run
from tests.servers import temporary_databases
from tests.shared_data import DATA_DIR

CURRENT = 200_000


def portalegre(connection):
    config = preset_config("portalegre")
    load_file(connection, config, "students", DATA_DIR / "portalegre" / "data.csv")
    records = read_records(connection, config)
    labelled = len(records.students)
    rows = np.r_[np.arange(labelled), np.random.default_rng(0).integers(labelled, size=CURRENT)]
    students = records.students.take(rows).reset_index(drop=True)
    students["student_id"] = pd.Series([f"{number:07}" for number in students.index])
    students["outcome"] = students["outcome"].where(students.index < labelled)
    values = records.student_values.take(rows).reset_index(drop=True)
    cohorts = build_cohorts(replace(records, students=students, student_values=values), config)
    return cohorts, train_champion(cohorts)


def peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


@contextmanager
def timed(name):
    started = time.perf_counter()
    yield
    print(f"{name}: {time.perf_counter() - started:.2f} s, peak so far {peak_gb():.2f} GB")


def main(students=None):
    with temporary_databases() as databases, connect(databases.new()) as connection:
        if students:
            cohorts, champion = simulate(1, students), train_champion(simulate(0, 300))
        else:
            cohorts, champion = portalegre(connection)
        with timed("What the run needs anyway"):
            scored = score(cohorts, champion)
            dataset = cohorts.examples(scored[0].examples.checkpoint).dataset()
            cohorts.records.draws.max()
        print(f"{len(scored[0].risk):,} current students, {len(cohorts.records.enrolments):,} enrolments")
        listed = scored[0].examples.student_ids[scored[0].risk > np.quantile(scored[0].risk, 0.9)]
        with timed("Incomplete terms"):
            find_incomplete_terms(cohorts)
        with timed("Feed guard"):
            check_feed(connection, cohorts, accept=False)
        with timed(f"Give-aways, {len(dataset):,} examples"):
            find_give_aways(dataset, ())
        with timed("Drift, fairness and performance"):
            monitor(connection, add_run(connection, "running"), cohorts, scored, listed)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
