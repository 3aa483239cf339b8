"""The quality benchmark's cells: the product's own examples, loaded through its presets."""

from functools import cache

import numpy as np
import pandas as pd

from scorer.config.presets import preset_config
from scorer.records.loading import load_file, read_table
from scorer.records.snapshot import read_records
from scorer.reports.splits import past_dates, split_on
from scorer.store.connection import connect
from scorer.targets import open_target
from tests.benchmarks.papers_data import split
from tests.monitored import midfield_records
from tests.servers import temporary_databases
from tests.shared_data import DATA_DIR

# Each is judged at its last checkpoint.
RECORDED = {
    "portalegre": ("portalegre", "portalegre/data.csv"),
    "xapi": ("xapi", "xapi/xAPI-Edu-Data.csv"),
    "uci-mat": ("uci-student", "uci_student/student-mat.csv"),
    "uci-por": ("uci-student", "uci_student/student-por.csv"),
    "wou": ("wou", "wou/Student Performance Prediction-Binary.csv"),
}
FORWARD = {
    f"midfield-{college}-{moment}": (college, f"term_{moment}")
    for college in "bj"
    for moment in ("start", "end")
}
TERMS = 10


def cells(name, seeds, terms):
    """Each cell's name, with a function that gives its training examples, frame, labels and students."""
    if name in RECORDED:
        return {f"seed-{seed}": lambda seed=seed: _random_cell(name, seed) for seed in seeds}
    (config, records), days = midfield(FORWARD[name][0]), term_days(name)
    return {
        f"term-{term}": lambda term=term: _forward_cell(records, config, days[term])
        for term in terms or list(days)[-TERMS:]
    }


def term_days(name):
    """The day of the checkpoint in each term with labels, by term code."""
    college, checkpoint = FORWARD[name]
    config, records = midfield(college)
    codes = records.terms.set_index("starts_on" if checkpoint == "term_start" else "results_on")["term_code"]
    return {codes[pd.Timestamp(day)]: day for day in past_dates(records, config, checkpoint, len(codes))}


def _random_cell(name, seed):
    train, test = split(_in_file_order(name), seed)
    return train, test.frame, test.labels, test.students


def _forward_cell(records, config, day):
    past = split_on(records, config, day)
    return *past.arrays(), past.test.student_ids.to_numpy()


def recorded(name):
    """The examples of a file with no dates, at its last checkpoint."""
    preset, file = RECORDED[name]
    config = preset_config(preset)
    with temporary_databases() as databases, connect(databases.new()) as connection:
        load_file(connection, config, "students", DATA_DIR / file)
        target = open_target(read_records(connection, config), config)
    return target.examples(config.target.checkpoints[-1].name)


@cache
def _in_file_order(name):
    """The reference splits are drawn over the file's rows."""
    examples = recorded(name)
    config, dataset, file = examples.config, examples.dataset(), RECORDED[name][1]
    ids = read_table(config, "students", DATA_DIR / file)[config.records.students.student_id]
    rows = pd.Index(dataset.students).get_indexer(ids)
    assert np.array_equal(np.sort(rows), np.arange(len(dataset)))
    return dataset.take(rows)


@cache
def midfield(college):
    """The config and the records of a MIDFIELD college."""
    with temporary_databases() as databases:
        return preset_config("midfield"), midfield_records(databases.new(), college)
