"""The tour of the packaged example."""

from pathlib import Path
from typing import Annotated

from steadyrank import Project, example, notes
from steadyrank.cli.output import Output
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client
from steadyrank.operations.parameters import Option
from steadyrank.output.whole_files import writable


@operation(shell_only=True, command="demo", example="--db demo.db demo")
def demo(
    client: Client,
    report: Annotated[str, options.path("Where to write the report.")] = "golub-demo.html",
    files: Annotated[
        str | None, Option("Also write the example's input files in this folder.", str, metavar="FOLDER")
    ] = None,
) -> None:
    """Load the Golub leukaemia example, print its main results and write a report. It can be repeated."""
    project, screen = Project(client), Output("table")
    with notes.collected(progress=True):
        writable(report)
        if files is not None:
            example.write_files(Path(files))
        golub = example.load(project)
        print(f'"golub" in {client.label}: 20 limma runs on 3,051 genes in 38 leukaemia samples.')

        print("\nHow stable are the lists? canberra_norm is 0 for identical lists, about 1 for random ones.")
        print("$ steadyrank stability golub --k 1,5,10,50,100,1000")
        curve = golub.stability(k=[1, 5, 10, 50, 100, 1000])
        screen.show(curve[["k", "runs", "union", "intersection", "canberra_norm", "ci_low", "ci_high"]])

        print("\nWhich genes are in the top 50 most often, and highest?\n$ steadyrank consensus golub --k 50")
        screen.show(golub.consensus(k=50).head(8))

        print("\nWhich genes set most samples of one class past all the others?\n$ steadyrank extreme golub")
        extreme = project.dataset(example.NAME).extreme()
        screen.show(extreme.head(8)[["feature", "score", "end", "class", "class_share", "p_class"]])

        golub.report(report)
    print(f"\nThe plots, and the findings in words, are in {report}.")
