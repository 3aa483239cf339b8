"""Sets predictions beside what happened. The backtest and the model card share these figures.

Both are made to be passed on, so every figure here follows the disclosure rule.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scorer import disclosure
from scorer.config import Config
from scorer.config.target import IN_TERM
from scorer.reports.intervals import auc_estimate, mean_estimate, worth_of
from scorer.reports.rules import rule_scores
from scorer.reports.splits import class_positions
from scorer.scoring.listing import cut_list
from scorer.statistics import Estimate
from scorer.targets import Examples
from scorer.targets.examples import AT_RISK
from training.metrics import calibration_bins, calibration_error, row_log_loss

TOP_TENTH = 0.1
MOST_BINS = 10
FEWEST_IN_A_BIN = 50
# During the term, students are ranked among those seen in the same so many days.
STAGE_DAYS = 28
# Begins the name of each column that says whom a rule would have listed.
RULE = "rule: "
BEST_COLUMN = "The one column that tells most"


@dataclass(frozen=True)
class Figures:
    """How one model or baseline did."""

    log_loss: Estimate
    # Its log-loss less the model's, so above zero is worse. None for the model itself.
    against_model: Estimate | None
    auc: Estimate | None
    # Of those listed, the share who were at risk; and of those at risk, the share who were listed.
    precision: Estimate | None
    recall: Estimate | None
    calibration_error: float | None


@dataclass(frozen=True)
class Rival:
    """How a list of the same length would have done, had a rule made it."""

    name: str
    precision: Estimate
    recall: Estimate | None
    # The model's precision less the rule's.
    gain: Estimate


@dataclass(frozen=True)
class Rate:
    """How a group's mean risk compares with the share who had the at-risk outcome."""

    name: str
    examples: int | None = None
    predicted: float | None = None
    observed: Estimate | None = None


@dataclass(frozen=True)
class Evaluation:
    """All the figures of one set of examples."""

    overall: Rate
    # The model first, then the baselines.
    models: dict[str, Figures]
    # These three are about the model.
    rules: list[Rival]
    bands: list[Rate]
    calibration: list[Rate]


def past_capacity(config: Config) -> int | float:
    """A number of places for each adviser or programme says nothing of a past list's length."""
    capacity = config.list.capacity
    return TOP_TENTH if isinstance(capacity, int) and config.list.per != "overall" else capacity


def describe_capacity(capacity: int | float) -> str:
    """Such as "the top 10%"."""
    return f"the top {capacity:,}" if isinstance(capacity, int) else f"the top {capacity * 100:.3g}%"


def tabulate(
    examples: Examples,
    classes: tuple[str, ...],
    predictions: dict[str, np.ndarray],
    capacity: int | float,
    past: Examples | None = None,
    stays: Collection[str] = (),
) -> dict[str, pd.DataFrame]:
    """For the model, which comes first, and each baseline: a row for each example that has a label.

    Each term's list and bands are cut among all its examples, as nobody knew who would get a label. Given the
    `past` examples that the model learnt from, the colleges' usual rules each make a list too.
    `stays` has the ids of those who were on the list before.
    """
    config, known = examples.config, examples.labels >= 0
    labels = class_positions(examples.labelled(), classes)
    keys = pd.DataFrame({"student_id": examples.student_ids, "stage": _stages(examples)})
    keys["group"] = keys["stage"] + (0 if examples.terms is None else examples.terms.astype(int) * 1_000)
    tables: dict[str, pd.DataFrame] = {}
    for name, probabilities in predictions.items():
        rows = keys.assign(risk=probabilities[:, 0])
        rows["listed"] = _in_top(rows.assign(stays=rows["student_id"].isin(stays)), capacity)
        if not tables:
            reached = [_in_top(rows, share) for share in config.list.bands.values()]
            rows["band"] = pd.Categorical.from_codes(np.argmax(reached, axis=0), list(config.list.bands))
            rules = {} if past is None else rule_scores(examples, past)
            if past is not None and "best_column" in predictions:
                rules[BEST_COLUMN] = predictions["best_column"][:, 0]
            for rule, scores in rules.items():
                rows[RULE + rule] = _in_top(keys.assign(risk=scores), capacity)
        tables[name] = rows[known].assign(
            student=examples.students[known],
            at_risk=labels == AT_RISK,
            loss=row_log_loss(labels, probabilities[known]),
        )
    return tables


def evaluate(tables: dict[str, pd.DataFrame]) -> Evaluation:
    """From what `tabulate` gives, or several of those joined."""
    model = next(iter(tables.values()))
    return Evaluation(
        overall=_rates({"Everybody": model})[0],
        models={name: model_figures(rows, None if rows is model else model) for name, rows in tables.items()},
        rules=compare_with_rules(model),
        bands=_band_rates(model),
        calibration=_calibration_rates(model),
    )


