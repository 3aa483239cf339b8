"""How figures and users' text are written for people. A figure that cannot be given is a dash."""

import re
from collections.abc import Sequence

ABSENT = "\N{EN DASH}"
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(value: object) -> str:
    """Text that cannot move the cursor or recolour the terminal."""
    return "" if value is None else CONTROL_CHARACTERS.sub("\ufffd", str(value))


def number(value: float | None, digits: int = 3) -> str:
    """Such as 0.727."""
    return ABSENT if value is None else f"{value:z.{digits}f}"


def percent(value: float | None, digits: int = 0) -> str:
    """A share from 0 to 1, such as 48%."""
    return ABSENT if value is None else f"{value:z.{digits}%}"


def count(value: int | None) -> str:
    """Such as 5,488."""
    return ABSENT if value is None else f"{value:,}"


def listed(noun: str, names: Sequence[str], most: int = 6) -> str:
    """Such as "terms 1, 2 and 3". Of more than `most`, the middle ones are only counted."""
    if len(names) > most:
        names = [*names[:2], f"{len(names) - 4} more", *names[-2:]]
    *others, last = names
    return f"{noun}s {', '.join(others)} and {last}" if others else f"{noun} {last}"
