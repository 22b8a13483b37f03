"""The methods for agreement, plots and reports."""

import os
from collections.abc import Sequence
from pathlib import Path

from steadyrank.api.handles import Handle, NamedHandle, named_method
from steadyrank.errors import UsageError
from steadyrank.figures import documents
from steadyrank.operations.catalogue import File
from steadyrank.output.whole_files import writable, write_whole
from steadyrank.queries.agreement import agreement

Destination = str | os.PathLike[str] | None


class ProjectFigures(Handle):
    def plot(
        self,
        experiments: str | Sequence[str],
        kind: str = "stability",
        file: Destination = None,
        *,
        k: int | None = None,
        modules: str | None = None,
        top: int | None = None,
        format: str | None = None,
    ) -> File:
        """Draw one or more experiments. A notebook shows the result, and its `content` is the file's bytes.

        Args:
            kind: stability, union, consensus, distances, convergence, agreement, accuracy or extreme.
            file: Also save it there, in the format that the name ends in: .png, .svg or .pdf.
            k: The length of the top lists. For stability, union and accuracy, the greatest k shown.
            modules: A module set, for stability and distances.
            top: The number of features shown, for consensus and extreme.
            format: png, svg or pdf, where no file name tells it. By default png.
        """
        path = _path(file, [format] if format else list(documents.MEDIA_TYPES))
        format = path.suffix.lower()[1:] if path else format or "png"
        return _saved(self.call(documents.plot, experiments, kind, k, modules, top, format), path)

    def report(
        self,
        experiments: str | Sequence[str],
        file: Destination = None,
        *,
        k: int | None = None,
        modules: str | None = None,
    ) -> File:
        """Make one HTML page that opens offline: findings, plots, tables and a methods paragraph.

        Args:
            experiments: Several are compared with the first.
            file: Also save it there. The name ends in .html.
            k: The length of the top lists. By default 50, or less for short runs or a small universe.
            modules: A module set: also report the stability when swaps inside a module do not count.
        """
        path = _path(file, ["html", "htm"])
        return _saved(self.call(documents.report, experiments, k, modules), path)


class ExperimentFigures(NamedHandle):
    agreement = named_method(agreement)

    def plot(
        self,
        kind: str = "stability",
        file: Destination = None,
        *,
        k: int | None = None,
        modules: str | None = None,
        top: int | None = None,
        format: str | None = None,
    ) -> File:
        """`Project.plot` of this experiment."""
        return ProjectFigures(self.backend).plot(
            self.name, kind, file, k=k, modules=modules, top=top, format=format
        )

    def report(self, file: Destination = None, *, k: int | None = None, modules: str | None = None) -> File:
        """`Project.report` of this experiment."""
        return ProjectFigures(self.backend).report(self.name, file, k=k, modules=modules)


def _path(file: Destination, formats: list[str]) -> Path | None:
    """Checked before the work starts, so that a slip costs no waiting."""
    if file is None:
        return None
    path = writable(Path(file))
    if path.suffix.lower()[1:] not in formats:
        raise UsageError(f"End the name of {file} in {' or '.join(f'.{each}' for each in formats)}.")
    return path


def _saved(made: File, path: Path | None) -> File:
    if path is not None:
        write_whole(path, lambda temporary: temporary.write_bytes(made.content))
    return made
