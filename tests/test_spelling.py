"""A message spells options and commands as its reader would type them."""

import ast
import re
import shlex
from pathlib import Path

import pytest

import steadyrank
from steadyrank import spelling
from steadyrank.api.all_operations import every_operation
from steadyrank.cli.main import assembled

PACKAGE = Path(steadyrank.__file__).parent
# The shell's own code, and the pages, whose readers have only a browser and a shell.
FOR_A_SHELL = ("cli/", "web/", "spelling.py", "api/watching.py", "analysis/rankers/bioconductor.py")
DECLARATIONS = {"operation", "Column", "Option", "Parameter", "_option", "Annotated"}
SHELL_WORDS = re.compile(r"(?<![\w-])--[a-zA-Z]|(?:`|: )steadyrank (?:--db|[a-z]+)")


def name_of(node):
    called = node.func if isinstance(node, ast.Call) else node.value
    return ast.unparse(called)


def message_parts(node):
    """The texts in some code, but for docstrings and the help of declarations."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_declaration = isinstance(node, ast.Call | ast.Subscript) and (
        name_of(node) in DECLARATIONS or name_of(node).startswith("options.")
    )
    is_help = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).endswith("_HELP")
    if not (is_docstring or is_declaration or is_help):
        for child in ast.iter_child_nodes(node):
            yield from message_parts(child)


def sources():
    for file in sorted(PACKAGE.rglob("*.py")):
        yield file.relative_to(PACKAGE).as_posix(), ast.parse(file.read_text(encoding="utf-8"))


def test_no_message_is_written_for_the_shell_alone():
    found = [
        f"{file}:{part.lineno}: {part.value}"
        for file, tree in sources()
        if not file.startswith(FOR_A_SHELL)
        for part in message_parts(tree)
        if SHELL_WORDS.search(part.value)
    ]
    assert not found, "\n".join(found)


def test_every_option_and_command_that_a_message_names_exists():
    assembled()
    commands = {each.command: each for each in every_operation().values() if each.command}
    everywhere = {"db", "output", "format", "yes"}
    options = everywhere.union(*(each.parameters for each in every_operation().values()))
    wrong, seen = [], 0
    for file, tree in sources():
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args):
            kind, name = name_of(call).removeprefix("spelling."), getattr(call.args[0], "value", None)
            if kind not in ("option", "command") or not isinstance(name, str):
                continue
            seen += 1
            if kind == "option":
                fits = name.removesuffix("_") in options
            else:
                named = {each.arg.removesuffix("_") for each in call.keywords if each.arg}
                fits = name in commands and named <= everywhere.union(commands[name].parameters)
            wrong += [] if fits else [f"{file}:{call.lineno}: {ast.unparse(call)}"]
    assert seen > 50
    assert not wrong, "\n".join(wrong)


def test_a_hint_can_be_pasted_whatever_the_experiment_is_called(memory):
    name = """it's "$(mine)" \\ β"""
    memory.experiment(name, create=True)
    eval(spelling.command("configure", name, universe=12), {"project": memory})
    assert memory.experiment(name).summary()["universe"][0] == 12
    with spelling.spoken_to("shell"):
        words = shlex.split(spelling.command("configure", name, universe=12))
    assert words == ["steadyrank", "configure", name, "--universe", "12"]


def test_python_users_see_a_keyword_also_through_a_service(project):
    trial = project.experiment("trial", create=True)
    trial.add_run("a", ["x", "y"])
    with pytest.raises(steadyrank.ConflictError, match="replace=True"):
        trial.add_run("a", ["y", "x"])
    with pytest.raises(steadyrank.UsageError, match=r"^`k` takes"):
        trial.stability(k=0)
