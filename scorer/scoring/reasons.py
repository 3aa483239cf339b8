"""Words a student's reasons as plain facts from their own record."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config import Config
from scorer.config.columns import PLACEHOLDER
from scorer.targets import Examples
from scorer.targets.features import (
    PREVIOUS_TERM_OPTIONAL,
    PROGRAMME_CHANGES,
    TERMS_ATTENDED,
    TERMS_MISSED,
    history_name,
    mean_name,
    step_name,
)
from training.model import Model

# The season is left out: it is no fact about the student.
ATTENDANCE = {history_name(name): name for name in (TERMS_ATTENDED, TERMS_MISSED, PROGRAMME_CHANGES)}
AFTER_OPTIONAL_TERM = history_name(PREVIOUS_TERM_OPTIONAL)


@dataclass(frozen=True)
class Wording:
    """How one source is put into words. It reads a frame of facts, which `gather_facts` makes."""

    source: str
    feature: str
    branch: str
    label: str
    # The fact that holds the source's value.
    value: str
    # Text and facts by turns, starting with text. None gives "label: value".
    template: tuple[str, ...] | None = None
    # For each fact, what people call its codes.
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    typical: float | None = None
    # True where this term's value is not known yet, so the value is that of the term before.
    from_last_term: bool = False
    # For a per-term column, the fact that holds a number's own average or a category's value before.
    past: str | None = None
    typical_past: float | None = None

    def words(self, facts: pd.DataFrame, rows: np.ndarray) -> pa.Array:
        value = self._shown(facts, self.value, rows)
        text = _join(f"{self.label}: ", value)
        if self.template:
            parts = [
                self._shown(facts, part, rows) if turn % 2 else part
                for turn, part in enumerate(self.template)
            ]
            # A template that quotes a missing value falls back on the plain form.
            text = pc.coalesce(_join(*parts, pc.utf8_slice_codeunits(value, 0, 0)), text)
        text = _join(text, self._past(facts, rows, value), _beside(self.typical))
        if not self.from_last_term:
            return text.fill_null(f"{self.label}: not recorded")
        text = _join("in their previous term, ", text)
        if self.past and self.typical_past is not None:
            # A summer's two units are not to be measured against a full term's.
            average = self._shown(facts, self.past, rows)
            overall = _join(f"{self.label}: averaged ", average, " across terms", _beside(self.typical_past))
            text = pc.if_else(facts[AFTER_OPTIONAL_TERM].to_numpy()[rows] == 1, overall, text)
        return text.fill_null(f"{self.label}: none from their previous term")

    def _past(self, facts: pd.DataFrame, rows: np.ndarray, value: pa.Array) -> pa.Array | str:
        """Earlier terms are told only where they differ from what the latest value suggests."""
        if self.past is None:
            return ""
        past = self._shown(facts, self.past, rows)
        differs = pc.not_equal(past, value)
        if self.typical is None or self.typical_past is None:
            return pc.if_else(differs, _join(", before that ", past), "").fill_null("")
        sides = np.sign(facts[self.value].to_numpy()[rows] - self.typical)
        past_sides = np.sign(facts[self.past].to_numpy()[rows] - self.typical_past)
        differs = pc.and_(differs, pa.array(sides != past_sides))
        return pc.if_else(differs, _join(", with an average so far of ", past), "").fill_null("")

    def _shown(self, facts: pd.DataFrame, name: str, rows: np.ndarray) -> pa.Array:
        return shown(facts[name].take(rows), self.labels.get(name))


def reason_sources(config: Config, model: Model) -> list[str]:
    """The model's sources that an adviser may read about."""

    def allowed(source: str) -> bool:
        if source == history_name(PROGRAMME_CHANGES) and config.list.programme:
            source = config.list.programme
        return config.columns[source].may_be_reason if source in config.columns else source in ATTENDANCE

    return list(filter(allowed, dict.fromkeys(feature.source for feature in model.features)))


def gather_facts(examples: Examples, frame: pd.DataFrame, model: Model) -> tuple[list[Wording], pd.DataFrame]:
    """Each allowed reason's wording, and every value of these students that one can quote."""
    config, history, typical = examples.config, examples.history, model.typical
    branches = {feature.source: feature.branch for feature in model.features}
    facts: dict[str, pd.Series] = {}
    labels: dict[str, Mapping[str, str]] = {}

    def fact(name: str, back: int) -> str:
        key = step_name(name, back if history.is_per_term(name) else 0)
        facts[key] = history.at(name, back)
        labels[key] = config.columns[name].labels if name in config.columns else {}
        return key

    def typical_number(name: str) -> float | None:
        found = typical.get(name)
        return None if found is None or isinstance(found, str) else found

    def of_column(source: str) -> Wording:
        column, per_term = config.columns[source], history.is_per_term(source)
        back = history.first_step(source) if per_term else 0
        value, template, past = fact(source, back), None, None
        if isinstance(column.reason, str):
            parts = PLACEHOLDER.split(column.reason)
            parts[1::2] = [value if name == "value" else fact(name, back) for name in parts[1::2]]
            template = tuple(parts)
        if per_term and column.kind == "number":
            past = mean_name(source)
            facts[past] = frame[past]
        elif per_term and column.kind == "category":
            past = fact(source, back + 1)
        return Wording(
            *(source, source, branches[source], column.label or source, value, template, labels),
            *(typical_number(value), back > 0, past, typical_number(past) if past else None),
        )

    def of_attendance(source: str) -> Wording:
        facts[source], name = frame[source], ATTENDANCE[source]
        return Wording(source, name, branches[source], name, source, typical=typical_number(source))

    sources = reason_sources(config, model)
    wordings = [
        of_column(source) if source in config.columns else of_attendance(source) for source in sources
    ]
    if any(wording.from_last_term for wording in wordings):
        facts[AFTER_OPTIONAL_TERM] = frame[AFTER_OPTIONAL_TERM]
    return wordings, pd.DataFrame(facts, index=frame.index, copy=False)


def shown(values: pd.Series, labels: Mapping[str, str] | None = None) -> pa.Array:
    """Values as people read them: codes by their labels, and numbers rounded. A missing one is null."""
    codes, distinct = pd.factorize(values)
    if pd.api.types.is_float_dtype(values):
        numbers = np.asarray(distinct, dtype=float)
        rounded = np.where(np.abs(numbers) < 0.1, numbers.round(4), numbers.round(2)) + 0.0
        texts = pa.array(rounded).cast(pa.string())
    else:
        folded = {code.casefold(): label for code, label in (labels or {}).items()}
        texts = pa.array([folded.get(code.casefold(), code) for code in distinct], pa.string())
    return texts.take(pa.array(codes, mask=codes < 0))


def _beside(typical: float | None) -> str:
    return "" if typical is None else f"; typical is {shown(pd.Series([typical]))[0]}"


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
