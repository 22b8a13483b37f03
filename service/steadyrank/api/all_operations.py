"""Every operation that the package declares."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from steadyrank.operations.catalogue import OPERATIONS, Operation

_PACKAGES = ("steadyrank.queries", "steadyrank.manage", "steadyrank.jobs")
_MODULES = ("steadyrank.figures.documents", "steadyrank.study")


@cache
def every_operation() -> dict[str, Operation[..., Any]]:
    """By name. An operation in a new file of these packages needs no more than its declaration."""
    for package in _PACKAGES:
        declare_those_in(package)
    for module in _MODULES:
        importlib.import_module(module)
    return OPERATIONS


def declare_those_in(package: str) -> None:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)
