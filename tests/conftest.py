"""Registers every module of tests/fixtures as a plugin."""

from pathlib import Path

pytest_plugins = [
    f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).with_name("fixtures").glob("[!_]*.py"))
]
