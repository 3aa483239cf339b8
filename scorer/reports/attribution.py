"""`scorer explain --method`: a student's published score, by column, from SHAP or LIME."""

from dataclasses import dataclass
from datetime import date
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from psycopg.rows import class_row
from scipy.special import logit

from scorer.config import parse_config
from scorer.errors import ScorerError, missing_extra
from scorer.progress import step
from scorer.records.snapshot import read_records
from scorer.reports.table import Table
from scorer.scoring.facts import gather_facts
from scorer.store.connection import Connection
from scorer.store.queries import query
from scorer.store.versions import load_model
from scorer.targets import Target, open_target
from scorer.terminal import say
from training.analysis.attribution import METHODS, Attribution
from training.families import steps_wanted
from training.model import Model

BACKGROUND_EXAMPLES = 100
MOST_SHOWN = 10
OTHER_COLUMNS = "other columns"


@dataclass(frozen=True)
class PublishedScore:
    term_code: str | None
    checkpoint: str
    model_version: int
    risk: float
    as_of: date
    config: dict[str, Any]


@dataclass(frozen=True)
class StudentAttribution:
    attribution: Attribution
    # The student's value, in words, of each source that is allowed as a reason.
    facts: dict[str, str]
    background_rows: int
    published_risk: float
    # From the record as it is now.
    risk: float


def print_attribution(connection: Connection, student_id: str, method: str) -> None:
    found = attribute_student(connection, student_id, method)
    attribution = found.attribution
    allowed = attribution.by_source[list(found.facts)]
    shown = allowed[allowed.abs().nlargest(MOST_SHOWN).index].sort_values(ascending=False)
    rows = [[found.facts[str(source)], f"{value:+z.2f}"] for source, value in shown.items()]
    if len(shown) < len(attribution.by_source):
        rows.append([OTHER_COLUMNS, f"{attribution.by_source.drop(shown.index).sum():+z.2f}"])

    say(f"\n{method.upper()}, against {found.background_rows} past students. Positive values raise the risk.")
    if not np.isclose(found.risk, found.published_risk, rtol=0, atol=1e-5):
        say(
            f"The record has changed since it was scored. This explains it as it is now, with a risk of "
            f"{found.risk:.1%} and not the published {found.published_risk:.1%}."
        )
    Table(["Column", "Log-odds"], rows).print()
    total = attribution.baseline + attribution.by_source.sum()
    summed = f"From {attribution.baseline:+z.2f} for those students, these add up to {total:+z.2f}"
    if attribution.fit is None:
        say(f"{summed}, the log-odds of a risk of {found.risk:.1%}.")
    else:
        say(f"{summed}; the model gives {logit(found.risk):+z.2f}.")
        say(
            f"LIME is an approximation. Its line explains {attribution.fit:.0%} of how the model varies here."
        )


def attribute_student(connection: Connection, student_id: str, method: str) -> StudentAttribution:
    if method not in METHODS:
        raise ScorerError(f"There is no method {method!r}. Choose from: {', '.join(METHODS)}.")
    if find_spec(method) is None:
        raise ScorerError(missing_extra(method, "explain"))
    cursor = connection.cursor(row_factory=class_row(PublishedScore))
    score = cursor.execute(query("scores.published_score"), [student_id]).fetchone()
    if score is None:
        raise ScorerError("This student has no published score to explain.")

    config = parse_config(score.config, "the published run's config")
    model = load_model(connection, score.model_version)
    with step(f"Computing {method.upper()} values"):
        target = open_target(
            read_records(connection, config), config, score.as_of if score.term_code else None
        )
        example = target.example_of(student_id, score.checkpoint, score.term_code)
        if not len(example):
            raise ScorerError(
                "The record has changed since it was scored: what was scored is no longer loaded."
            )
        frame = example.inputs(steps_wanted(model.recipe.family)).frame
        background = background_frame(target, score.checkpoint, model)
        attribution = METHODS[method](model, frame, background)
    wordings, facts = gather_facts(example, frame, model)
    words = {wording.source: wording.words(facts, np.array([0]))[0].as_py() for wording in wordings}
    return StudentAttribution(attribution, words, len(background), score.risk, model.predict(frame)[0, 0])


def background_frame(target: Target, checkpoint: str, model: Model) -> pd.DataFrame:
    """A fixed sample of the labelled examples: those whom a student is compared with."""
    labelled = target.examples(checkpoint).labelled()
    if not len(labelled):
        raise ScorerError(
            "No student with a known outcome is loaded any longer, so there is none to compare with."
        )
    rows = np.sort(np.random.default_rng(0).permutation(len(labelled))[:BACKGROUND_EXAMPLES])
    return labelled.take(rows).inputs(steps_wanted(model.recipe.family)).frame
