"""Commands that put data sets in."""

from typing import Annotated

from steadyrank import Project
from steadyrank.api.reading import READING
from steadyrank.cli.app import command
from steadyrank.operations import options
from steadyrank.operations.options import DatasetName, Replace

_Matrix = Annotated[str, options.positional(options.file("The values, with features in rows or in columns."))]
_Samples = Annotated[str, options.file("The sample sheet: each sample's name and class.")]
_Class = Annotated[str | None, options.name("column", "The sheet's column of classes, where it has several.")]


@command("dataset add", "dataset add golub expression.csv --samples samples.csv", [READING["max_bytes"]])
def add(
    project: Project,
    name: DatasetName,
    matrix: _Matrix,
    samples: _Samples,
    class_: _Class = None,
    replace: Replace = False,
    **more: int,
) -> None:
    """Store a matrix of features and samples, with each sample's class. Samples are joined by name."""
    project.add_dataset(
        name, matrix, samples, class_column=class_, replace=replace, max_bytes=more["max_bytes"]
    )


@command("dataset append", "dataset append golub more.csv --samples more-samples.csv", [READING["max_bytes"]])
def append(
    project: Project,
    name: DatasetName,
    matrix: _Matrix,
    samples: _Samples,
    class_: _Class = None,
    **more: int,
) -> None:
    """Add samples of the same features to a data set. A sample that is stored already is skipped."""
    project.dataset(name).append(matrix, samples, class_column=class_, max_bytes=more["max_bytes"])
