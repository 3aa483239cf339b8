"""Analyses one checkpoint's labelled examples."""

from dataclasses import dataclass, replace

import pandas as pd

from scorer.config import Config
from scorer.progress import step
from scorer.records.snapshot import Records
from scorer.reports.examples import tonights_examples
from scorer.store.connection import Connection
from scorer.store.versions import load_model, read_versions
from scorer.targets import Examples
from scorer.targets.features import history_name
from scorer.targets.training import TrainingExamples
from training.analysis.associations import (
    Components,
    Form,
    RedundantGroup,
    as_matrix,
    associations,
    principal_components,
    redundant_groups,
)
from training.analysis.attribution import global_importance
from training.data import Feature
from training.families import steps_wanted
from training.model import Model, fit_model

OUTCOME = history_name("outcome")
MOST_EXAMPLES = 50_000
# Explaining an example costs hundreds of predictions in a family with no closed form.
MOST_EXPLAINED = 1_000


@dataclass(frozen=True)
class Analysis:
    checkpoint: str
    form: Form
    threshold: float
    # How many labelled examples there are, how many were read, and how many the model explained.
    labelled: int
    examples: int
    explained: int
    # See `associations`. The outcome is the last column.
    pairs: pd.DataFrame
    groups: list[RedundantGroup]
    components: Components
    # By column name: branch, with_outcome, redundant_group, pca_importance, model_importance.
    columns: pd.DataFrame
    branches: pd.Series
    kept_out: frozenset[str]
    family: str
    # None where the model was trained for this analysis.
    model_version: int | None


def analyse(
    connection: Connection, records: Records, config: Config, checkpoint: str, form: Form, threshold: float
) -> Analysis:
    training = tonights_examples(records, config, checkpoint)
    examples = training.examples.sample(MOST_EXAMPLES)
    frame, branches = _latest_values(examples)
    # Counted from the last class, so that a positive correlation goes with the at-risk outcome.
    outcome = pd.Categorical((examples.labels.max() - examples.labels).astype(str))
    with step(f"Measuring associations among {len(frame.columns)} columns") as progress:
        pairs = associations(frame.assign(**{OUTCOME: outcome}), form, progress)
        groups = redundant_groups(pairs, list(frame.columns), threshold)
        components = principal_components(frame, form)

    model, model_version = _model(connection, training)
    explained = examples.sample(MOST_EXPLAINED)
    with step(f"Explaining {len(explained):,} examples"):
        importance = global_importance(model, explained.inputs(steps_wanted(model.recipe.family)).frame)

    numbers = {name: number for number, group in enumerate(groups, 1) for name in group.columns}
    columns = pd.DataFrame({"branch": branches}).assign(
        with_outcome=as_matrix(pairs, [*frame.columns, OUTCOME])[OUTCOME],
        redundant_group=pd.Series(numbers, dtype="Int32"),
        pca_importance=components.importance,
        model_importance=importance.columns,
    )
    return Analysis(
        checkpoint=checkpoint,
        form=form,
        threshold=threshold,
        labelled=len(training.examples),
        examples=len(examples),
        explained=len(explained),
        pairs=pairs,
        groups=groups,
        components=components,
        columns=columns,
        branches=importance.branches,
        kept_out=training.kept_out,
        family=model.recipe.family,
        model_version=model_version,
    )


def _latest_values(examples: Examples) -> tuple[pd.DataFrame, pd.Series]:
    """Each column's latest known value, and its branch. Protected columns are in, to show their proxies.

    What derives from a column is left out, since it would only be found redundant with it.
    """
    config = examples.config
    model = config.model.model_copy(update={"protected_inputs": True})
    inputs = replace(examples, config=config.model_copy(update={"model": model})).inputs()
    latest: dict[str, Feature] = {}
    for feature in inputs.features:
        latest.setdefault(feature.source, feature)
    frame = pd.DataFrame(
        {source: inputs.frame[feature.name] for source, feature in latest.items() if feature.kind != "text"}
    )
    return frame, pd.Series({source: feature.branch or None for source, feature in latest.items()})


def _model(connection: Connection, training: TrainingExamples) -> tuple[Model, int | None]:
    """The champion if it could still score tonight. Otherwise a new model, which is not stored."""
    checkpoint, settings = training.examples.checkpoint, training.examples.config.model
    for version in read_versions(connection, checkpoint):
        if version.status == "champion" and not version.why_ineligible(training.signature, (version.family,)):
            return load_model(connection, version.model_version), version.model_version
    dataset = training.dataset(steps_wanted(settings.family))
    with step(f"Training {settings.family} on {len(dataset):,} examples, for this analysis only") as progress:
        return fit_model(settings.recipe(), dataset, progress), None
