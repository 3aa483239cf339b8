"""Finds a file's header, and matches it to the columns that the config names."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from scorer.config.spelling import header_key, nearest, tidy
from scorer.errors import ScorerError
from scorer.records.loading.sheet import LOG_LIMITS, MAX_COLUMNS, USUAL_LIMITS, Limits

# How like a missing column's name another header must be to count as its misspelling.
MISSPELT = 0.8
# How far down the header is looked for, and how many rows it can take up.
HEAD_ROWS = 50
HEADER_ROWS = 3
# A number that is no year is a value, and never the name of a column.
VALUE = re.compile(r"(?!(19|20)\d\d$)[-+\d.,]+")

NumberedRow = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class Wanted:
    """The columns to read from a file or query, by the names that the config has for them."""

    required: tuple[str, ...] = ()
    # A file has all of each group or none of it.
    optional: tuple[tuple[str, ...], ...] = ()
    # Read the other columns too, under their own headers.
    others: bool = False
    # Other headers that will do for a name, in a file that the `telltale` column shows to be of this kind.
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    telltale: str = ""
    # Columns that keep their codes where an SPSS, Stata or SAS file has a label for each.
    coded: tuple[str, ...] = ()
    # Optional columns that a file may lack even if another header looks like theirs.
    rare: tuple[str, ...] = ()
    # A log, which may be far longer than other records, and is read in batches.
    large: bool = False

    @property
    def limits(self) -> Limits:
        return LOG_LIMITS if self.large else USUAL_LIMITS

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.required, *(name for group in self.optional for name in group)]))

    def count_in(self, row: Sequence[str]) -> int:
        return len(set(map(header_key, self.names)) & set(map(header_key, row[:MAX_COLUMNS])))


@dataclass(frozen=True)
class Header:
    """A file's header, which may take up several rows."""

    names: Sequence[str] = ()
    # Its rows as they are written, and the line of the last.
    rows: Sequence[Sequence[str]] = ()
    line: int = 0
    # How many of the wanted names it has, and how many names in all.
    fit: tuple[int, int] = (0, 0)


def filled(row: Sequence[str]) -> int:
    """How many cells are not blank."""
    return sum(1 for cell in row if cell.strip())


def find_header(head: Sequence[NumberedRow], wanted: Wanted) -> Header:
    """The first of a file's opening rows that has the most wanted names."""
    rows = [row[: MAX_COLUMNS + 1] for _, row in head]
    keys = set(map(header_key, wanted.names))
    candidates = []
    for top, row in enumerate(rows):
        bottom = top
        while bottom + 1 < min(len(rows), top + HEADER_ROWS) and is_subheader(rows[bottom], rows[bottom + 1]):
            bottom += 1
        own, above = rows[top : bottom + 1], rows[max(0, bottom + 1 - HEADER_ROWS) : top]
        names = joined_names(own, above, keys) if filled(row) else []
        # What is cut off above is still counted against the limit on columns.
        names = [*names, *head[top][1][MAX_COLUMNS + 1 :]]
        fit = wanted.count_in(names), filled(names[:MAX_COLUMNS])
        candidates.append(Header(names, own, head[bottom][0], fit))
    most = max((each.fit[0] for each in candidates), default=0)
    best = [each for each in candidates if each.fit[0] == most]
    # A title may name a column too, but is narrower than the table.
    widest = max((each.fit[1] for each in best), default=0)
    return next((each for each in best if 3 * each.fit[1] > 2 * widest), Header())


