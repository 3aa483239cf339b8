"""The features of an example: its columns, their history, and the shape of the student's attendance."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from scorer.config.target import CalendarSettings
from scorer.errors import ScorerError
from scorer.targets.dated import Dated
from scorer.targets.history import History
from training.data import Feature, FeatureKind

TERMS_ATTENDED = "terms attended"
TERMS_MISSED = "terms missed"
PROGRAMME_CHANGES = "programme changes"
PREVIOUS_TERM_OPTIONAL = "previous term optional"
SEASON = "season"

Built = Iterator[tuple[Feature, pd.Series | np.ndarray]]


@dataclass(frozen=True)
class Inputs:
    frame: pd.DataFrame
    features: tuple[Feature, ...]


def step_name(name: str, back: int) -> str:
    return name if back == 0 else f"{name} [{back} back]"


def mean_name(name: str) -> str:
    return f"{name} [mean]"


def minimum_name(name: str) -> str:
    return f"{name} [minimum]"


def history_name(name: str) -> str:
    """Bracketed, since an institution may have its own column called `season`."""
    return f"[{name}]"


def build_inputs(history: History, dated: Dated | None, steps: int, kept_out: Collection[str]) -> Inputs:
    """Every feature of these examples, but for those of the columns that are `kept_out`."""
    config = history.config
    allowed = [name for name in config.inputs(history.checkpoint) if name not in kept_out]
    derived = [name for name, rule in config.derived.items() if set(rule.operands) <= set(allowed)]
    built = [pair for name in (*allowed, *derived) for pair in _of_column(history, name, steps)]
    if isinstance(config.target, CalendarSettings):
        programme = config.list.programme if config.list.programme in allowed else None
        built += _of_attendance(history, config.target.history_branch, programme)
    if dated:
        built += dated.features(history)
    if not built:
        raise ScorerError(
            f"No input column is known at checkpoint {history.checkpoint!r}. "
            "Check each column's `input` and `known` in the config."
        )
    columns = {feature.name: _for_model(values, feature.kind) for feature, values in built}
    return Inputs(pd.DataFrame(columns, copy=False), tuple(feature for feature, _ in built))


def _of_column(history: History, name: str, steps: int) -> Built:
    source = history.columns_behind(name)[0]
    kind, branch = history.config.columns[source].kind, history.config.columns[source].branch or ""
    rule = history.config.derived.get(name)
    feature = partial(
        Feature, branch=branch, source=source, minus=rule.operands[1] if rule and rule.difference else None
    )
    if not history.is_per_term(name) or kind == "text":
        yield feature(name, kind), history.latest(name)
        return
    first = history.first_step(name)
    for back in range(first, max(steps, 2)):
        yield feature(step_name(name, back), kind, step=back), history.at(name, back)
    if kind != "number":
        return
    lowest, total, count = np.full(len(history), np.nan), np.zeros(len(history)), np.zeros(len(history))
    for examples, values in history.walk(name):
        lowest[examples] = np.fmin(lowest[examples], values)
        total[examples] += np.nan_to_num(values)
        count[examples] += ~np.isnan(values)
    summaries = {
        # The term before an autumn is often a summer, which says little about a full load.
        f"{name} [last required term]": history.in_step(name, history.last_required),
        f"{name} [change]": history.at(name, first) - history.at(name, first + 1),
        minimum_name(name): lowest,
        mean_name(name): total / np.where(count > 0, count, np.nan),
    }
    for summary, values in summaries.items():
        yield feature(summary, "number"), values


def _of_attendance(history: History, branch: str, programme: str | None) -> Built:
    def feature(name: str, source: str, kind: FeatureKind = "number") -> Feature:
        return Feature(history_name(name), kind, branch, history_name(source))

    calendar = history.records.terms
    required = calendar["required"].to_numpy()
    required_before = np.cumsum(required) - required
    term_of, now = history.records.enrolments["term"].to_numpy(), history.terms
    attended, optional, first = np.zeros(len(history)), np.zeros(len(history)), now.copy()
    previous = np.full(len(history), -1)
    for back, step in enumerate(history.steps):
        terms = term_of[step.enrolments]
        attended[step.examples] += required[terms]
        optional[step.examples] += ~required[terms]
        first[step.examples] = terms
        if back == 1:
            previous[step.examples] = terms
    is_new = previous < 0
    just_missed = required_before[now] - required_before[previous] - required[previous]
    since_entry = required_before[now] - required_before[first] + 1
    yield feature(TERMS_ATTENDED, TERMS_ATTENDED), attended
    yield feature("terms since entry", TERMS_ATTENDED), since_entry
    yield feature("optional terms attended", TERMS_ATTENDED), optional
    yield feature(PREVIOUS_TERM_OPTIONAL, TERMS_ATTENDED), np.where(is_new, np.nan, ~required[previous])
    yield feature(TERMS_MISSED, TERMS_MISSED), since_entry - attended
    yield feature("terms just missed", TERMS_MISSED), np.where(is_new, 0, just_missed)
    yield feature(SEASON, SEASON, "category"), pd.Series(pd.Categorical(calendar["season"]).take(now))
    if programme and history.is_per_term(programme) and history.config.columns[programme].kind == "category":
        changes, stay = _programme_moves(history, programme)
        yield feature(PROGRAMME_CHANGES, PROGRAMME_CHANGES), changes
        yield feature("terms since programme change", PROGRAMME_CHANGES), np.where(changes > 0, stay, np.nan)


def _programme_moves(history: History, programme: str) -> tuple[np.ndarray, np.ndarray]:
    """How often each student changed programme, and their terms in the latest. A blank is no change."""
    changes, stay, later = np.zeros(len(history)), np.zeros(len(history)), np.full(len(history), -1)
    for examples, codes in history.walk(programme):
        examples, codes = examples[codes >= 0], codes[codes >= 0]
        changes[examples] += (later[examples] >= 0) & (later[examples] != codes)
        stay[examples] += changes[examples] == 0
        later[examples] = codes
    return changes, stay


def _for_model(values: pd.Series | np.ndarray, kind: FeatureKind) -> pd.Series | pd.Categorical | np.ndarray:
    """Categories lose their letter case, so that how a file spelt them cannot change a model."""
    if kind == "number":
        return np.asarray(values, dtype=np.float32)
    if kind == "text":
        return values
    spelt = pd.Categorical(values)
    codes, folded = pd.factorize(spelt.categories.astype("str").str.casefold(), sort=True)
    return pd.Categorical.from_codes(np.append(codes, -1)[spelt.codes], folded, validate=False)
