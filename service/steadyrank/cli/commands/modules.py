"""Commands that put module sets in."""

from typing import Annotated, Any

from steadyrank import Project
from steadyrank.api.reading import READING
from steadyrank.cli.app import command
from steadyrank.manage.module_sets import modules_correlate
from steadyrank.operations import options
from steadyrank.operations.options import ModuleSetName, Replace

_File = Annotated[str, options.positional(options.file("A GMT file, or a table of feature and module."))]


@command("modules add", "modules add kegg c2.cp.kegg.gmt", [READING["max_bytes"]])
def add(project: Project, name: ModuleSetName, file: _File, replace: Replace = False, **more: int) -> None:
    """Store a module set, for use with any experiment. In a table, WGCNA's grey and 0 are no module."""
    project.add_modules(name, file, replace=replace, max_bytes=more["max_bytes"])


@command(
    "modules correlate",
    "modules correlate correlated --dataset golub --threshold 0.8",
    modules_correlate.parameters.values(),
)
def correlate(project: Project, **arguments: Any) -> None:
    """Make a module set from a data set: features linked by a chain of strong correlations form a module."""
    project.modules_correlate(**arguments)
