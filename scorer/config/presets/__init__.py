"""Ready-made configs for public data sets: one commented TOML file each."""

import tomllib
from pathlib import Path

from scorer.config import Config, parse_config
from scorer.errors import ScorerError

FOLDER = Path(__file__).parent


def preset_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def preset_text(name: str) -> str:
    wanted = name.casefold().replace("_", "-")
    if wanted not in preset_names():
        raise ScorerError(f"There is no preset {name!r}. Choose from {', '.join(preset_names())}.")
    return (FOLDER / f"{wanted}.toml").read_text(encoding="utf-8")


def preset_config(name: str) -> Config:
    return parse_config(tomllib.loads(preset_text(name)), f"the {name} preset")
