"""Turns what somebody typed into tests of a student's name and id."""

import re

from psycopg import sql

from scorer.store.queries import query

# Each word of a search is tried against every name.
MOST_WORDS = 8
# In bytes. A shorter word would be found by chance where two names meet.
RUNS_OVER_SPACES = 6


def search_tests(search: str) -> list[sql.Composable]:
    """SQL on `plain_name` and `student_id`. The longest word comes first, as it rules out most names."""
    words = sorted(re.findall(r"[^\s,]+", search)[:MOST_WORDS], key=len, reverse=True)
    return [_has_word(word, alone=len(words) == 1) for word in words]


def _has_word(word: str, alone: bool) -> sql.Composable:
    """Each part of the word is in the name, so that O'Brien also finds O Brien. Or the word is in the id."""
    parts = re.findall(r"[^-.'`\u00b4\u2018\u2019]+", word)[:MOST_WORDS] or [word]
    parts.sort(key=len, reverse=True)
    in_name = sql.SQL(" AND ").join(map(_in_name, parts))
    # Beside other words, one with no digit is part of a name.
    if not (alone or any(map(str.isdigit, word))):
        return in_name
    in_id = query("caseloads.holds").format(
        text=sql.SQL("student_id" if word.lower() == word.upper() else "lower(student_id)"),
        part=sql.SQL('lower({} COLLATE "C")').format(word),
    )
    return sql.SQL("({} OR {})").format(in_name, in_id)


def _in_name(part: str) -> sql.Composable:
    """A long part may run over a space, as delacruz does. Chinese and Japanese names are long sooner."""
    long = len(part.encode()) >= RUNS_OVER_SPACES
    return query("caseloads.holds_across_spaces" if long else "caseloads.holds").format(
        text=sql.Identifier("plain_name"),
        part=query("caseloads.plain").format(sql.Literal(part) + sql.SQL("::text")),
    )
