"""Registers every module of tests/fixtures as a plugin."""

import gc
import os
from pathlib import Path

# The tests already run on every core. Idle threads of the numerical libraries would spin on them.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# As in the command: searching the libraries' objects for garbage is slow.
gc.set_threshold(50_000)

pytest_plugins = [
    f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).with_name("fixtures").glob("[!_]*.py"))
]


def pytest_collection_finish():
    # All that has been imported lives to the end, so no search for garbage need visit it.
    gc.freeze()


def pytest_collection_modifyitems(items):
    # The longest files go first, so that no core waits for one at the end.
    longest = {"families", "web", "worker", "demo", "scoring", "scorer"}
    items.sort(key=lambda item: item.path.parent.name not in longest)
