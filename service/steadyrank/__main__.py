"""The start of the `steadyrank` program, and of ``python -m steadyrank``."""

import gc
import os


def run() -> None:
    """Most of a short command's time goes to loading libraries, so make that cheap first."""
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # Its idle threads would spin on our cores.
    from steadyrank.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # Or Python walks through all those objects again as it exits.


if __name__ == "__main__":
    run()
