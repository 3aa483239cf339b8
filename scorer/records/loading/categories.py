"""Gives each category one spelling, and reads yes and no."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from scorer.config.spelling import tidy, value_key
from scorer.records.loading.sheet import Cells, Sheet, convert, recode

LEADING_ZERO = re.compile(r"0+[1-9]")
THOUSANDS = re.compile(r"[1-9]\d{0,2}([,. ]\d{3})+")
PLAIN_YES_NO = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
YES_NO = (
    PLAIN_YES_NO
    | dict.fromkeys(["1", "t", "on", "sim", "sí", "si", "oui", "ja", "wahr", "vrai", "verdadero"], True)
    | dict.fromkeys(["0", "f", "off", "não", "nao", "non", "nein", "nee", "falsch", "faux", "falso"], False)
)


def without_markers(cells: Cells, markers: Iterable[str]) -> Cells:
    keys = set(map(value_key, markers))
    # A column of measures has many values, and no word among them.
    only = "" if any(character.isdigit() for key in keys for character in key) else r"^\D*$"
    return convert(cells, lambda value: None if value_key(value) in keys else value, only)


def truths(in_file: set[str], known: set[str]) -> Mapping[str, bool]:
    """The spellings that mean yes and no in this column. Among other codes, T, F, 0 and 1 are only codes."""
    mixes_digits = in_file & {"0", "1"} and in_file - {"0", "1"} and not known
    if in_file | known <= YES_NO.keys() and not mixes_digits:
        return YES_NO
    both = len({PLAIN_YES_NO[key] for key in in_file | known if key in PLAIN_YES_NO}) == 2
    return PLAIN_YES_NO if both else {}


def reformatted(values: Sequence[str], known: Collection[str]) -> dict[str, str]:
    """The values that are known codes, but with thousands marks or without their leading zeros."""
    exact = set(known)
    # A file that has kept some leading zeros has lost none.
    zeros = "" if any(map(LEADING_ZERO.match, values)) else "0"

    def digits(code: str) -> str:
        return (re.sub(r"\D", "", code) if THOUSANDS.fullmatch(code) else code).lstrip(zeros)

    by_digits = {digits(code): code for code in known if code[:1].isdigit()}
    new = (value for value in values if value not in exact and value[:1] in "123456789")
    return {value: by_digits[digits(value)] for value in new if digits(value) in by_digits}


def one_spelling(cells: Cells, known: Sequence[str]) -> Cells:
    """Each value takes the first of the known spellings that fits it, or else the file's commonest."""
    values = [tidy(value) for value in cells.dictionary.to_pylist()]
    restored = reformatted(values, known)
    keys = [value_key(restored.get(value, value)) for value in values]
    meaning = truths(set(keys), set(map(value_key, known)))
    counts = np.bincount(cells.indices.drop_null().to_numpy(), minlength=len(values))
    plainness = [(len(value.encode()), value.isupper(), value) for value in values]
    commonest = [value for _, (_, _, value) in sorted(zip(-counts, plainness, strict=True))]
    chosen: dict[str | bool, str] = {}
    for spelling in (*known, *commonest):
        chosen.setdefault(meaning.get(value_key(spelling), value_key(spelling)), spelling)
    return recode(cells, [chosen[meaning.get(key, key)] for key in keys])


def choose(sheet: Sheet, name: str, cells: Cells, choices: Mapping[str, str], problem: str) -> Cells:
    """Turns each value into the choice that it spells, and rejects any other."""
    by_key = {value_key(spelling): choice for spelling, choice in choices.items()}
    chosen = [by_key.get(value_key(value)) for value in cells.dictionary.to_pylist()]
    sheet.reject_values(cells, [choice is None for choice in chosen], name, problem)
    return recode(cells, chosen)
