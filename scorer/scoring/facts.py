"""The facts of a student's record that a reason can quote, and their words."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config import Config
from scorer.config.columns import PLACEHOLDER
from scorer.targets import Examples
from scorer.targets.dated import ACTIONS
from scorer.targets.features import (
    PREVIOUS_TERM_OPTIONAL,
    PROGRAMME_CHANGES,
    TERMS_ATTENDED,
    TERMS_MISSED,
    history_name,
    mean_name,
    minimum_name,
    step_name,
)
from training.model import Model

# The season is left out: it is no fact about the student.
ATTENDANCE = {history_name(name): name for name in (TERMS_ATTENDED, TERMS_MISSED, PROGRAMME_CHANGES)}
LAST_TERM = "in their previous term, "


@dataclass(frozen=True)
class Quote:
    """One fact in words. It reads the frame of facts that `gather_facts` makes."""

    # The fact that decides whether this is bad news.
    fact: str
    # Text and facts by turns, starting with text. Of several, the first with no missing fact is used.
    templates: tuple[tuple[str, ...], ...]
    # Whether a number is followed by what is typical.
    compared: bool = True


@dataclass(frozen=True)
class Wording:
    """How one source is put into words."""

    source: str
    # Its name in the `reasons` view.
    feature: str
    branch: str
    # The latest value comes first.
    quotes: tuple[Quote, ...]
    # What is said where that value is missing.
    blank: str | None = None
    # The sources that this one's words quote, or that its features are derived from.
    related: tuple[str, ...] = ()
    # For each fact, what people call its codes.
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def words(
        self, facts: pd.DataFrame, rows: np.ndarray, quote: int = 0, typical: float | None = None
    ) -> pa.Array:
        """One quote for these rows, or else the words for a blank."""
        chosen = self.quotes[quote]
        texts = [
            _join(*(self._shown(facts, part, rows) if turn % 2 else part for turn, part in enumerate(parts)))
            for parts in chosen.templates
        ]
        text = pc.if_else(facts[chosen.fact].take(rows).notna().to_numpy(), pc.coalesce(*texts), None)
        if typical is not None and chosen.compared:
            text = _join(text, f"; typical is {shown(pd.Series([typical]))[0]}")
        return text.fill_null(self.blank or f"{self.feature}: nothing to note")

    def _shown(self, facts: pd.DataFrame, name: str, rows: np.ndarray) -> pa.Array:
        return shown(facts[name].take(rows), self.labels.get(name))


def reason_sources(config: Config, model: Model) -> list[str]:
    """The model's sources that an adviser may read about."""

    def allowed(source: str) -> bool:
        if source == history_name(PROGRAMME_CHANGES) and config.list.programme:
            source = config.list.programme
        if source in config.columns:
            return config.columns[source].may_be_reason
        return source in ATTENDANCE or source in ACTIONS

    return list(filter(allowed, dict.fromkeys(feature.source for feature in model.features)))


def actions_of(config: Config) -> dict[str, str]:
    """The next step that goes with each reason, by its name in the `reasons` view."""
    own = {name: column.action for name, column in config.columns.items() if column.action}
    return {source.strip("[]"): action for source, action in ACTIONS.items()} | own


def gather_facts(
    examples: Examples, frame: pd.DataFrame, model: Model, current: bool = True
) -> tuple[list[Wording], pd.DataFrame]:
    """Each allowed reason's wording, and every value of these students that one can quote.

    What the dated records tell comes ready worded, and only for `current` students.
    """
    branches = {feature.source: feature.branch for feature in model.features}
    told = examples.dated.words(examples.history) if examples.dated and current else {}
    gathered, wordings = _Gathered(examples, frame), []
    for source in reason_sources(examples.config, model):
        if source in examples.config.columns:
            wordings.append(gathered.of_column(source, branches[source]))
        elif name := ATTENDANCE.get(source):
            gathered.facts[source] = frame[source]
            wordings.append(
                Wording(source, name, branches[source], (Quote(source, ((f"{name}: ", source),)),))
            )
        else:
            gathered.facts[source] = told.get(source, pd.Series(index=frame.index, dtype="str"))
            wordings.append(
                Wording(source, source.strip("[]"), branches[source], (Quote(source, (("", source),)),))
            )
    return wordings, pd.DataFrame(gathered.facts, index=frame.index, copy=False)