def is_subheader(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Whether the lower row only names the parts of groups, such as GPA and Credits under Semester 1."""
    heads, parts = ({place for place, cell in enumerate(row) if cell.strip()} for row in (upper, lower))
    spread = parts - heads
    return (
        bool(spread and heads - parts)
        and all(place - 1 in parts for place in spread)
        and all(place + 1 in spread for place in parts & heads)
        and not any(VALUE.fullmatch(lower[place].strip()) for place in parts)
    )


def group_labels(row: Sequence[str], width: int) -> list[str]:
    """Each cell, or else the nearest filled one to its left. A merged cell is saved in that way."""
    labels = [""]
    for place in range(width):
        labels.append((row[place].strip() if place < len(row) else "") or labels[-1])
    return labels[1:]


def joined_names(own: Sequence[Sequence[str]], above: Sequence[Sequence[str]], keys: set[str]) -> list[str]:
    """A name for each column, such as "Semester 1 GPA".

    The rows above the header's own may be titles. They count only where they tell two columns apart, or
    give a wanted name.
    """
    width = max(map(len, own))
    names = [*own[-1], *[""] * (width - len(own[-1]))]
    for depth, row in enumerate(reversed([*above, *own[:-1]]), 2):
        inside = depth <= len(own)
        if not filled(row):
            break
        labels = group_labels(row, width)
        groups = Counter(name for name, _ in set(zip(names, labels, strict=True)))
        for place, (name, label) in enumerate(zip(names, labels, strict=True)):
            joined = f"{label} {name}".strip()
            if not name.strip():
                if place < len(row) and row[place].strip() and (inside or header_key(label) in keys):
                    names[place] = label
            elif groups[name] > 1 or header_key(joined) in keys or (inside and header_key(name) not in keys):
                names[place] = joined
    return names


def check_header(header: Header, wanted: Wanted, origin: str, unit: str) -> None:
    """Refuses a file that is empty or of another kind."""
    matches, width = header.fit
    if not width:
        raise ScorerError(
            f"{origin} is empty, or has nothing but separators in its first {HEAD_ROWS} {unit}s."
        )
    if wanted.required and not matches and not wanted.others:
        names = ", ".join(f'"{name}"' for name in wanted.required[:6])
        raise ScorerError(
            f"{origin} has no header with the columns that the config names for it, such as {names}. "
            f"Check that it is the right file and kind, with a header in its first {HEAD_ROWS} {unit}s."
        )


def match_headers(
    headers: Sequence[str], wanted: Wanted, origin: str
) -> tuple[dict[str, int], tuple[str, ...]]:
    """The position of each wanted column, and the headers that are left over."""
    if len(headers) > MAX_COLUMNS:
        raise ScorerError(
            f"{origin} has {len(headers):,} columns, and the limit is {MAX_COLUMNS:,}. Export fewer."
        )
    places = defaultdict(list)
    for place, header in enumerate(headers):
        places[header_key(header)].append(place)
    names = list(wanted.names)
    if wanted.others:
        named = set(map(header_key, names))
        names += [tidy(header) for header in headers if header_key(header) not in {*named, ""}]

    aliases = wanted.aliases if not wanted.telltale or places[header_key(wanted.telltale)] else {}
    positions, faults = {}, []
    for name in dict.fromkeys(names):
        spellings = (name, *aliases.get(name, ()))
        alike = next(filter(None, (places[header_key(spelling)] for spelling in spellings)), [])
        found = [place for place in alike if tidy(headers[place]) == tidy(name)] or alike
        if len(found) > 1:
            faults.append(f'columns {found[0] + 1} and {found[1] + 1} are both headed "{name}". Rename one.')
        if found:
            positions[name] = found[0]
    taken = set(positions.values())
    ignored = tuple(
        tidy(header) for place, header in enumerate(headers) if place not in taken and header.strip()
    )

    spare = [*ignored, *names[len(wanted.names) :]]
    begun = {name for group in wanted.optional if not positions.keys().isdisjoint(group) for name in group}
    for name in wanted.names:
        if name in positions or name in wanted.rare:
            continue
        needed = name in wanted.required or name in begun
        like = nearest(name, spare) if needed else misspelling(name, spare)
        if like:
            faults.append(f'there is no column "{name}". Is it "{like}"?')
        elif needed:
            faults.append(f'there is no column "{name}".')
    if faults:
        mend = "" if wanted.others else ", so nothing was loaded. Mend it, or the config"
        raise ScorerError("\n  ".join([f"The header of {origin} does not fit{mend}:", *faults]))
    return positions, ignored


def misspelling(name: str, headers: Sequence[str]) -> str | None:
    """Names that differ in their numbers, such as "Year 2" and "Year 3", are different columns."""
    numbers = re.findall(r"\d+", name)
    return nearest(name, [header for header in headers if re.findall(r"\d+", header) == numbers], MISSPELT)
