"""The `steadyrank` program."""

import logging
import sys
from collections.abc import Sequence
from functools import cache

import typer

from steadyrank.api.all_operations import declare_those_in, every_operation
from steadyrank.cli.app import add_command, app
from steadyrank.errors import SteadyrankError, UsageError
from steadyrank.spelling import spoken_to


@cache
def assembled() -> typer.Typer:
    """The application with all its commands."""
    declare_those_in("steadyrank.cli.commands")
    for operation in every_operation().values():
        if operation.command:
            add_command(operation)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit: 0 done, 1 refused or failed, 2 wrong usage."""
    logger, to_stderr = logging.getLogger("steadyrank"), logging.StreamHandler(sys.stderr)
    logger.addHandler(to_stderr)
    try:
        with spoken_to("shell"):
            assembled()(arguments, prog_name="steadyrank")
    except (SteadyrankError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        sys.exit("There is not enough memory for this. The store is unharmed.")
    finally:
        logger.removeHandler(to_stderr)
