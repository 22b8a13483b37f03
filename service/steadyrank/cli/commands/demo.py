"""The tour of the packaged example."""

from pathlib import Path
from typing import Annotated

from steadyrank import Project, example
from steadyrank.analysis.catalogue import Option
from steadyrank.cli.app import command
from steadyrank.cli.output import Output


@command("demo", "--db demo.db demo")
def demo(
    project: Project,
    files: Annotated[
        str | None, Option("Also write the example's input files in this folder.", str, metavar="FOLDER")
    ] = None,
) -> None:
    """Load the Golub leukaemia example, and print the main results. Repeating it is harmless."""
    golub = example.load(project)
    if files is not None:
        example.write_files(Path(files))
    screen = Output("table")
    print("\nHow stable are the lists? 0 is identical, about 1 is random.   steadyrank stability golub")
    screen.show(golub.stability(k=[1, 5, 10, 50, 100, 1000]))
    print("\nWhich genes are in the top 50 most often?   steadyrank consensus golub --k 50")
    screen.show(golub.consensus(k=50).head(10))
