"""Reads the config, and reports all its mistakes at once."""

import tomllib
from copy import deepcopy
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from scorer.config.checks import cross_check
from scorer.config.encoding import encoding_of
from scorer.config.mistakes import Mistake, describe_and_patch
from scorer.config.settings import Config
from scorer.errors import ScorerError

MAX_BYTES = 4 << 20


def load_config(path: Path) -> Config:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ScorerError(f"{path} is larger than a config can be ({MAX_BYTES >> 20} MB).")
        text = data.decode(encoding_of(data) or "utf-8").removeprefix("\ufeff")
        config = parse_config(tomllib.loads(text), str(path))
    except FileNotFoundError:
        raise ScorerError(f"There is no config at {path}. Write one with `scorer init`.") from None
    except UnicodeError:
        raise ScorerError(f"{path} is not text. Save it in UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ScorerError(f"{path} is not valid TOML: {error}.") from None
    # A worker or cron may start in any folder.
    folder = path.absolute().parent
    sources = {
        kind: source.model_copy(update={"path": source.path and str(folder / Path(source.path).expanduser())})
        for kind, source in config.sources.items()
    }
    return config.model_copy(update={"sources": sources})


def parse_config(settings: dict[str, Any], origin: str = "the config") -> Config:
    config, mistakes = validate(settings)
    if config:
        patched = [mistake.place for mistake in mistakes]
        mistakes += [mistake for mistake in cross_check(config) if mistake.place not in patched]
    if mistakes or not config:
        count = "a mistake" if len(mistakes) == 1 else f"{len(mistakes)} mistakes"
        raise ScorerError("\n  ".join([f"{origin} has {count}:", *map(str, mistakes)]))
    return config


def validate(settings: dict[str, Any]) -> tuple[Config | None, list[Mistake]]:
    """Each faulty setting is patched in a copy, so that it hides no other mistake."""
    mistakes: dict[tuple[str | int, ...], Mistake] = {}
    while True:
        try:
            return Config.model_validate(settings), list(mistakes.values())
        except ValidationError as error:
            settings, known = deepcopy(settings), len(mistakes)
            for mistake in describe_and_patch(error, settings):
                mistakes.setdefault(mistake.place, mistake)
            if len(mistakes) == known:
                return None, list(mistakes.values())
