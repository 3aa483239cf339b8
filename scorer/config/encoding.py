"""Tells the encoding of a file that someone saved."""

from contextlib import suppress

import charset_normalizer

# Short texts fit many old code pages equally well, so any other must be named in the config.
USUAL_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def encoding_of(data: bytes) -> str:
    # The detector goes by looks, and has taken UTF-8 with rare symbols for a code page.
    with suppress(UnicodeError):
        if "\0" not in data.decode()[:4]:
            return "utf_8"
    match = charset_normalizer.from_bytes(data, cp_isolation=USUAL_ENCODINGS).best()
    return match.encoding if match else "utf_8"


def is_encoding(name: str) -> bool:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        return False
    return True
