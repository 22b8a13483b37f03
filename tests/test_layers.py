"""Imports run one way."""

import ast
import sys
from pathlib import Path

import pytest

import steadyrank

PACKAGE = Path(steadyrank.__file__).parent
LAYERS = [
    "errors limits notes spelling version",
    "model measures output synthetic",
    "inputs",
    "store",
    "operations",
    "queries",
    "manage",
    "resampling",
    "figures",
    "transport",
    "api",
    "__init__ example",
    "web",
    "cli",
    "__main__",
]
LEVELS = {part: level for level, layer in enumerate(LAYERS) for part in layer.split()}


def imports_of(part):
    """The other parts of the package, and the outside packages, that one part imports."""
    modules = set()
    for file in [PACKAGE / f"{part}.py"] if not (PACKAGE / part).is_dir() else (PACKAGE / part).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                modules |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules |= {f"{node.module}.{each.name}" for each in node.names}
    paths = [[*module.split("."), ""] for module in modules]
    ours = {path[1] if path[1] in LEVELS else "__init__" for path in paths if path[0] == "steadyrank"}
    return ours - {part}, {path[0] for path in paths} - {"steadyrank"} - sys.stdlib_module_names


def test_every_part_has_a_layer():
    assert {file.relative_to(PACKAGE).parts[0].removesuffix(".py") for file in PACKAGE.rglob("*.py")} == set(
        LEVELS
    )


@pytest.mark.parametrize("part", LEVELS)
def test_a_part_imports_only_from_below(part):
    assert [other for other in imports_of(part)[0] if LEVELS[other] >= LEVELS[part]] == []


def test_the_maths_the_store_and_the_faces_keep_apart():
    assert imports_of("measures")[1] <= {"numpy", "scipy", "numba", "threadpoolctl"}
    for part in ("store", "api", "cli", "web"):
        assert "measures" not in imports_of(part)[0], part
    assert [part for part in LEVELS if "sqlalchemy" in imports_of(part)[1]] == ["store"]
