"""Finds what the packages in `operations` bring by its place, so that a new one is listed nowhere."""

from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from types import ModuleType

PACKAGE = "quadwatch.operations"


def modules_named(name: str) -> list[ModuleType]:
    """That module of each package that has one, in the order of the packages' names."""
    names = (f"{PACKAGE}.{each.name}.{name}" for each in iter_modules(import_module(PACKAGE).__path__) if each.ispkg)
    return [import_module(each) for each in sorted(names) if find_spec(each)]
