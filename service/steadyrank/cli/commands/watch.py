"""The command that adds files as they are finished."""

from collections import Counter
from contextlib import suppress
from typing import Annotated, Any

from steadyrank import Project
from steadyrank.api.watching import SETTLE_SECONDS, Watcher
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs import Reading
from steadyrank.manage.reading_options import META, READING
from steadyrank.manage.shuffled_runs import Permutation
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client
from steadyrank.operations.options import ExperimentName

_DAY = 86_400


@operation(
    shell_only=True,
    command="watch",
    example='watch golub results --pattern "*.csv"',
    more=[META, *(option for name, option in READING.items() if name != "run")],
)
def watch(
    client: Client,
    experiment: ExperimentName,
    folder: Annotated[str, options.positional(options.path("The folder that jobs write their files to."))],
    pattern: Annotated[
        str, options.text("pattern", "The files to take, such as `*.csv` or `*/top.csv`.")
    ] = "*",
    settle: Annotated[
        float, options.number("The seconds for which a file must stay the same.", 0, _DAY, ends=True)
    ] = SETTLE_SECONDS,
    once: Annotated[bool, options.flag("Add what is finished now, and stop.")] = False,
    permutation: Permutation = None,
    **more: Any,
) -> None:
    """Add each file in a folder once it has stopped changing, and replace its run if it changes again.

    A bad file is reported once. It is safe to stop at any time, and to start again.
    """
    meta = more.pop("meta")
    watcher = Watcher(
        Project(client),
        experiment,
        folder,
        pattern=pattern,
        settle=settle,
        reading=Reading(**more),
        meta=meta,
        permutation=permutation,
    )
    note(
        f"Watching {watcher.folder} for {quoted([experiment])}. A file is taken after {settle:g} s unchanged."
    )
    problems = 0
    with suppress(KeyboardInterrupt):
        for report in watcher.reports(once=once):
            if report.problem:
                problems += 1
                note(report.problem)
            else:
                done = Counter(report.statuses.values())
                said = ", ".join(f"{counted(count, 'run')} {status}" for status, count in done.items())
                print(f"{report.file}: {said}", flush=True)
    if once and problems:
        raise InputError(f"Not everything was added: {counted(problems, 'problem')}.")
