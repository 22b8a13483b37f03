"""Commands that look after the store."""

from steadyrank import Project
from steadyrank.cli.app import command
from steadyrank.cli.output import Output
from steadyrank.errors import StoreError, counted


@command("db check", "db check")
def check(project: Project, output: Output) -> None:
    """Check every run against its digest, and compute all derived state again and compare, to 1e-9."""
    findings = project.db_check()
    output.show(findings)
    if wrong := int((~findings["ok"]).sum()):
        raise StoreError(f"The check found {counted(wrong, 'problem')}.")
