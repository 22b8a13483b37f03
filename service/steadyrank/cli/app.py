"""The Typer application, and the one way in which a command joins it."""

import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any, NamedTuple

import pandas as pd
import typer

import steadyrank
from steadyrank.cli.output import Output
from steadyrank.operations import options
from steadyrank.operations.catalogue import REQUIRED, Operation, Parameter
from steadyrank.output import table_files

PANELS = {
    "Putting things in": "demo add annotate configure exclude restore delete dataset modules",
    "Results": "experiments runs ranks stability consensus agreement distances outliers convergence compare "
    "extreme power plot report",
    "Resampling": "resample recipe splits assess accuracy shuffle baseline samples enrich",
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
_DB = Parameter("db", options.Option(_DB_HELP, str, metavar="TARGET"), None)
_OUTPUT = [
    Parameter("format", options.choice("How to print the table.", table_files.TEXT_FORMATS), None),
    Parameter(
        "output",
        options.Option("Write to a file: .csv, .tsv, .json, .xlsx, .parquet or .rds.", str, metavar="FILE"),
        None,
    ),
]
_ORDER = " ".join(PANELS.values()).split()


class Command(NamedTuple):
    """What the reference page says of a command."""

    help: str
    example: str
    parameters: list[Parameter]
    gives_table: bool


COMMANDS: dict[str, Command] = {}


class _InPanelOrder(typer.core.TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(super().list_commands(ctx), key=_ORDER.index)


app = typer.Typer(
    cls=_InPanelOrder,
    help="How stable ranked feature lists are across resamples, and which features to trust.",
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


def command(
    name: str, example: str, more: Iterable[Parameter] = ()
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add a function as a command, such as "add" or "dataset add".

    Its options are ``Annotated`` with an `Option`, as an operation's are, and `more` go to its ``**options``.
    A parameter named `project` gets the open project, and one named `output` where to show a table.
    A command that returns a DataFrame has it shown.
    """

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(function)
        wants = signature.parameters
        own = [
            Parameter(each.name, each.annotation.__metadata__[-1], each.default)
            for each in wants.values()
            if hasattr(each.annotation, "__metadata__")
        ]
        own += more
        wants_output = "output" in wants and wants["output"].annotation is Output
        gives_table = wants_output or signature.return_annotation is pd.DataFrame

        def run(context: typer.Context, **given: Any) -> None:
            arguments = {
                each.name: each.read(None if given[each.name] in ([], ()) else given[each.name])
                for each in own
            }
            output = (
                Output.chosen(*(each.read(given[each.name]) for each in _OUTPUT)) if gives_table else None
            )
            if wants_output:
                arguments["output"] = output
            if "project" in wants:
                target = context.obj if given["db"] is None else given["db"]
                arguments["project"] = context.with_resource(steadyrank.open(target))
            result = function(**arguments)
            if output and not wants_output:
                output.show(result)

        shown = [*own, *(_OUTPUT if gives_table else []), *([_DB] if "project" in wants else [])]
        first = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
        run.__signature__ = inspect.Signature([first, *map(_for_typer, shown)])  # type: ignore[attr-defined]
        COMMANDS[name] = Command(inspect.getdoc(function) or "", example, own, gives_table)
        group, _, last = name.rpartition(" ")
        parent = _group(group, example) if group else app
        panel = None if group else _panel(name)
        parent.command(
            last,
            help=COMMANDS[name].help,
            epilog=f"Example: `steadyrank {example}`",
            rich_help_panel=panel,
        )(run)
        return function

    return register


def command_for(operation: Operation[..., pd.DataFrame]) -> None:
    def run(project: steadyrank.Project, **arguments: Any) -> pd.DataFrame:
        return project.call(operation, **arguments)

    run.__doc__ = operation.help
    command(str(operation.command), operation.example, operation.parameters.values())(run)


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
    kinds: dict[str, Any] = {"flag": bool | None, "texts": list[str] | None}
    if option.positional:
        info = typer.Argument(help=parameter.help, metavar=parameter.flag, show_default=False)
    else:
        flags = [parameter.flag, *(["-o"] if parameter.name == "output" else [])]
        info = typer.Option(*flags, help=parameter.help, metavar=option.metavar, show_default=False)
    return inspect.Parameter(
        parameter.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=REQUIRED if required else None,
        annotation=Annotated[kinds.get(option.kind, str | None), info],
    )
