"""A named call with options and uploaded files, for callers in other languages: HTTP and the R worker.

Every operation that gives a table or a document is a call. Where an operation takes what only a reader
can make, the call of that name takes files and reads them. No option of a call is ever opened as a path.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from steadyrank import inputs
from steadyrank.analysis import adding, datasets, experiments, options, runs
from steadyrank.analysis.catalogue import OPERATIONS, REQUIRED, Column, File, Operation, Parameter
from steadyrank.api.backend import is_served
from steadyrank.api.experiment import Experiment
from steadyrank.api.project import Project
from steadyrank.api.reading import META, READING
from steadyrank.errors import SteadyrankError, UsageError, quoted, unknown
from steadyrank.inputs import Upload


@dataclass(frozen=True)
class Slot:
    """A place for files in a call."""

    help: str
    required: bool = False
    several: bool = False


@dataclass(frozen=True)
class Call:
    name: str
    help: str
    writes: bool
    gives_file: bool
    columns: Sequence[Column]
    parameters: Mapping[str, Parameter]
    function: Callable[..., pd.DataFrame | File]
    slots: Mapping[str, Slot] = field(default_factory=dict)

    def run(
        self, project: Project, given: Mapping[str, Any], files: Mapping[str, Sequence[Upload]]
    ) -> pd.DataFrame | File:
        """`given` holds text as a shell has it, or JSON values. None stands for the default."""
        for name in given.keys() & self.slots.keys() - self.parameters.keys():
            raise UsageError(f"{name} takes a file's content, not its name. With curl: -F {name}=@FILE")
        if strange := files.keys() - self.slots.keys():
            takes = f"It takes {quoted(self.slots)}." if self.slots else "It takes none."
            raise UsageError(f"{self.name} takes no file called {quoted(sorted(strange))}. {takes}")
        arguments = read_options(self.name, self.parameters, given)
        for name, slot in self.slots.items():
            uploads = files.get(name, ())
            if slot.required and not uploads:
                raise UsageError(f"{self.name} needs a file as {name}. With curl: -F {name}=@FILE")
            if len(uploads) + (arguments.get(name) is not None) > 1 and not slot.several:
                raise UsageError(f"Give {name} only once.")
            if uploads:
                arguments[name] = list(uploads) if slot.several else uploads[0]
        return self.function(project, **arguments)


def calls() -> dict[str, Call]:
    """Every call, by its name."""
    found = {}
    for operation in filter(is_served, OPERATIONS.values()):
        plain = {name: each for name, each in operation.parameters.items() if each.option.kind != "value"}
        gives = operation.signature.return_annotation
        if operation.name in _WITH_FILES:
            function, slots, more = _WITH_FILES[operation.name]
            plain |= {each.name: each for each in more}
        elif gives in (pd.DataFrame, File) and all(
            name in plain for name, each in operation.parameters.items() if each.default is REQUIRED
        ):
            function, slots = partial(_directly, operation), {}
        else:
            continue
        table = _SUMMARIES.get(operation.name, operation.name)
        found[operation.name] = Call(
            name=operation.name,
            help=operation.help,
            writes=operation.writes,
            gives_file=gives is File,
            columns=OPERATIONS[table].columns,
            parameters=plain,
            function=function,
            slots=slots,
        )
    return found


def perform(
    project: Project, name: str, given: Mapping[str, Any], files: Mapping[str, Sequence[Upload]]
) -> pd.DataFrame | File:
    """Make the call of that name."""
    known = calls()
    if name not in known:
        raise unknown("call", name, known)
    return known[name].run(project, given, files)


def read_options(name: str, parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """The checked value of every parameter, from values of any type that a request can hold."""
    if strange := given.keys() - parameters.keys():
        has = f"It has {quoted(parameters, 20)}." if parameters else "It has none."
        raise UsageError(f"{name} has no option {quoted(sorted(strange))}. {has}")
    return {key: _read(parameter, given.get(key)) for key, parameter in parameters.items()}


def _read(parameter: Parameter, given: object) -> Any:
    try:
        return parameter.read(given)
    except SteadyrankError:
        raise
    except (TypeError, ValueError, AttributeError):
        raise UsageError(f"{parameter.flag} cannot take {quoted([given])}.") from None


def _directly(operation: Operation[..., Any], project: Project, /, **arguments: Any) -> Any:
    return project.backend.run(operation, arguments)


def _add(project: Project, experiment: str, file: list[Upload], **more: Any) -> pd.DataFrame:
    return Experiment(project.backend, experiment).add(file, **more)


def _annotate(project: Project, experiment: str, **more: Any) -> pd.DataFrame:
    return project.experiment(experiment).annotate(**more)


def _configure(project: Project, universe: Any, **more: Any) -> pd.DataFrame:
    declared = inputs.read_names(universe) if isinstance(universe, Upload) else universe
    return project.call(experiments.configure, universe=declared, **more)


def _dataset_add(project: Project, dataset: str, **more: Any) -> pd.DataFrame:
    return project.add_dataset(dataset, class_column=more.pop("class"), **more).summary()


_ABOUT_RUNS = {
    "samples": Slot("Each run's training samples: columns run and sample."),
    "errors": Slot("Each run's test errors: columns run, k and error."),
}
_DATASET = {
    "matrix": Slot("The values, with features in rows or in columns.", required=True),
    "samples": Slot("The sample sheet: each sample's name and class.", required=True),
}
_CLASS = Parameter(
    "class", options.name("column", "The sheet's column of classes, where it has several."), None
)

_WITH_FILES: dict[str, tuple[Callable[..., pd.DataFrame], Mapping[str, Slot], Sequence[Parameter]]] = {
    adding.add.name: (
        _add,
        {"file": Slot("A file of rankings.", required=True, several=True), **_ABOUT_RUNS},
        [META, *READING.values()],
    ),
    runs.annotate.name: (_annotate, _ABOUT_RUNS, []),
    experiments.configure.name: (_configure, {"universe": Slot("A file that names the features.")}, []),
    datasets.dataset_add.name: (_dataset_add, _DATASET, [_CLASS, READING["max_bytes"]]),
}
_SUMMARIES = {datasets.dataset_add.name: datasets.dataset_summary.name}
