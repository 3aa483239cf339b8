"""A full night and a quiet one beside the usual pipelines: python -m tests.benchmarks.scoring [STUDENTS].

The current students are Portalegre's rows drawn again, with their grades nudged so that no two are alike.
Every model is trained beforehand.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from psycopg import sql

from scorer.config.presets import preset_config, preset_text
from scorer.nightly import nightly_run
from scorer.records.loading import load_table, read_table
from scorer.store.bulk import copy_in
from scorer.store.connection import connect
from tests.benchmarks.scoring_peer import TABLES
from tests.benchmarks.timing import time_module, time_scorer
from tests.servers import temporary_databases
from tests.shared_data import DATA_DIR

CONFIG = preset_config("portalegre")
GRADES = [name for name in CONFIG.columns if "grade" in name.lower()]
REPEATS = 3
SCORES = "SELECT risk FROM student_risk.current_scores ORDER BY student_id"


def nudged(students, random):
    noise = {name: random.uniform(0, 0.5, len(students)) for name in GRADES}
    return students.assign(**{name: (students[name].astype(float) + noise[name]).round(2) for name in GRADES})


def load(url, students):
    with connect(url) as connection:
        load_table(connection, CONFIG, "students", students, "the benchmark")
        connection.execute("VACUUM ANALYZE")


def prepare_peer(url, folder, past, current):
    from catboost import CatBoostClassifier

    columns = list(CONFIG.columns)
    model = CatBoostClassifier(verbose=False, allow_writing_files=False)
    model.fit(past[columns].astype(float), past["Target"]).save_model(str(folder / "peer.cbm"))
    (folder / "branches.json").write_text(json.dumps({name: CONFIG.columns[name].branch for name in columns}))
    typed = sql.SQL(", ").join(sql.SQL("{} float8").format(sql.Identifier(name)) for name in columns)
    with connect(url) as connection:
        connection.execute(TABLES)
        connection.execute(sql.SQL("CREATE TABLE peer.students (student_id text, {})").format(typed))
        rows = pa.Table.from_pandas(current[["student_id", *columns]], preserve_index=False)
        copy_in(connection, sql.Identifier("peer", "students"), rows)
        connection.execute("VACUUM ANALYZE")


def ask(url, query):
    with connect(url) as connection:
        return np.array(connection.execute(query).fetchall())[:, 0]


def megabytes(url):
    return ask(url, "SELECT pg_database_size(current_database())")[0] / 1e6


def median_night(databases, original, folder):
    """The median seconds, the growth in MB, and the last copy's URL."""
    seconds = []
    for _ in range(REPEATS):
        url = databases.new(copy_of=original)
        with connect(databases.admin_url) as connection:
            connection.execute("CHECKPOINT")
        before = megabytes(url)
        seconds.append(time_scorer("run", url=url, folder=folder).seconds)
    return statistics.median(seconds), megabytes(url) - before, url


def main(count=200_000):
    random = np.random.default_rng(0)
    past = read_table(CONFIG, "students", DATA_DIR / "portalegre" / "data.csv")
    current = nudged(past.sample(count, replace=True, random_state=0, ignore_index=True), random)
    current = current.assign(student_id=[f"C{number:07}" for number in range(count)], Target=None)
    changed = nudged(current.sample(frac=0.01, random_state=0), random)
    with temporary_databases() as databases, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "scorer.toml").write_text(preset_text("portalegre"), encoding="utf-8")
        loaded = databases.new()
        load(loaded, past)
        load(loaded, current[:100])
        nightly_run(loaded, CONFIG)
        load(loaded, current)

        full, full_growth, published = median_night(databases, loaded, folder)
        print(f"scorer run, {count:,} students: {full:.1f} s, and the database grew {full_growth:.0f} MB")
        load(published, changed)
        quiet, quiet_growth, after_quiet = median_night(databases, published, folder)
        load(loaded, changed)
        nightly_run(loaded, CONFIG)
        gap = np.abs(ask(after_quiet, SCORES) - ask(loaded, SCORES)).max()
        print(
            f"with 1% changed: {quiet:.1f} s ({full / quiet:.1f} times as fast), "
            f"and it grew {quiet_growth:.1f} MB; the risks differ from a full night's by {gap:.0e} at most"
        )

        peer = databases.new(migrated=False)
        prepare_peer(peer, folder, past, current)
        for way in ("to_sql", "copy", "floor"):
            url = databases.new(copy_of=peer)
            seconds = time_module("tests.benchmarks.scoring_peer", way, url=url, folder=folder).seconds
            print(f"peer, {way}: {seconds:.1f} s, or {seconds / full:.1f} times scorer's")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
