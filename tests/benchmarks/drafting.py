"""Drafted configs against the presets: `python -m tests.benchmarks.drafting [SPLITS] [DATA SET]...`.

Each data set is drafted twice: as published, and with its headers abbreviated as Banner's are. For the
second, the columns that the draft asks about are answered as the preset has them.
"""

import re
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit, StratifiedShuffleSplit

from scorer.config.presets import preset_config
from scorer.records.drafting import Request, draft_config
from scorer.records.drafting.hints import words
from scorer.records.loading import load_records
from scorer.records.snapshot import read_records
from scorer.store.connection import connect
from scorer.targets import open_target
from tests.servers import temporary_databases
from tests.shared_data import DATA_DIR
from training.metrics import log_loss
from training.model import fit_model

# The preset, the file, its separator and the at-risk value.
ONE_FILE = {
    "portalegre": ("portalegre", "portalegre/data.csv", ";", "Dropout"),
    "xapi": ("xapi", "xapi/xAPI-Edu-Data.csv", ",", "L"),
    "uci-mat": ("uci-student", "uci_student/student-mat.csv", ";", "<10"),
    "uci-por": ("uci-student", "uci_student/student-por.csv", ";", "<10"),
    "wou": ("wou", "wou/Student Performance Prediction-Binary.csv", ",", "W"),
}
MIDFIELD = {"terms": "calendar.csv", "students": "student.csv.gz", "enrolments": "term.csv.gz"}
MIDFIELD |= {"outcomes": "degree.csv.gz"}
MIDFIELD_STUDENTS = 4_000
TABLES = {"students": "SZBSTDN", "enrolments": "SZRTERM"}


def one_file(name):
    """The preset, the tables by kind, and the options of `init`."""
    preset, file, separator, at_risk = ONE_FILE[name]
    config, table = preset_config(preset), pd.read_csv(DATA_DIR / file, sep=separator, dtype=str)
    student_id = config.records.students.student_id
    table = table.rename(columns=str.strip).assign(**{student_id: [f"S{row:05}" for row in table.index]})
    options = {"student_id": student_id, "outcome": config.target.column, "at_risk": at_risk}
    return config, {"students": table}, options


def midfield(name):
    folder = DATA_DIR / "midfield" / name.removeprefix("midfield-")
    tables = {kind: pd.read_csv(folder / file, dtype=str) for kind, file in MIDFIELD.items()}
    chosen = tables["students"]["mcid"].sample(MIDFIELD_STUDENTS, random_state=0)
    tables = {
        kind: table[table["mcid"].isin(chosen)] if "mcid" in table else table
        for kind, table in tables.items()
    }
    return preset_config("midfield"), tables, {"student_id": "mcid", "term": "term"}


def abbreviated(header, kind, preset):
    """Such as SZBSTDN_MRTL_STTS_CODE: each word loses its later vowels, and all but four letters."""
    parts = [(word[0] + re.sub("[aeiou]", "", word[1:]))[:4] for word in words(header).split()]
    is_code = header in preset.columns and preset.columns[header].kind == "category"
    return "_".join([TABLES[kind], *parts, *["code"] * is_code]).upper()


def request_for(tables, options):
    return Request(**options | (tables if "term" in options else {"file": tables["students"]}))


def banner_draft(preset, tables, options):
    """The config and tables under Banner's headers, and how many columns the user was asked about."""
    tables, originals = dict(tables), {}
    for kind in tables.keys() & TABLES:
        own = [name for name in tables[kind] if name not in options.values()]
        names = {name: abbreviated(name, kind, preset) for name in own}
        twins = pd.Series(names).duplicated()
        names |= {name: f"{names[name]}_{name[-1].upper()}" for name in twins.index[twins]}
        tables[kind] = tables[kind].rename(columns=names)
        originals |= {short: preset.columns.get(name) for name, short in names.items()}
    request = request_for(tables, options)
    asked = draft_config(request).unconfirmed
    used = [name for name in asked if originals[name]]
    protected = [name for name in used if originals[name].protected]
    answered = replace(request, protected=protected, inputs=[name for name in used if name not in protected])
    config = draft_config(answered).config()
    inputs = config.inputs(config.target.checkpoint_names[-1])
    assert not [name for name in inputs if originals[name] and originals[name].protected]
    return config, tables, len(asked)


def last_checkpoint(databases, config, tables):
    with connect(databases.new()) as connection:
        for kind, table in tables.items():
            load_records(connection, config, kind, table)
        target = open_target(read_records(connection, config), config, None)
    return target.examples(config.target.checkpoint_names[-1]).labelled().dataset(0)


def held_out_loss(dataset, config, train, test):
    model = fit_model(config.model.recipe(), dataset.take(train))
    return log_loss(dataset.labels[test], model.predict(dataset.frame.iloc[test]))


def compare(databases, name, splits):
    preset, tables, options = one_file(name) if name in ONE_FILE else midfield(name)
    banner, banner_tables, asked = banner_draft(preset, tables, options)
    trials = [
        (preset, tables),
        (draft_config(request_for(tables, options)).config(), tables),
        (banner, banner_tables),
    ]
    datasets = [last_checkpoint(databases, *trial) for trial in trials]
    first = datasets[0]
    assert all(np.array_equal(each.students, first.students) for each in datasets)
    splitter = StratifiedShuffleSplit if name in ONE_FILE else GroupShuffleSplit
    groups = None if name in ONE_FILE else first.students
    losses = [
        [held_out_loss(dataset, config, *rows) for dataset, (config, _) in zip(datasets, trials, strict=True)]
        for rows in splitter(splits, test_size=0.2, random_state=0).split(first.labels, first.labels, groups)
    ]
    base, drafted, confirmed = np.mean(losses, axis=0)
    print(
        f"{name}, {splits} splits: preset {base:.4f}, drafted {drafted:.4f} ({drafted / base - 1:+.1%}), "
        f"abbreviated {confirmed:.4f} ({confirmed / base - 1:+.1%}) after {asked} answers",
        flush=True,
    )


def main(splits="10", *names):
    with temporary_databases() as databases:
        for name in names or [*ONE_FILE, "midfield-b", "midfield-j"]:
            compare(databases, name, int(splits))


if __name__ == "__main__":
    main(*sys.argv[1:])
