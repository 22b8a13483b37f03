"""Commands that look after the store."""

from typing import Annotated

from steadyrank import Project
from steadyrank.cli.app import command
from steadyrank.cli.output import Output
from steadyrank.errors import StoreError, counted, quoted
from steadyrank.operations import options


@command("db check", "db check")
def check(project: Project, output: Output) -> None:
    """Check every run against its digest, and compute all derived state again and compare, to 1e-9."""
    findings = project.db_check()
    output.show(findings)
    if wrong := int((~findings["ok"]).sum()):
        raise StoreError(f"The check found {counted(wrong, 'problem')}.")


@command("db backup", "db backup monday.db")
def backup(project: Project, file: Annotated[str, options.positional(options.file("The new file."))]) -> None:
    """Write the store, as it is at one moment, to a new SQLite file. Others may be adding runs.

    From Postgres too, the backup is a SQLite store: open it with --db, or put it back with `db copy`.
    """
    print(f"Backed up {project.backend.label} to {project.db_backup(file)}.")


@command("db copy", "db copy postgresql://lab@db.example.org/steadyrank")
def copy(
    project: Project,
    target: Annotated[
        str, options.positional(options.file("A new SQLite file, or the URL of an empty Postgres database."))
    ],
) -> None:
    """Copy the whole store, tokens too, to another database: all or nothing. The store stays as it is."""
    print(f"Copied {project.backend.label} to {project.db_copy(target)}.")


@command("db take-over", "db take-over")
def take_over(project: Project) -> None:
    """Make this host the one that writes to a SQLite store on a network file system.

    First stop all that writes to it on the host that has it now.
    """
    before = project.db_take_over()
    print(
        f"{project.backend.label} now belongs to this host."
        + (f" It belonged to {quoted([before])}." if before else "")
    )
