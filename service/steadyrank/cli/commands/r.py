"""The command for R users."""

from typing import Annotated

from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client
from steadyrank.operations.parameters import Option

_LIBRARY_HELP = "The R library to install into. By default R's first if it can be written, or else your own."


@operation(shell_only=True, command="r install", example="r install")
def r_install(
    client: Client, library: Annotated[str | None, Option(_LIBRARY_HELP, str, metavar="FOLDER")] = None
) -> None:
    """Install the R package `steadyrank`. It opens local stores with the Python that runs this command."""
    from steadyrank_r.installing import install

    print(f"Installed the R package in {install(library)}. In R: library(steadyrank); ?sr_connect")