class _Gathered:
    """Collects the facts that the wordings of config columns ask for."""

    def __init__(self, examples: Examples, frame: pd.DataFrame) -> None:
        self.config, self.history, self.frame = examples.config, examples.history, frame
        self.facts: dict[str, pd.Series] = {}
        self.labels: dict[str, Mapping[str, str]] = {}

    def of_column(self, source: str, branch: str) -> Wording:
        config, column = self.config, self.config.columns[source]
        label, per_term = column.label or source, self.history.is_per_term(source)
        back = self.history.first_step(source) if per_term else 0
        self.labels = {}
        quoted = PLACEHOLDER.findall(column.reason) if isinstance(column.reason, str) else []
        derived = {
            name: rule.operands[1]
            for name, rule in config.derived.items()
            if rule.operands[0] == source and self._may_quote(name, back)
        }
        latest = self._quote(source, back)
        quotes, summed_up, called = [latest], source, label
        for name, other in derived.items():
            fact = self._fact(name, back)
            if other in quoted:
                # "Passed 3 of 3" is good news, however few 3 is.
                quotes[0] = Quote(fact, latest.templates, compared=False)
                summed_up, called = name, name.replace("_", " ")
            else:
                quotes.append(Quote(fact, ((LAST_TERM * back + f"{name.replace('_', ' ')}: ", fact),)))
        if per_term and column.kind == "number":
            for fact, words in (
                (mean_name(summed_up), "in an average term"),
                (minimum_name(summed_up), "at its lowest"),
            ):
                self.facts[fact] = self.frame[fact]
                quotes.append(Quote(fact, ((f"{called} {words}: ", fact),)))
        elif per_term and column.kind == "category" and not back:
            quotes.append(self._quote(source, 1))
        related = tuple(name for name in (*quoted, *derived.values()) if name in config.columns)
        blank = f"{label}: none from their previous term" if back else f"{label}: not recorded"
        return Wording(source, source, branch, tuple(quotes), blank, related, self.labels)

    def _may_quote(self, derived: str, back: int) -> bool:
        name = step_name(derived, back if self.history.is_per_term(derived) else 0)
        return (
            name in self.frame and self.config.columns[self.config.derived[derived].operands[1]].may_be_reason
        )

    def _quote(self, source: str, back: int) -> Quote:
        column, value = self.config.columns[source], self._fact(source, back)
        templates = [[f"{column.label or source}: ", value]]
        if isinstance(column.reason, str):
            parts = PLACEHOLDER.split(column.reason)
            parts[1::2] = [value if name == "value" else self._fact(name, back) for name in parts[1::2]]
            templates.insert(0, parts)
        return Quote(value, tuple((LAST_TERM * back + first, *rest) for first, *rest in templates))

    def _fact(self, name: str, back: int) -> str:
        back = back if self.history.is_per_term(name) else 0
        key, values = step_name(name, back), self.history.at(name, back)
        if back and pd.api.types.is_float_dtype(values):
            # A summer's two units are not to be measured against a full term's.
            values = values.mask(self.frame[history_name(PREVIOUS_TERM_OPTIONAL)] == 1)
        self.facts[key] = values
        self.labels[key] = self.config.columns[name].labels if name in self.config.columns else {}
        return key


def rounded(numbers: np.ndarray) -> np.ndarray:
    """Numbers to as many places as people are shown."""
    numbers = np.asarray(numbers, dtype=float)
    return np.where(np.abs(numbers) < 0.1, numbers.round(4), numbers.round(2)) + 0.0


def shown(values: pd.Series, labels: Mapping[str, str] | None = None) -> pa.Array:
    """Values as people read them: codes by their labels, and numbers rounded. A missing one is null."""
    codes, distinct = pd.factorize(values)
    if pd.api.types.is_float_dtype(values):
        texts = pa.array(rounded(distinct)).cast(pa.string())
    else:
        folded = {code.casefold(): label for code, label in (labels or {}).items()}
        texts = pa.array([folded.get(code.casefold(), code) for code in distinct], pa.string())
    return texts.take(pa.array(codes, mask=codes < 0))


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
