"""The commands that write a plot or a report."""

from typing import Annotated, Any

from steadyrank import Project
from steadyrank.cli.app import command
from steadyrank.figures import documents
from steadyrank.operations import options

_PLOT_OPTIONS = [each for each in documents.plot.parameters.values() if each.name != "format"]


@command("plot", "plot golub --kind consensus -o consensus.pdf", _PLOT_OPTIONS)
def plot(
    project: Project, output: Annotated[str, options.file("The file: .png, .svg or .pdf.")], **given: Any
) -> None:
    """Draw a plot that is fit for a paper, as PNG, SVG or PDF."""
    project.plot(file=output, **given)


@command("report", "report golub -o golub.html", documents.report.parameters.values())
def report(project: Project, output: Annotated[str, options.file("The .html file.")], **given: Any) -> None:
    """Write one HTML file that opens offline: the findings, plots and tables, and a methods paragraph."""
    project.report(file=output, **given)
