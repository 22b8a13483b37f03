"""Commands that put runs in and change experiments."""

import sys
from typing import Annotated, Any

import pandas as pd
import typer

from steadyrank import Experiment, Project
from steadyrank.api.reading import META, READING
from steadyrank.cli.app import command
from steadyrank.errors import SteadyrankError, counted, quoted
from steadyrank.manage import experiments
from steadyrank.operations import options
from steadyrank.operations.catalogue import Option
from steadyrank.operations.options import ExperimentName, Replace

_Samples = Annotated[str | None, options.file("Each run's training samples: columns run and sample.")]
_Errors = Annotated[str | None, options.file("Each run's test errors: columns run, k and error.")]
_UNIVERSE_HELP = "The number of features that the runs were ranked from, or a file that names them."


@command("add", "add golub results/*.csv", [META, *READING.values()])
def add(
    project: Project,
    experiment: ExperimentName,
    files: Annotated[
        list[str],
        options.positional(
            options.several(options.file("Files or folders of rankings; - is standard input."))
        ),
    ],
    replace: Replace = False,
    samples: _Samples = None,
    errors: _Errors = None,
    **more: Any,
) -> None:
    """Store runs, all or none, and create the experiment if it is new. Repeating it is harmless."""
    added = Experiment(project.backend, experiment).add(
        files, replace=replace, samples=samples, errors=errors, **more
    )
    done = (f"{counted(count, 'run')} {status}" for status, count in added["status"].value_counts().items())
    print(f"{experiment}: {', '.join(done).replace('skipped', 'skipped as stored already')}")


@command("annotate", "annotate golub --samples training-samples.csv")
def annotate(
    project: Project,
    experiment: ExperimentName,
    samples: _Samples = None,
    errors: _Errors = None,
    replace: Replace = False,
) -> pd.DataFrame:
    """Attach training samples or test errors to runs that are already stored."""
    return project.experiment(experiment).annotate(samples=samples, errors=errors, replace=replace)


@command(
    "configure",
    "configure golub --universe 3051",
    [experiments.configure.parameters[name] for name in ("dataset", "description", "rename")],
)
def configure(
    project: Project,
    experiment: ExperimentName,
    universe: Annotated[str | None, Option(_UNIVERSE_HELP, str, metavar="N|FILE")] = None,
    **more: str | None,
) -> pd.DataFrame:
    """Set an experiment's universe, data set, description or name. An empty value clears a setting."""
    return project.experiment(experiment).configure(universe=universe, **more)


@command("delete", "delete golub --yes")
def delete(
    project: Project,
    experiment: ExperimentName,
    yes: Annotated[bool, options.flag("Do not ask first.")] = False,
) -> None:
    """Delete an experiment with all its runs, for good. It asks first."""
    doomed = project.experiment(experiment)
    row = doomed.summary().iloc[0]
    what = f"{quoted([experiment])} and its {counted(row['runs'] + row['excluded'], 'run')}"
    if not yes:
        try:
            yes = typer.confirm(f"Delete {what}? This cannot be undone.", err=True)
        except typer.Abort:
            print(file=sys.stderr)
    if not yes:
        raise SteadyrankError("Nothing was deleted. To delete without being asked, give --yes.")
    doomed.delete()
    print(f"Deleted {what}.")
