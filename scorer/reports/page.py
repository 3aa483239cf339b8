"""Renders a template into one HTML file that needs nothing beside it."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from scorer.config import Config
from scorer.wording import count, number, percent

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("scorer.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(number=number, percent=percent, thousands=count)


def write_page(path: Path, template: str, config: Config, **context: Any) -> None:
    page = templates.get_template(template).render(
        config=config, today=config.today(), version=version("student-risk-scorer"), **context
    )
    path.write_text(page, encoding="utf-8")
