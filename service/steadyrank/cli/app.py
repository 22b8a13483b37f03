"""The Typer application, whose commands are made from the operations."""

import inspect
import keyword
import sys
from typing import Annotated, Any

import pandas as pd
import typer

import steadyrank
from steadyrank.api.connecting import connect
from steadyrank.cli.output import Output
from steadyrank.cli.study_screen import show_study
from steadyrank.errors import SteadyrankError, StoreError
from steadyrank.manage.saving import saved
from steadyrank.operations import options
from steadyrank.operations.catalogue import File, Operation
from steadyrank.operations.clients import Client
from steadyrank.operations.parameters import REQUIRED, Option, Parameter
from steadyrank.output import table_files

PANELS = {
    "From a matrix to a paper": "demo study select report plot enrich",
    "A signature for the next patient": "signature performance predict",
    "Several cohorts": "replicate meta feature",
    "What is stored": "experiments dataset modules configure",
    "A study step by step, or with your own ranker": "resample shuffle splits add annotate assess",
    "Stability and other diagnostics": "stability baseline consensus compare accuracy agreement distances "
    "outliers convergence extreme power samples runs ranks shuffles recipe",
    "History and corrections": "history mark diff revert exclude restore delete export import",
    "Sharing and upkeep": "serve token watch db r",
}
_GROUPS = {
    "dataset": "Data sets: matrices of features and samples, with classes.",
    "modules": "Module sets: groups of features that may stand in for one another.",
    "db": "Look after the store.",
    "token": "Who may use the service.",
    "r": "The R package.",
}
_DB_HELP = (
    "A SQLite file, a Postgres URL or a service's address. By default STEADYRANK_DB, or ./steadyrank.db."
)
_DB = Parameter("db", Option(_DB_HELP, str, metavar="TARGET"), None)
_OUTPUT = [
    Parameter("format", options.choice("How to print the table.", table_files.TEXT_FORMATS), None),
    Parameter(
        "output",
        Option("Write to a file: .csv, .tsv, .json, .xlsx, .parquet or .rds.", str, metavar="FILE"),
        None,
    ),
]
_YES = Parameter("yes", options.flag("Do not ask first."), False)
_ORDER = " ".join(PANELS.values()).split()


class _InPanelOrder(typer.core.TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(super().list_commands(ctx), key=_ORDER.index)


app = typer.Typer(
    cls=_InPanelOrder,
    help="Which features to report, with a false discovery rate, and how stable their ranking is.",
    epilog="Example: steadyrank demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
_groups: dict[str, typer.Typer] = {}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"steadyrank {steadyrank.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    db: Annotated[str | None, typer.Option(help=_DB_HELP, metavar="TARGET")] = None,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    context.obj = db


def shown_options(operation: Operation[..., Any]) -> list[Parameter]:
    """A command's arguments and options, without those that every table and every store has."""
    own = [each for each in operation.parameters.values() if each.option.kind != "value"]
    if operation.result is File:
        endings = ", ".join(f".{each}" for each in operation.suffixes)
        own = [each for each in own if each.name != "format"]
        own.append(Parameter("output", options.path(f"The file to write{endings and ': '}{endings}.")))
    return [*own, _YES] if operation.asks else own


def shows_table(operation: Operation[..., Any]) -> bool:
    return operation.result is pd.DataFrame and not operation.prints


def _of_its_table(operation: Operation[..., Any]) -> list[Parameter]:
    """Where an operation has an output of its own, such as a report, the table is printed."""
    return [each for each in _OUTPUT if shows_table(operation) and each.name not in operation.parameters]


def add_command(operation: Operation[..., Any]) -> None:
    shown = [*shown_options(operation), *_of_its_table(operation), _DB]

    def run(context: typer.Context, **words: Any) -> None:
        given = {name.removesuffix("_"): None if each in ([], ()) else each for name, each in words.items()}
        target = given.pop("db")
        client = connect(context.obj if target is None else target)
        context.call_on_close(client.close)
        _perform(operation, client, given)

    first = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    run.__signature__ = inspect.Signature([first, *map(_for_typer, shown)])  # type: ignore[attr-defined]
    group, _, last = str(operation.command).rpartition(" ")
    parent = _group(group, operation.example) if group else app
    parent.command(
        last,
        help=operation.help,
        epilog=f"Example: `steadyrank {operation.example}`",
        rich_help_panel=None if group else _panel(last),
    )(run)


def _perform(operation: Operation[..., Any], client: Client, given: dict[str, Any]) -> None:
    if operation.result is File:
        saved(client, operation, given.pop("output"), **given)
        return
    output = None
    if shows_table(operation):
        chosen = {each.name: each.read(given.pop(each.name)) for each in _of_its_table(operation)}
        output = Output.chosen(client, chosen.get("format"), chosen.get("output"))
    confirmed = given.pop("yes", None)
    arguments = operation.bind(**given)
    if operation.asks and not confirmed:
        _confirm(operation.asks(client, arguments))
    if operation.name == "study" and output and output.is_a_screen and arguments["each"] is None:
        show_study(client, operation, arguments)
        return
    result = client.call(operation, **arguments)
    if output:
        output.show(result)
    elif operation.prints and (line := operation.prints(result, arguments)):
        print(line)
    if operation.fails and (failure := operation.fails(result)):
        raise StoreError(failure)


def _confirm(question: str) -> None:
    try:
        if typer.confirm(question, err=True):
            return
    except typer.Abort:
        print(file=sys.stderr)
    raise SteadyrankError("Nothing was deleted. To go ahead without being asked, give --yes.")


def _group(name: str, example: str) -> typer.Typer:
    if name not in _groups:
        _groups[name] = typer.Typer(
            help=_GROUPS[name], epilog=f"Example: `steadyrank {example}`", no_args_is_help=True
        )
        app.add_typer(_groups[name], name=name, rich_help_panel=_panel(name))
    return _groups[name]


def _panel(name: str) -> str:
    return next(panel for panel, names in PANELS.items() if name in names.split())


def _for_typer(parameter: Parameter) -> inspect.Parameter:
    """Typer hands over the words as typed. `Parameter.read` checks them, as for every other interface."""
    option, required = parameter.option, parameter.default is REQUIRED
    kinds: dict[str, Any] = {"flag": bool | None, "texts": list[str] | None, "files": list[str] | None}
    if option.positional:
        info = typer.Argument(help=parameter.help, metavar=parameter.flag, show_default=False)
    else:
        flags = [parameter.flag, *(["-o"] if parameter.name == "output" else [])]
        # Typer would print <bool> beside a flag, as if it took a value.
        metavar = " " if option.kind == "flag" else option.metavar
        info = typer.Option(*flags, help=parameter.help, metavar=metavar, show_default=False)
    return inspect.Parameter(
        parameter.name + "_" * keyword.iskeyword(parameter.name),
        inspect.Parameter.KEYWORD_ONLY,
        default=REQUIRED if required else None,
        annotation=Annotated[kinds.get(option.kind, str | None), info],
    )
