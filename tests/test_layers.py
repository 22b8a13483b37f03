"""Imports run one way, through all three packages."""

import ast
import graphlib
import sys
from pathlib import Path

import pytest

import steadyrank
import steadyrank_migrations
import steadyrank_r

LAYERS = [
    "errors limits version spelling wording stopping steadyrank_migrations",
    "notes finding_r",
    "measures",
    "model",
    "output synthetic inputs",
    "analysis store",
    "operations",
    "queries",
    "manage",
    "jobs",
    "figures",
    "study",
    "transport",
    "api",
    "__init__ example",
    "steadyrank_r web",
    "cli",
    "__main__",
]
LEVELS = {part: level for level, layer in enumerate(LAYERS) for part in layer.split()}
FOLDERS = [Path(each.__file__).parent for each in (steadyrank, steadyrank_migrations, steadyrank_r)]
MODULES = {
    ".".join(file.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for folder in FOLDERS
    for file in folder.rglob("*.py")
}


def part_of(module):
    package, inner, *_ = [*module.split("."), "__init__"]
    return inner if package == "steadyrank" else package


def imports_of(module):
    """Those inside functions too. Of a package that is not ours, only its name."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{each.name}" for each in node.names)
            found |= {name if name in MODULES else node.module for name in names}
    return {name if name in MODULES else name.split(".")[0] for name in found} - sys.stdlib_module_names


IMPORTS = {module: imports_of(module) for module in MODULES}


def used_by(part):
    """Other parts, and outside packages."""
    every = (name for module in MODULES if part_of(module) == part for name in IMPORTS[module])
    return {part_of(name) if name in MODULES else name for name in every} - {part}


def test_every_part_has_a_layer():
    assert set(map(part_of, MODULES)) == set(LEVELS)


@pytest.mark.parametrize("part", LEVELS)
def test_a_part_imports_only_from_below(part):
    assert [other for other in used_by(part) if LEVELS.get(other, -1) >= LEVELS[part]] == []


def test_no_modules_import_each_other_in_a_circle():
    ours = {module: names & MODULES.keys() - {module} for module, names in IMPORTS.items()}
    assert len(list(graphlib.TopologicalSorter(ours).static_order())) == len(MODULES)


def test_the_maths_the_store_and_the_interfaces_keep_apart():
    assert used_by("measures") - LEVELS.keys() <= {"numpy", "scipy", "numba", "threadpoolctl"}
    assert [part for part in ("store", "api", "cli", "web") if "measures" in used_by(part)] == []
    assert {part for part in LEVELS if "sqlalchemy" in used_by(part)} == {"store", "steadyrank_migrations"}
    assert used_by("analysis").isdisjoint({"store", "operations", "steadyrank_r"})
    assert not used_by("steadyrank_migrations") & LEVELS.keys()
