"""Reads the config, and reports its mistakes."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from scorer.config.settings import Config
from scorer.errors import ScorerError


def load_config(path: Path) -> Config:
    try:
        return parse_config(tomllib.loads(path.read_text(encoding="utf-8-sig")), str(path))
    except FileNotFoundError:
        raise ScorerError(f"There is no config at {path}. Write one with `scorer init`.") from None
    except tomllib.TOMLDecodeError as error:
        raise ScorerError(f"{path}: {error}") from None


def parse_config(settings: dict[str, Any], origin: str = "the config") -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
        raise ScorerError("\n  ".join([f"{origin} has mistakes:", *faults])) from None
