"""Matches a file's headers to the columns that the config names."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from scorer.config.spelling import header_key, nearest, tidy
from scorer.errors import ScorerError
from scorer.records.loading.sheet import MAX_COLUMNS

# How like a missing column's name another header must be to count as its misspelling.
MISSPELT = 0.8


@dataclass(frozen=True)
class Wanted:
    required: tuple[str, ...] = ()
    # A file has all of each group or none of it.
    optional: tuple[tuple[str, ...], ...] = ()
    # Read the other columns too, under their own headers.
    others: bool = False
    # Other headers that will do for a name, in a file that the `telltale` column shows to be of this kind.
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    telltale: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.required, *(name for group in self.optional for name in group)]))

    def count_in(self, row: Sequence[str]) -> int:
        return len(set(map(header_key, self.names)) & set(map(header_key, row[:MAX_COLUMNS])))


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
        if name in positions:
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
