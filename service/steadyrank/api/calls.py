"""A named call with options and uploaded files, for callers in other languages: HTTP and the R worker.

Every operation that gives a table or a document is a call. Where an operation takes what only a reader
can make, the call of that name takes files and reads them. No option of a call is ever opened as a path.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from steadyrank import inputs
from steadyrank.api.backend import is_served
from steadyrank.api.experiment import Experiment
from steadyrank.api.project import Project
from steadyrank.api.reading import META, READING
from steadyrank.errors import SteadyrankError, UsageError, quoted
from steadyrank.inputs import Upload
from steadyrank.manage import adding, datasets, experiments, module_sets, run_changes
from steadyrank.operations import options
from steadyrank.operations.catalogue import OPERATIONS, REQUIRED, TEXT, Column, File, Operation, Parameter
from steadyrank.resampling import shuffles

Content = Upload | Path
"""A file for a call. A request can only make an `Upload`."""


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
        self, project: Project, given: Mapping[str, Any], files: Mapping[str, Sequence[Content]]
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
    direct = [each for each in OPERATIONS.values() if is_served(each) and _is_plain(each)]
    return {call.name: call for call in (*map(_call_of, direct), *_ADAPTED)}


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
    except (TypeError, ValueError, AttributeError, RecursionError):
        raise UsageError(f"{parameter.flag} cannot take a value of that form.") from None


def _is_plain(operation: Operation[..., Any]) -> bool:
    takes_values = any(
        each.option.kind == "value" and each.default is REQUIRED for each in operation.parameters.values()
    )
    return operation.signature.return_annotation in (pd.DataFrame, File) and not takes_values


def _call_of(operation: Operation[..., Any], *more: Parameter, **changes: Any) -> Call:
    """The operation without the values that only a reader can make, and with `more` options."""

    def directly(project: Project, /, **arguments: Any) -> Any:
        return project.call(operation, **arguments)

    plain = [each for each in operation.parameters.values() if each.option.kind != "value"]
    call = Call(
        name=operation.name,
        help=operation.help,
        writes=operation.writes,
        gives_file=operation.signature.return_annotation is File,
        columns=operation.columns,
        parameters={each.name: each for each in (*plain, *more)},
        function=directly,
    )
    return replace(call, **changes)


def _add(project: Project, experiment: str, file: list[Content], **more: Any) -> pd.DataFrame:
    return Experiment(project.backend, experiment).add(file, **more)


def _annotate(project: Project, experiment: str, **more: Any) -> pd.DataFrame:
    return project.experiment(experiment).annotate(**more)


def _configure(project: Project, universe: Any, **more: Any) -> pd.DataFrame:
    declared = inputs.read_names(universe) if isinstance(universe, Content) else universe
    return project.call(experiments.configure, universe=declared, **more)


def _dataset_add(project: Project, dataset: str, **more: Any) -> pd.DataFrame:
    return project.add_dataset(dataset, class_column=more.pop("class"), **more).summary()


def _dataset_append(project: Project, dataset: str, **more: Any) -> pd.DataFrame:
    return project.dataset(dataset).append(class_column=more.pop("class"), **more)


def _modules_add(project: Project, name: str, file: Content, **more: Any) -> pd.DataFrame:
    return project.add_modules(name, file, **more)


def _shuffle_runs(
    project: Project, experiment: str, recipe: str, permutation: int, file: list[Content], **reading: Any
) -> pd.DataFrame:
    rankings = inputs.runs_from_files(file, inputs.Reading(**reading))
    return project.call(shuffles.shuffle_runs, experiment, recipe, permutation, rankings)


def _dataset_matrix(project: Project, dataset: str) -> pd.DataFrame:
    matrix = project.call(datasets.dataset_matrix, dataset)
    table = pd.DataFrame(matrix.values, columns=list(matrix.samples))
    table.insert(0, "" if "feature" in table else "feature", pd.Series(list(matrix.features), dtype=TEXT))
    return table


def _dataset_samples(project: Project, dataset: str) -> pd.DataFrame:
    matrix = project.call(datasets.dataset_matrix, dataset)
    own = {"sample": matrix.samples, "class": matrix.classes}
    # No column of a sheet ends in a space.
    others = {name + " " * (name in own): column for name, column in matrix.sheet.items()}
    return pd.DataFrame(own | others, dtype=TEXT)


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
_MAX_BYTES = READING["max_bytes"]
_ADAPTED = [
    _call_of(
        adding.add,
        META,
        *READING.values(),
        function=_add,
        slots={"file": Slot("A file of rankings.", required=True, several=True), **_ABOUT_RUNS},
    ),
    _call_of(
        shuffles.shuffle_runs,
        *READING.values(),
        function=_shuffle_runs,
        slots={"file": Slot("The runs that were made on the shuffled labels.", required=True, several=True)},
    ),
    _call_of(run_changes.annotate, function=_annotate, slots=_ABOUT_RUNS),
    _call_of(experiments.configure, function=_configure, slots={"universe": Slot("A file of their names.")}),
    _call_of(
        datasets.dataset_add,
        _CLASS,
        _MAX_BYTES,
        function=_dataset_add,
        slots=_DATASET,
        columns=datasets.dataset_summary.columns,
    ),
    _call_of(datasets.dataset_append, _CLASS, _MAX_BYTES, function=_dataset_append, slots=_DATASET),
    _call_of(
        module_sets.modules_add,
        function=_modules_add,
        parameters={name: module_sets.modules_add.parameters[name] for name in ("name", "replace")}
        | {"max_bytes": _MAX_BYTES},
        slots={"file": Slot("A GMT file, or a table of feature and module.", required=True)},
    ),
    _call_of(
        datasets.dataset_matrix,
        function=_dataset_matrix,
        help="A data set's values: a row for each feature, and a column for each sample.",
        columns=[
            Column("feature", TEXT, "The feature. This column has no name if a sample has that one.", True)
        ],
    ),
    _call_of(
        datasets.dataset_matrix,
        name="dataset_samples",
        function=_dataset_samples,
        help="A data set's samples, with their classes and the sample sheet's other columns.",
        columns=[Column("sample", TEXT, "The sample."), Column("class", TEXT, "Its class.")],
    ),
]
