"""The tour of the packaged example."""

from pathlib import Path
from typing import Annotated

from steadyrank import Project, example, notes
from steadyrank.cli.output import Output
from steadyrank.manage.source_files import destination
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client
from steadyrank.operations.parameters import Option

_STUDY = "golub-study"


@operation(shell_only=True, command="demo", example="--db demo.db demo")
def demo(
    client: Client,
    report: Annotated[str, options.path("Where to write the report.")] = "golub-demo.html",
    files: Annotated[
        str | None, Option("Also write the manual's data in this folder.", str, metavar="FOLDER")
    ] = None,
) -> None:
    """Load the Golub leukaemia example, run a study of it, and write its report. It can be repeated."""
    project, screen = Project(client), Output("table")
    with notes.collected(progress=True):
        destination(client, report)
        if files is not None:
            example.write_files(Path(files))
        golub = example.load(project)
        print(f"The Golub data, in {client.label}: 3,051 genes in 38 samples of two leukaemias, ALL and AML.")

        print("\nWhich genes tell them apart? limma on all samples against 999 shuffles, and on 50 halves.")
        print(f"$ steadyrank study {_STUDY} expression.csv --samples samples.csv --labels labels.csv")
        genes = project.study(
            _STUDY, example.EXPRESSION, example.SAMPLES, labels=example.LABELS, output=report
        )
        shown = [
            "feature",
            "label",
            "higher_in",
            "effect",
            "ci_low",
            "ci_high",
            "p_value",
            "q_value",
            "frequency",
        ]
        screen.show(genes.head(8)[shown])
        print(f"These are the first of {len(genes):,} genes that pass a false discovery rate of 10%.")
        print(
            "effect is the difference in means, AML less ALL, and frequency the share of halves that pick it."
        )

        print(f'\nHow stable are lists made elsewhere? "{example.NAME}" holds 20 tables from limma in R.')
        print("$ steadyrank stability golub --k 1,5,10,50,100,1000")
        curve = golub.stability(k=[1, 5, 10, 50, 100, 1000])
        screen.show(curve[["k", "runs", "union", "intersection", "canberra_norm", "ci_low", "ci_high"]])
        print("canberra_norm is 0 for identical lists, and about 1 for random ones.")

        print("\nWhich genes set most samples of one class past all the others?\n$ steadyrank extreme golub")
        extreme = project.dataset(example.NAME).extreme()
        screen.show(extreme.head(5)[["feature", "label", "score", "end", "class", "class_share", "p_class"]])
    print(f"\nThe study's findings in words, its plots and its methods are in {report}.")
