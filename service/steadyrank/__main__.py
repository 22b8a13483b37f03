"""The start of the `steadyrank` program, and of ``python -m steadyrank``."""

import gc
import io
import os
import sys


def run() -> None:
    """Most of a short command's time goes to loading libraries, so make that cheap first."""
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # Its idle threads would spin on our cores.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Cluster jobs often run in the C locale.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    from steadyrank.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # Or Python walks through all those objects again as it exits.


if __name__ == "__main__":
    run()
