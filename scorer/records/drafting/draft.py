"""A drafted config: its text, and what was guessed."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import tomlkit

from scorer.config import Config, parse_config
from scorer.config.questions import open_questions
from scorer.config.records import UNANSWERED
from scorer.records.drafting import hints
from scorer.records.drafting.columns import Guess
from scorer.records.loading.tables import FileOrFrame
from scorer.wording import printable

INTRODUCTION = """\
# Drafted by `scorer init`. Every column below is a guess, and each "?" is a question for you.
# Check above all when each is `known`: one that is filled in late makes the model look better than it is.
# Only the columns named here are stored. Every setting is described in docs/config.md."""
COLUMN_GUIDE = """\
# kind: "number", "category" or "text".
# branch: the group under which a column's contribution is reported.
# known: the first checkpoint at which it is known.
# protected: audited for fairness, and not read by the model.
# input: false stores it, and keeps it from the model and from reasons.
# reason: false keeps it from advisers, and text words it, as in "passed {value} units".
# label, labels: what people call the column, and each of its codes.
# action: the next step that goes with its reason, such as "Refer to the fees office"."""
NONE_PROTECTED = (
    "No protected column was found, so fairness cannot be audited. If a column holds sex, ethnicity, age, "
    "disability or the like, name it with --protected COLUMN."
)


@dataclass
class Draft:
    """A config that was guessed from a college's files."""

    # The sections above the columns, by their dotted names.
    sections: dict[str, dict[str, Any]]
    guesses: list[Guess] = field(repr=False)
    # What the user should check.
    notes: list[str] = field(default_factory=list)
    # Each kind of record with its file, in the order in which to load them.
    files: dict[str, FileOrFrame] = field(default_factory=dict, repr=False)

    @property
    def kept(self) -> list[Guess]:
        """The columns that are stored."""
        return [guess for guess in self.guesses if not guess.left_out]

    @property
    def unconfirmed(self) -> list[str]:
        """The columns that are stored, and are no inputs until the user says so."""
        return [guess.name for guess in self.kept if guess.doubt]

    @property
    def questions(self) -> list[str]:
        """What the user must say before every file can be loaded."""
        layouts = self.config().records
        return [question for kind in self.files for question in open_questions(layouts, kind)]

    @property
    def found_headers(self) -> dict[str, str]:
        """The column that was found for each setting that names one, where that is not plain."""
        contact = {f"contact.{setting}": name for setting, name in self.sections.get("contact", {}).items()}
        return contact | {
            f"{kind}.{setting}": header if isinstance(header, str) else " + ".join(header)
            for kind in self.files
            for setting, header in self.sections[f"records.{kind}"].items()
            if isinstance(header, str | list)
            and header not in (setting, UNANSWERED)
            and setting not in ("student_id", "term_code", "default_kind")
        }

    @property
    def remarks(self) -> list[str]:
        """The notes, and a warning if no column is protected."""
        found = any(guess.settings.get("protected") for guess in self.kept)
        return self.notes if found else [NONE_PROTECTED, *self.notes]

    @property
    def text(self) -> str:
        """The config, in TOML with comments."""
        sections = self.sections | ({"list": {"programme": name}} if (name := programme(self.kept)) else {})
        parts = [INTRODUCTION, *map(comment, self.remarks)]
        parts += [table(name, settings) for name, settings in sections.items() if settings]
        parts.append(COLUMN_GUIDE if self.kept else "[columns]")
        parts += map(column_table, self.kept)
        parts += [
            table(f"derived.{key(name)}", {"ratio": pair}) for name, pair in pass_rates(self.kept).items()
        ]
        parts += [
            table(f"derived.{key(name)}", {"difference": pair})
            for name, pair in mark_changes(self.kept).items()
        ]
        if left_out := [comment(f"  {each.name}: {each.left_out}") for each in self.guesses if each.left_out]:
            parts.append("\n".join(["# Left out, and never stored:", *left_out]))
        return "\n\n".join(parts) + "\n"

    def config(self) -> Config:
        """The checked settings."""
        return parse_config(tomllib.loads(self.text), "The drafted config")


def column_table(guess: Guess) -> str:
    notes, settings = guess.notes, guess.settings
    if guess.doubt:
        notes = [*notes, f"{guess.doubt}. Set input = true to use it, or protected = true to audit it"]
        settings = settings | {"input": False}
    comments = [comment(f"{note[0].upper()}{note[1:]}.") for note in notes]
    return "\n".join([*comments, table(f"columns.{key(guess.name)}", settings)])


def key(name: str) -> str:
    return tomlkit.key(name).as_string()


def comment(text: str) -> str:
    return "# " + printable(text).replace("\n", " ")


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key(name)} = {toml_value(each)}" for name, each in value.items()) + " }"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + "".join(f"    {toml_value(each)},\n" for each in value) + "]"
    return str(tomlkit.item(value).as_string())


def table(name: str, settings: Mapping[str, Any]) -> str:
    return "\n".join(
        [f"[{name}]", *(f"{key(setting)} = {toml_value(value)}" for setting, value in settings.items())]
    )


def programme(guesses: Sequence[Guess]) -> str | None:
    """The column that names a student's programme: this term's rather than the first, and the main one."""
    fitting = [
        (each.record != "enrolments", not hints.is_recognised(each.title), len(each.name), each.name)
        for each in guesses
        if each.is_input and each.kind == "category" and hints.PROGRAMME(each.title)
    ]
    return min(fitting)[-1] if fitting else None


def pass_rates(guesses: Sequence[Guess]) -> dict[str, list[str]]:
    """Pairs of numbers whose headers differ only as "passed" does from "attempted"."""

    def rest(name: str, hint: hints.Hint) -> list[str]:
        return hint.pattern.sub("", hints.words(name)).split()

    numbers = [guess for guess in guesses if guess.kind == "number" and guess.may_be_input]
    return {
        f"{passed.name} / {tried.name}": [passed.name, tried.name]
        for tried in numbers
        if hints.ATTEMPTS(tried.name)
        for passed in numbers
        if passed is not tried
        and passed.record == tried.record
        and rest(passed.name, hints.SUCCESSES) == rest(tried.name, hints.ATTEMPTS)
    }


def mark_changes(guesses: Sequence[Guess]) -> dict[str, list[str]]:
    """Pairs of marks whose headers differ only in the number of their period, the later one first."""
    series: dict[str, list[Guess]] = {}
    for guess in guesses:
        if guess.kind == "number" and guess.may_be_input and hints.period_of(guess.title):
            rest = re.sub(
                r"\d+( (st|nd|rd|th)\b)?|\b(first|second|third|fourth)\b", "", hints.words(guess.title)
            )
            if hints.MARKS(rest) or rest.strip() == "g":
                series.setdefault(rest, []).append(guess)
    return {
        f"{later.name} - {earlier.name}": [later.name, earlier.name]
        for marks in series.values()
        for earlier, later in pairwise(
            sorted(marks, key=lambda guess: hints.period_of(guess.title) or (0, ""))
        )
    }
