"""Tells the encoding of a file that someone saved."""

import re
from collections.abc import Iterator

FROM_AN_ACCENT = re.compile(rb"[\x80-\xff][@-\xff]*")
ASCII_LETTERS = bytes(range(ord("@"), 128))
# The opening of UTF-16 and UTF-32, in which a letter is not a byte.
WIDE = re.compile(rb"\xff\xfe|\xfe\xff|.?\0", re.DOTALL)


def accented_words(data: bytes) -> Iterator[bytes]:
    """The words that are not ASCII."""
    for found in () if data.isascii() else FROM_AN_ACCENT.finditer(data):
        before = data[max(0, found.start() - 30) : found.start()]
        yield before[len(before.rstrip(ASCII_LETTERS)) :] + found[0]


def encoding_of(data: bytes) -> str | None:
    """The encoding's name in lower case, or None if the data is not text."""
    import chardet

    # Among a table's ids and numbers, the detector would not notice the few words that tell.
    sample = data if WIDE.match(data) else b" ".join(dict.fromkeys(accented_words(data)))
    encoding = chardet.detect(sample, prefer_superset=True, compat_names=False)["encoding"]
    return encoding and encoding.lower()


def is_encoding(name: str) -> bool:
    """Whether Python knows a text encoding of this name."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        return False
    return True
