"""The rules by which colleges pick students without a model, so that the list can be set beside them.

The columns are those of `list.rules`. Unless it is set, they are found by their names: grade averages, and an
academic standing with a value such as probation.
"""

import re

import numpy as np
import pandas as pd

from scorer.targets import Examples
from scorer.targets.examples import AT_RISK

AVERAGE = re.compile(
    r"gpa|\b(grade|mark)s?\b.*\b(average|avg|mean)|(average|avg|mean)\b.*\b(grade|mark)", re.I
)
GRADE = re.compile(r"\b(grade|mark|score|note|nota|moyenne)s?\b", re.I)
IN_TROUBLE = re.compile(r"probation|warning|suspen|dismiss|at.risk", re.I)
MOST_GRADES = 2


def rule_scores(examples: Examples, past: Examples) -> dict[str, np.ndarray]:
    """By each rule's name, a number for each example that is highest for those whom the rule picks first.

    A rule reads only what was known at the checkpoint. The labelled `past` examples tell which end of a
    scale is the bad one, since 1 is the best mark in some countries. A student with no value comes last.
    """
    config, at_risk = examples.config, pd.Series(past.labels == AT_RISK)
    chosen = config.list.rules
    known = [
        name
        for name in (config.columns if chosen is None else chosen)
        if name in config.inputs(examples.checkpoint)
        or (
            chosen
            and (config.columns[name].record == "enrolments" or config.is_known(name, examples.checkpoint))
        )
    ]
    numbers = [name for name in known if config.columns[name].kind == "number"]
    scores = {}
    for name in _grades(numbers, examples) if chosen is None else numbers:
        before = past.values(name)
        rising = bool(before[at_risk].mean() > before[~at_risk].mean())
        ranks = examples.values(name).rank(ascending=rising, pct=True).fillna(0).to_numpy()
        scores[f"{'Highest' if rising else 'Lowest'} {config.label(name)}"] = ranks

    # More or fewer students may be on probation than the list has places. The grades settle who is picked.
    then = next(iter(scores), None)
    for name in (name for name in known if config.columns[name].kind == "category"):
        labels, values = config.columns[name].labels, examples.values(name).astype("category")
        troubled = [code for code in values.cat.categories if IN_TROUBLE.search(labels.get(code, code))]
        title = f"On probation or warning ({config.label(name)})"
        if chosen and not troubled:
            rates = at_risk.groupby(past.values(name), observed=True).mean()
            troubled, title = list(rates.index[rates > at_risk.mean()]), f"By {config.label(name)}"
        if troubled:
            title += f", then {then[0].lower()}{then[1:]}" if then else ""
            scores[title] = 2 * values.isin(troubled).to_numpy() + (scores[then] if then else 0)
    return scores


def _grades(numbers: list[str], examples: Examples) -> list[str]:
    """Averages if there are any, and else other grades. Those that are known latest come first."""
    config = examples.config

    def named(pattern: re.Pattern[str]) -> list[str]:
        texts = {name: f"{name} {config.label(name)} {config.columns[name].rollup}" for name in numbers}
        return [name for name, text in texts.items() if pattern.search(text.replace("_", " "))]

    def lateness(name: str) -> int:
        return config.target.checkpoint_names.index(config.known_at(name))

    return sorted(named(AVERAGE) or named(GRADE), key=lateness, reverse=True)[:MOST_GRADES]
