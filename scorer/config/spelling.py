"""When two spellings are the same name, and which name a misspelt one was meant to be."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

WHOLE_NUMBER_WITH_DECIMALS = re.compile(r"(-?\d+)[.,]0{1,2}")
DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d+)$")
TYPOGRAPHY = str.maketrans("\u2019\u2013\u2014\u2212", "'---")


def tidy(text: str) -> str:
    """With single spaces, and without the .0 that a spreadsheet adds to a code."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    whole = WHOLE_NUMBER_WITH_DECIMALS.fullmatch(text)
    return whole[1] if whole else text


def value_key(text: str) -> str:
    """Equal for spellings that differ in case, spaces, typography or a last full stop."""
    key = tidy(unicodedata.normalize("NFKC", text)).casefold().translate(TYPOGRAPHY)
    return DECIMAL_COMMA.sub(r"\1.\2", key.removesuffix(".") or key)


def header_key(text: str) -> str:
    """Equal for student_id, Student ID and STUDENT-ID."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", value_key(text))


def nearest(name: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_key = {header_key(choice): choice for choice in choices}
    found = difflib.get_close_matches(header_key(name), by_key, n=1, cutoff=cutoff)
    return by_key[found[0]] if found else None


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists the first few."""
    choices = list(choices)
    if found := nearest(name, choices):
        return f'Did you mean "{found}"?'
    listed = ", ".join(f'"{choice}"' for choice in choices[:15])
    return f"Choose from {listed}{', ...' if len(choices) > 15 else '.'}" if choices else "There is none."
