"""Drafted configs against the presets: `python -m tests.benchmarks.drafting [SPLITS] [DATA SET]...`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from scorer.config.presets import preset_config
from scorer.records.drafting import Request, draft_config
from scorer.records.loading import load_file
from scorer.records.snapshot import read_records
from scorer.store.connection import connect
from scorer.targets import open_target
from tests.servers import temporary_databases
from tests.shared_data import DATA_DIR
from training.metrics import log_loss
from training.model import fit_model

# The preset, the file, its separator, the outcome column, and the at-risk value.
DATA_SETS = {
    "portalegre": ("portalegre", "portalegre/data.csv", ";", "Target", "Dropout"),
    "xapi": ("xapi", "xapi/xAPI-Edu-Data.csv", ",", "Class", "L"),
    "uci-mat": ("uci-student", "uci_student/student-mat.csv", ";", "G3", "<10"),
    "uci-por": ("uci-student", "uci_student/student-por.csv", ";", "G3", "<10"),
}


def last_checkpoint(databases, config, path):
    with connect(databases.new()) as connection:
        load_file(connection, config, "students", path)
        target = open_target(read_records(connection, config), config, None)
    return target.examples(config.target.checkpoint_names[-1]).dataset(0)


def held_out_loss(dataset, config, train, test):
    model = fit_model(config.model.recipe(), dataset.take(train))
    return log_loss(dataset.labels[test], model.predict(dataset.frame.iloc[test]))


def compare(databases, name, splits, folder):
    preset, file, separator, outcome, at_risk = DATA_SETS[name]
    table, path = pd.read_csv(DATA_DIR / file, sep=separator, dtype=str), folder / f"{name}.csv"
    table.insert(0, "student_id", [f"S{row:05}" for row in range(len(table))])
    table.to_csv(path, index=False)
    configs = (
        preset_config(preset),
        draft_config(Request(path, student_id="student_id", outcome=outcome, at_risk=at_risk)).config(),
    )
    datasets = [last_checkpoint(databases, config, path) for config in configs]
    losses = []
    for seed in range(splits):
        rows = train_test_split(
            np.arange(len(table)), test_size=0.2, stratify=datasets[0].labels, random_state=seed
        )
        losses.append([held_out_loss(*each, *rows) for each in zip(datasets, configs, strict=True)])
    of_preset, of_draft = np.mean(losses, axis=0)
    change = of_draft / of_preset - 1
    print(
        f"{name}, {splits} splits: preset {of_preset:.4f}, drafted {of_draft:.4f} ({change:+.1%})", flush=True
    )


def main(splits="10", *names):
    with temporary_databases() as databases, tempfile.TemporaryDirectory() as folder:
        for name in names or DATA_SETS:
            compare(databases, name, int(splits), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
