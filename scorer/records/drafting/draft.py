"""A drafted config: its text, and what was guessed."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from scorer.config import Config, parse_config
from scorer.config.spelling import header_key, suggestion
from scorer.errors import ScorerError
from scorer.records.drafting import hints
from scorer.records.drafting.kinds import Guess, guess_column
from scorer.records.loading.attributes import number_cells
from scorer.records.loading.files import read_file
from scorer.records.loading.headers import Wanted
from scorer.records.loading.numbers import read_numbers
from scorer.records.loading.sheet import Sheet
from scorer.wording import printable

INTRODUCTION = """\
# Drafted by `scorer init`. It works as it is, but every column below is a guess.
# Check above all when each is `known`: one that is filled in late makes the model look better than it is.
# Only the columns named here are stored. Every setting is described in docs/config.md."""
COLUMN_GUIDE = """\
# kind: "number", "category" or "text".
# branch: the group under which a column's contribution is reported.
# known: the first checkpoint at which it is known.
# protected: audited for fairness, and not read by the model.
# reason: false keeps it from advisers, and text words it, as in "passed {value} units".
# label, labels: what people call the column, and each of its codes."""


@dataclass
class Draft:
    # The sections above the columns, by their dotted names.
    sections: dict[str, dict[str, Any]]
    guesses: list[Guess]
    # What the user should check, and each kind of record with its file.
    notes: list[str] = field(default_factory=list)
    files: dict[str, Path] = field(default_factory=dict)

    @property
    def kept(self) -> list[Guess]:
        return [guess for guess in self.guesses if not guess.left_out]

    @property
    def text(self) -> str:
        sections = self.sections | ({"list": {"programme": name}} if (name := programme(self.kept)) else {})
        parts = [INTRODUCTION, *(comment(note) for note in self.notes)]
        parts += [table(name, settings) for name, settings in sections.items() if settings]
        parts.append(COLUMN_GUIDE if self.kept else "[columns]")
        for guess in self.kept:
            notes = [comment(f"{note.capitalize()}.") for note in guess.notes]
            parts.append("\n".join([*notes, table(f"columns.{key(guess.name)}", guess.settings)]))
        parts += [
            table(f"derived.{key(name)}", {"ratio": pair}) for name, pair in pass_rates(self.kept).items()
        ]
        if left_out := [comment(f"  {each.name}: {each.left_out}") for each in self.guesses if each.left_out]:
            parts.append("\n".join(["# Left out, and never stored:", *left_out]))
        return "\n\n".join(parts) + "\n"

    def config(self) -> Config:
        return parse_config(tomllib.loads(self.text), "The drafted config")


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
    fitting = [
        each for each in guesses if each.is_input and each.kind == "category" and hints.PROGRAMME(each.name)
    ]
    return (
        min(fitting, key=lambda each: (each.record != "enrolments", len(each.name))).name if fitting else None
    )


def pass_rates(guesses: Sequence[Guess]) -> dict[str, list[str]]:
    """Pairs of numbers whose headers differ only as "passed" does from "attempted"."""

    def rest(name: str, hint: hints.Hint) -> list[str]:
        return hint.pattern.sub("", hints.words(name)).split()

    numbers = [guess for guess in guesses if guess.kind == "number" and guess.is_input]
    return {
        f"{passed.name} / {tried.name}": [passed.name, tried.name]
        for tried in numbers
        if hints.ATTEMPTS(tried.name)
        for passed in numbers
        if passed is not tried
        and passed.record == tried.record
        and rest(passed.name, hints.SUCCESSES) == rest(tried.name, hints.ATTEMPTS)
    }


def read_whole(path: Path, required: Iterable[str], encoding: str | None) -> Sheet:
    sheet = read_file(path, Wanted(tuple(required), others=True), encoding)
    sheet.raise_faults()
    if not len(sheet):
        raise ScorerError(f"{path} has a header and no rows.")
    return sheet


def check_protected(protected: Iterable[str], sheets: Iterable[Sheet]) -> None:
    headers = [name for sheet in sheets for name in sheet.columns]
    for name in protected:
        if header_key(name) not in map(header_key, headers):
            raise ScorerError(f'--protected: there is no column "{name}". {suggestion(name, headers)}')


def guess_columns(
    sheet: Sheet,
    record: str,
    keys: Sequence[str],
    protected: Iterable[str],
    students: int,
    decimal: str | None,
) -> list[Guess]:
    """Guesses every column but the keys, and refuses the numbers that a load would refuse."""
    said = set(map(header_key, protected))
    guesses = [
        guess_column(sheet, name, record, header_key(name) in said, students)
        for name in sheet.columns
        if name not in keys
    ]
    numbers = {
        guess.name: number_cells(sheet, guess.name, tuple(guess.settings.get("unknown", ())))
        for guess in guesses
        if guess.kind == "number" and not guess.left_out
    }
    read_numbers(sheet, numbers, decimal)
    sheet.raise_faults()
    return guesses


def take_name(guesses: list[Guess]) -> dict[str, str]:
    """Moves the student's name out of the guesses, to the setting that shows it on lists."""
    for guess in guesses:
        if hints.WHOLE_NAME.fullmatch(hints.words(guess.name)):
            guesses.remove(guess)
            return {"name": guess.name}
    return {}


def leave_out_endings(guesses: Iterable[Guess]) -> None:
    for guess in guesses:
        if guess.is_input and hints.ENDING(guess.name) and not hints.BEFORE_ENTRY(guess.name):
            guess.left_out = "its name suggests that it is known only with the outcome"
