"""Remembers who has been erased, by keyed hashes of the id, so that no load brings them back."""

import hmac
import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import chain, islice, product

from scorer.store.connection import Connection
from scorer.store.queries import query

# So many merges of one pattern show that the college has changed the form of its ids.
MERGES_OF_A_PATTERN = 5
WIDEST_ID = 20
# How many spellings a load tries in all, and at least for each id, against erasures with no folded hash.
GUESSES, GUESSES_EACH = 300_000, 4
DIGIT, DIGITS, NO_DIGIT = re.compile(r"[0-9]"), re.compile(r"[0-9]+"), re.compile(r"[^0-9]")
# Stands for a digit in a pattern. No id holds a control character.
SLOT = "\0"


def id_hash(key: bytes, student_id: str) -> bytes:
    """The id's HMAC-SHA-256."""
    return hmac.digest(key, student_id.encode(), "sha256")


def remember(connection: Connection, student_ids: Collection[str]) -> None:
    """Keeps these ids out of later loads."""
    connection.execute(query("identities.new_key"), [secrets.token_bytes(32)])
    [(key,)] = connection.execute(query("identities.key")).fetchall()
    for each in student_ids:
        spellings = (each, each.lower(), each.lower().lstrip("0"))
        connection.execute(query("identities.remember"), [id_hash(key, spelling) for spelling in spellings])


def erased_among(connection: Connection, ids: Collection[str], any_zeros: bool = False) -> set[str]:
    """Those of the ids that are an erased student's, in any letter case and in any former form of id.

    With `any_zeros`, leading zeros do not count either.
    """
    rows = connection.execute(query("identities.erasures")).fetchall() if ids else []
    if not rows:
        return set()
    hashed = partial(id_hash, rows[0][0])
    folded = {bare if any_zeros else lower for _, _, lower, bare in rows if lower}
    # Release 0.1.0 kept only the hash of the id as it was stored, so its spellings are tried in turn.
    exact = {digest for _, digest, lower, _ in rows if not lower}
    guesses = max(GUESSES_EACH + WIDEST_ID * any_zeros, GUESSES // len(ids))
    formers = former_forms(connection)

    def is_erased(code: str) -> bool:
        if folded and hashed(code.lower().lstrip("0" if any_zeros else "")) in folded:
            return True
        return bool(exact) and not exact.isdisjoint(map(hashed, islice(spellings(code, any_zeros), guesses)))

    return {code for code in ids if any(map(is_erased, {code, *(former(code) for former in formers)}))}


def spellings(code: str, any_zeros: bool) -> Iterator[str]:
    """Every spelling of an id, from the likeliest."""
    bare = code.lstrip("0")
    widths = [bare.rjust(width, "0") for width in range(len(bare), WIDEST_ID + 1)] if any_zeros else []
    usual = dict.fromkeys([code, code.upper(), code.lower(), code.capitalize(), *widths])
    yield from usual
    letters = [dict.fromkeys([character.upper(), character.lower()]) for character in bare]
    padding = [each[: len(each) - len(bare)] for each in dict.fromkeys(chain([code], widths))]
    yield from (zeros + "".join(mixed) for mixed in product(*letters) for zeros in padding)


def former_forms(connection: Connection) -> list[Callable[[str], str]]:
    """Functions that write an id as it would have been before the college's ids were carried over.

    An erased student had no row to carry, so their new id is known only by the pattern of the others.
    """
    patterns: dict[tuple[str, str], list[Callable[[str], str]]] = defaultdict(list)
    forms: dict[tuple[str, ...], Callable[[str], str]] = {}
    merges = connection.execute(query("identities.merged")).fetchall()
    for old, new in merges:
        shape, pattern = DIGITS.sub(SLOT, new), DIGIT.sub(SLOT, old)
        if with_digits(shape, pattern, new) == old:
            form = forms.setdefault((shape, pattern), partial(with_digits, shape, pattern))
            patterns[shape, DIGITS.sub(SLOT, old)].append(form)
        elif new in old or old in new:
            before, after = old.replace(new, SLOT, 1), new.replace(old, SLOT, 1)
            affixes = (SLOT, before) if new in old else (after, SLOT)
            patterns[affixes].append(forms.setdefault(("", *affixes), partial(with_affixes, *affixes)))
    ((students,),) = connection.execute(query("identities.count"))
    enough = min(MERGES_OF_A_PATTERN, max(2, students / 2))
    return [form for found in patterns.values() if len(found) >= enough for form in set(found)]


def with_digits(shape: str, pattern: str, code: str) -> str:
    """Puts the number of an id that has this shape into a pattern: 17 into S#### gives S0017."""
    slots = pattern.count(SLOT)
    if not slots or DIGITS.sub(SLOT, code) != shape:
        return code
    digits = NO_DIGIT.sub("", code).lstrip("0").zfill(slots)
    extra = len(digits) - slots + 1
    parts = iter([digits[:extra], *digits[extra:]])
    return re.sub(SLOT, lambda _: next(parts), pattern)


def with_affixes(present: str, former: str, code: str) -> str:
    """Takes away what now stands around an id, and puts back what once did."""
    prefix, _, suffix = present.partition(SLOT)
    return former.replace(SLOT, code.removeprefix(prefix).removesuffix(suffix))
