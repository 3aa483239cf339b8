"""How figures are written, in reports and at the terminal. One that cannot be given is a dash."""

ABSENT = "\N{EN DASH}"


def number(value: float | None, digits: int = 3) -> str:
    return ABSENT if value is None else f"{value:z.{digits}f}"


def percent(value: float | None, digits: int = 0) -> str:
    return ABSENT if value is None else f"{value:z.{digits}%}"


def count(value: int | None) -> str:
    return ABSENT if value is None else f"{value:,}"
