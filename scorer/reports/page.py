"""Renders a template into one HTML file that needs nothing beside it."""

import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from scorer.config import Config
from scorer.errors import ScorerError
from scorer.wording import count, number, percent

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("scorer.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(number=number, percent=percent, thousands=count)


def check_output(path: Path | None, endings: Sequence[str] = (".html", ".htm")) -> None:
    """Refuses an --output that could not be written as named. Call it before the long work."""
    if path is None:
        return
    if path.is_dir():
        raise ScorerError(f"--output {path} is a folder. Name a file, such as {path / 'report.html'}.")
    if path.suffix.lower() not in endings:
        advice = " For a PDF, open the page in a browser and print it." * (path.suffix.lower() == ".pdf")
        allowed = " or ".join(ending for ending in endings if ending != ".htm")
        raise ScorerError(f"--output {path} must end in {allowed}.{advice}")
    if not path.parent.is_dir():
        raise ScorerError(f"There is no folder {path.parent} for --output. Create it first.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ScorerError(f"You may not write {path}. Choose another place with --output.")


def write_page(path: Path, template: str, config: Config, **context: Any) -> None:
    """Renders a template of this package, which gets the config, today's date and the context."""
    page = templates.get_template(template).render(
        config=config, today=config.today(), version=version("student-risk-scorer"), **context
    )
    path.write_text(page, encoding="utf-8")
