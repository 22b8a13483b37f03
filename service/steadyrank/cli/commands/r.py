"""The command for R users."""

from typing import Annotated

from steadyrank.cli.app import command
from steadyrank.operations.catalogue import Option

_LIBRARY_HELP = "The R library to install into. By default R's first if it can be written, or else your own."


@command("r install", "r install")
def install(library: Annotated[str | None, Option(_LIBRARY_HELP, str, metavar="FOLDER")] = None) -> None:
    """Install the R package `steadyrank`. It opens local stores with the Python that runs this command."""
    from steadyrank_r.installing import install

    print(f"Installed the R package in {install(library)}. In R: library(steadyrank); ?sr_connect")
