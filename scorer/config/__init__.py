"""`scorer.toml`: what an institution's records mean, and how the service treats them."""

from scorer.config.file import load_config, parse_config
from scorer.config.settings import Config

__all__ = ["Config", "load_config", "parse_config"]
