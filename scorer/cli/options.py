"""What several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from scorer.config import Config

CONFIG_VARIABLE = "SCORER_CONFIG"
DEFAULT_CONFIG = Path("scorer.toml")

ConfigPath = Annotated[
    Path | None,
    typer.Option("--config", envvar=CONFIG_VARIABLE, help="The config file. The default is ./scorer.toml."),
]


def read_config(path: Path | None) -> "Config":
    """The config that was named, else the working directory's, else that of the demo in the database."""
    from scorer.config import load_config, parse_config
    from scorer.database.demo import stored_demo_config

    if path is None and not DEFAULT_CONFIG.exists() and (settings := stored_demo_config()):
        return parse_config(settings, "the demo's config")
    return load_config(path or DEFAULT_CONFIG)
