"""Target, champions and planted faults for the monitors' tests and benchmarks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from scorer.config import parse_config
from scorer.config.presets import preset_config
from scorer.monitoring.published import out_of_fold_evidence
from scorer.records.loading import load_file
from scorer.records.snapshot import Records, read_records
from scorer.scoring.champions import Champion
from scorer.scoring.scores import ScoredCohort
from scorer.store.connection import connect
from scorer.targets import open_target
from tests.shared_data import DATA_DIR
from training.model import fit_model

MIDFIELD_FILES = {
    "terms": "calendar.csv",
    "students": "student.csv.gz",
    "enrolments": "term.csv.gz",
    "outcomes": "degree.csv.gz",
}


def midfield_records(url, college):
    config = preset_config("midfield")
    with connect(url) as connection:
        for kind, name in MIDFIELD_FILES.items():
            load_file(connection, config, kind, DATA_DIR / "midfield" / college / name)
        return read_records(connection, config)


def train_champion(target, checkpoint=None):
    dataset = target.examples(checkpoint or next(iter(target.current))).dataset()
    return Champion(1, fit_model(target.config.model.recipe(), dataset), dataset, 0, frozenset())


def score(target, champion):
    [examples] = target.current.values()
    frame = champion.frame_of(examples)
    return [ScoredCohort(champion, examples, frame, champion.model.predict(frame)[:, 0])]


def audited(target, champion, share=0.1):
    """The past students on whom a night would audit a list of this share."""
    [examples] = target.current.values()
    listed = np.arange(len(examples)) < share * len(examples)
    return out_of_fold_evidence(target, [(champion, examples.checkpoint, listed)])


def with_monitoring(config, **settings):
    return config.model_copy(update={"monitoring": config.monitoring.model_copy(update=settings)})


def term_of(records, code):
    return records.terms["term_code"].tolist().index(code)


def without_enrolments(records, dropped):
    return replace(
        records,
        enrolments=records.enrolments[~dropped].reset_index(drop=True),
        enrolment_values=records.enrolment_values[~dropped].reset_index(drop=True),
    )


def thinned(records, term, share, seed=0):
    """With this share of one term's enrolments missing."""
    chance = np.random.default_rng(seed).random(len(records.enrolments))
    return without_enrolments(records, (records.enrolments["term"] == term).to_numpy() & (chance < share))


def with_tonights(target, name, change):
    """The target with `change` applied to the values of one column that tonight is scored on."""

    records, [current] = target.records, target.current.values()
    if target.config.columns[name].record == "students":
        table, rows = "student_values", current.students
    else:
        back = current.history.steps[current.history.first_step(name)]
        table, rows = "enrolment_values", back.enrolments
    values = getattr(records, table).copy()
    column = values[name].array.copy()
    column[rows] = change(column[rows])
    values[name] = column
    return replace(target, records=replace(records, **{table: values}))


def recorded_target(table, columns=None, **settings):
    """From a frame with one row a student, whose `outcome` is "left", "stayed" or missing."""
    values = table.drop(columns="outcome")
    kinds = {name: "number" if pd.api.types.is_numeric_dtype(values[name]) else "category" for name in values}
    target = {"kind": "recorded", "column": "outcome", "classes": ["left", "stayed"], "at_risk": "left"}
    described = {
        name: {"kind": kind, "branch": "all"} | (columns or {}).get(name, {}) for name, kind in kinds.items()
    }
    settings |= {"target": target, "columns": described, "model": {"protected_inputs": True}}
    config = parse_config(settings)

    def arrow(column, kind):
        cells = pa.chunked_array(
            [pa.array(column, pa.float64() if kind == "number" else pa.string(), from_pandas=True)]
        )
        return cells.cast(pa.float32()) if kind == "number" else cells.dictionary_encode()

    text, day = pa.array([], pa.string()), pa.array([], pa.date32())
    ids = pa.array([f"student-{number:07}" for number in range(len(table))], pa.string())
    records = Records.assemble(
        pa.table(
            {"term_code": text, "starts_on": day, "results_on": day, "required": pa.array([], pa.bool_())}
        ),
        pa.table({"student_id": ids, "outcome": arrow(table["outcome"], "category")}),
        {name: arrow(values[name], kind) for name, kind in kinds.items()},
        pa.table({"student_id": text, "term_code": text}),
        {},
        pa.table({"student_id": text, "term_code": text, "kind": text, "known_on": day}),
    )
    return open_target(records, config)
