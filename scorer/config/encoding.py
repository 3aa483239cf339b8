"""Tells the encoding of a file that someone saved."""

import charset_normalizer

# Short texts fit many old code pages equally well, so any other must be named in the config.
USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def encoding_of(data: bytes) -> str:
    match = charset_normalizer.from_bytes(data, cp_isolation=USUAL_ENCODINGS).best()
    return match.encoding if match else "utf_8"


def is_encoding(name: str) -> bool:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        return False
    return True
