"""The model families. Each module here defines one subclass of `Family` and gives it its name."""

import importlib
import inspect
import pkgutil
from typing import TYPE_CHECKING

from training.errors import UnknownFamily

if TYPE_CHECKING:
    from training.family import Family


def family_names() -> list[str]:
    """Every family's name, found without importing any."""
    modules = pkgutil.iter_modules(__path__)
    return sorted(module.name.replace("_", "-") for module in modules if not module.name.startswith("_"))


def load_family(name: str) -> "type[Family]":
    """Import the family of this name. Raises `UnknownFamily` if there is none."""
    from training.family import Family

    if name not in family_names():
        raise UnknownFamily(f"There is no model family {name!r}. Choose from: {', '.join(family_names())}.")
    module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    (family,) = (
        found
        for _, found in inspect.getmembers(module, inspect.isclass)
        if issubclass(found, Family) and found.__module__ == module.__name__
    )
    return family


def steps_wanted(name: str) -> int:
    """How many earlier terms this family reads as a sequence."""
    return load_family(name).steps