def compare_with_rules(rows: pd.DataFrame) -> list[Rival]:
    """From the model's table. A rule that could not be applied in every term is left out."""
    own, rivals = share_of(rows[rows["listed"]], "at_risk"), []
    at_risk, students, listed = (rows[name].to_numpy() for name in ("at_risk", "student", "listed"))
    for column in rows.columns[rows.columns.str.startswith(RULE) & rows.notna().all()]:
        picked = rows[column].to_numpy(bool)
        if own is None or (precision := share_of(rows[picked], "at_risk")) is None:
            continue
        # Students on both lists cancel out, so the gap is surer than either figure.
        paired = mean_estimate(at_risk * (listed / listed.mean() - picked / picked.mean()), students)
        gap, margin = own.value - precision.value, paired.high - paired.value
        gain = Estimate(*(round(end, 2) for end in (gap, gap - margin, gap + margin)))
        rivals.append(Rival(column.removeprefix(RULE), precision, share_of(rows[at_risk], column), gain))
    return rivals


def by_stage(tables: dict[str, pd.DataFrame]) -> dict[str, Figures]:
    """The model's figures in each four weeks of the term. Empty where all examples are of one stage."""
    stages = next(iter(tables.values())).groupby("stage")
    weeks = STAGE_DAYS // 7
    return {
        f"Weeks {stage * weeks + 1} to {(stage + 1) * weeks}": model_figures(rows)
        for stage, rows in stages
        if stages.ngroups > 1 and not is_small(rows)
    }


def is_small(rows: pd.DataFrame) -> bool:
    """Whether these rows are of too few students to give a share of."""
    return rows["student"].nunique() < disclosure.SMALLEST_BASE


def _stages(examples: Examples) -> np.ndarray:
    if examples.checkpoint != IN_TERM or examples.days is None:
        return np.zeros(len(examples), int)
    elapsed = examples.days - examples.records.terms["starts_on"].to_numpy()[examples.terms]
    return np.maximum(0, elapsed // np.timedelta64(1, "D") - 1) // STAGE_DAYS


def _in_top(rows: pd.DataFrame, capacity: int | float) -> np.ndarray:
    return rows.index.isin(cut_list(rows, capacity).index)


def model_figures(rows: pd.DataFrame, model: pd.DataFrame | None = None) -> Figures:
    """From one table. A baseline's is given the `model`'s table too."""
    at_risk, risk, loss, students = (rows[name].to_numpy() for name in ("at_risk", "risk", "loss", "student"))
    listed = rows[rows["listed"]]

    def shown(found: Estimate) -> Estimate:
        # The loss of a baseline that gives everybody much the same risk is a function of the counts.
        ends = vars(found).values()
        return Estimate(*(round(end, 2 if np.ptp(risk) < 0.1 and len(rows) < 5_000 else 3) for end in ends))

    rarer = min(len(np.unique(students[side])) for side in (at_risk, ~at_risk))
    auc = auc_estimate(at_risk, risk, students) if rarer >= disclosure.SMALLEST_GROUP else None
    return Figures(
        log_loss=shown(mean_estimate(loss, students)),
        against_model=None
        if model is None
        else shown(mean_estimate(loss - model["loss"].to_numpy(), students)),
        auc=auc and shown(auc),
        precision=share_of(listed, "at_risk"),
        recall=None if is_small(listed) else share_of(rows[at_risk], "listed"),
        calibration_error=disclosure.mean(calibration_error(at_risk, risk), len(rows)) if auc else None,
    )


def share_of(rows: pd.DataFrame, column: str, hits: int | None = None) -> Estimate | None:
    """The share of the rows for which a column is true, as it may be disclosed."""
    if is_small(rows):
        return None
    happened = rows[column].to_numpy(bool)
    worth = worth_of(happened, rows["student"].to_numpy())
    return disclosure.rate(happened.sum() if hits is None else hits, len(rows), worth)


def _rates(groups: dict[str, pd.DataFrame]) -> list[Rate]:
    hits = disclosure.rounded_parts(np.array([rows["at_risk"].sum() for rows in groups.values()]))
    return [
        Rate(name)
        if is_small(rows)
        else Rate(
            name,
            disclosure.rounded(len(rows)),
            disclosure.mean(rows["risk"].mean(), len(rows)),
            share_of(rows, "at_risk", own),
        )
        for (name, rows), own in zip(groups.items(), hits, strict=True)
    ]


def _band_rates(rows: pd.DataFrame) -> list[Rate]:
    """A small band is merged with its neighbour. Merely hidden, it could be worked out from the rest."""
    groups: list[list[str]] = []
    for band in rows["band"].cat.categories:
        if groups and is_small(rows[rows["band"].isin(groups[-1])]):
            groups[-1].append(band)
        else:
            groups.append([band])
    if len(groups) > 1 and is_small(rows[rows["band"].isin(groups[-1])]):
        groups[-2:] = [groups[-2] + groups[-1]]
    return _rates({" + ".join(bands): rows[rows["band"].isin(bands)] for bands in groups})


def _calibration_rates(rows: pd.DataFrame) -> list[Rate]:
    rising = rows.sort_values("risk")
    count = int(np.clip(len(rows) // FEWEST_IN_A_BIN, 1, MOST_BINS))
    bins = calibration_bins(rising["at_risk"].to_numpy(), rising["risk"].to_numpy(), count)
    ends = np.cumsum([part.n for part in bins])
    rates = _rates({str(place + 1): rising[end - bins[place].n : end] for place, end in enumerate(ends)})
    return [rate for rate in rates if rate.observed]
