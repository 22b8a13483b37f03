"""The methods of Project, Experiment and Dataset are generated from the operations, and fit them."""

import inspect
import os
import re
import subprocess
import sys
import typing
from unittest import mock

import jedi
import pytest

import steadyrank
from steadyrank import Dataset, Experiment, Project, spelling
from steadyrank.api import generate
from steadyrank.api.all_operations import every_operation
from steadyrank.api.methods import ReadingOptions
from steadyrank.manage.reading_options import READING
from steadyrank.operations.catalogue import File, operation
from steadyrank.operations.clients import Client
from steadyrank.operations.parameters import REQUIRED

OWNERS = {"project": Project, "experiment": Experiment, "dataset": Dataset}
COMMANDS = [each for each in every_operation().values() if each.command and not each.shell_only]
PUBLIC = [
    method
    for owner in OWNERS.values()
    for name, method in inspect.getmembers(owner)
    if not name.startswith("_") and name != "close"
]
# A method's own word for a parameter, where the object that Python gives is no file.
RENAMED = {
    ("add", "file"): "files",
    ("dataset_add", "dataset"): "name",
    ("modules_add", "file"): "modules",
    ("db_backup", "target"): "file",
}


def test_the_methods_are_up_to_date():
    assert generate.METHODS.read_text("utf-8") == generate.source(), "Run: python -m steadyrank.api.generate"


def method_of(command):
    return getattr(OWNERS[spelling.python_owner(command.command)], spelling.python_name(command.command))


def options_of(command):
    """The operation's parameters that its method must have, by their names there."""
    own = list(command.parameters.values())[spelling.python_owner(command.command) != "project" :]
    if "reading" in inspect.signature(method_of(command)).parameters:
        own = [each for each in own if each.name not in READING]
    return {RENAMED.get((command.name, each.name), spelling.python_name(each.name)): each for each in own}


@pytest.mark.parametrize("command", COMMANDS, ids=lambda each: each.name)
def test_a_method_has_the_options_defaults_and_choices_of_its_command(command):
    written = dict(list(inspect.signature(method_of(command)).parameters.items())[1:])
    extra = {"reading"} | ({"file"} if command.result is File else set())
    assert written.keys() - extra == options_of(command).keys() - extra
    for name, declared in options_of(command).items():
        if name != "format":  # By default the name of the file tells it.
            assert written[name].default == declared.default, name
        if declared.option.choices:
            assert literals(written[name].annotation) == set(declared.option.choices), name


def literals(hint):
    if typing.get_origin(hint) is typing.Literal:
        return set(typing.get_args(hint))
    return set().union(*map(literals, typing.get_args(hint)))


@pytest.mark.parametrize("command", COMMANDS, ids=lambda each: each.name)
def test_a_method_hands_each_value_to_the_option_of_its_name(command):
    client, owner = mock.MagicMock(Client), OWNERS[spelling.python_owner(command.command)]
    client.call.return_value = mock.MagicMock(**{"__getitem__.return_value.__getitem__.return_value": "x"})
    handle = owner(client) if owner is Project else owner(client, "its name")
    method_of(command)(handle, **{name: f"for {each.name}" for name, each in options_of(command).items()})
    (called,), named = client.call.call_args
    given = {name.removesuffix("_"): value for name, value in named.items()}
    assert called is command
    assert owner is Project or given.pop(next(iter(command.parameters))) == "its name"
    assert given == {each.name: f"for {each.name}" for each in options_of(command).values()}


@pytest.mark.parametrize("method", PUBLIC, ids=lambda each: each.__qualname__)
def test_a_docstring_gives_the_parameters_the_result_the_errors_and_an_example(method):
    text = inspect.getdoc(method)
    described = re.findall(r"^    (\w+):", text.partition("Args:")[2].partition("Returns:")[0], re.MULTILINE)
    assert described == list(inspect.signature(method).parameters)[1:]
    assert all(f"\n{heading}:\n" in text for heading in ("Returns", "Raises", "Example"))
    assert f".{method.__name__}(" in text.partition("Example:")[2]
    assert not re.search(r"--[a-z]|`steadyrank \w", text)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda each: each.name)
@pytest.mark.slow
def test_a_docstring_lists_the_columns_and_its_example_fits_the_method(command):
    method = method_of(command)
    result, _, example = inspect.getdoc(method).partition("Returns:")[2].partition("Example:")
    if "A table" in result:
        listed = re.findall(r"^    (\w+):", result.partition("Raises:")[0], re.MULTILINE)
        assert listed == [each.name for each in command.columns]
    project = mock.create_autospec(Project, instance=True)
    project.experiment.return_value = mock.create_autospec(Experiment, instance=True)
    project.dataset.return_value = mock.create_autospec(Dataset, instance=True)
    exec(inspect.cleandoc(example), {"project": project})  # A call that does not fit raises a TypeError.


def test_the_reading_keywords_are_the_options_of_add():
    assert list(ReadingOptions.__annotations__) == list(READING)
    for name, hint in ReadingOptions.__annotations__.items():
        assert literals(hint) == set(READING[name].option.choices), name


def test_an_editor_shows_a_signature_and_help():
    code = 'import steadyrank\nsteadyrank.open().experiment("trial").stability('
    (signature,) = jedi.Script(code, environment=jedi.InterpreterEnvironment()).get_signatures()
    assert [each.name for each in signature.params] == ["k", "modules", "as_of"]
    assert "canberra_norm: The mean distance" in signature.docstring()


@pytest.mark.slow
def test_a_type_checker_rejects_a_wrong_option_and_a_wrong_choice(tmp_path, pytestconfig):
    lines = [
        'import steadyrank; trial = steadyrank.open().experiment("trial")',
        'trial.add_run("a", ["x"], best="high"); trial.consensus(method="borda")',
        'trial.add_run("a", ["x"], bset="high")',
        'trial.consensus(method="bordaa")',
    ]
    (tmp_path / "script.py").write_text("\n".join(lines))
    # Libraries are left unread, which takes a fraction of the time. Our own types are what is checked.
    command = [sys.executable, "-m", "mypy", "--no-site-packages", "--follow-imports=silent", "script.py"]
    variables = os.environ | {"MYPYPATH": str(pytestconfig.rootpath / "service"), "PYTHONPATH": ""}
    ran = subprocess.run(command, env=variables, capture_output=True, text=True)
    rejected = re.findall(r"^script\.py:(\d+): error", ran.stdout, re.MULTILINE)
    assert rejected == ["3", "4"], ran.stdout + ran.stderr


def test_dir_lists_the_public_names():
    assert dir(steadyrank) == sorted(steadyrank.__all__)
    assert all(hasattr(steadyrank, name) for name in dir(steadyrank))


def test_a_second_operation_of_one_name_is_an_error():
    def stability():
        """Another."""

    with pytest.raises(TypeError, match=r"steadyrank\.queries\.stability has declared"):
        operation()(stability)


def test_no_required_option_is_out_of_a_shells_reach():
    for command in COMMANDS:
        objects = [each for each in command.parameters.values() if each.option.kind == "value"]
        assert [each.name for each in objects if each.default is REQUIRED] == [], command.name
