"""The stated limits. Each is set well above real use, and input past one is refused before any work."""

FEATURES = 2_000_000
"""Features in an experiment or a data set."""

RUNS = 100_000
"""Runs in an experiment."""

SAMPLES = 100_000
"""Samples in a data set."""

CELLS = 50_000_000
"""Cells in an object whose cells are combined into samples."""

CONDITIONS = 1000
"""Conditions that choose a question's samples."""

LEVELS = 200
"""Levels of a column that each get a study, and cohorts in a forest plot."""

SHOWN_TOGETHER = 20
"""Experiments in one plot, page or report."""

SHUFFLES = 10_000
"""Shuffles of an experiment's outcome."""

NAME_LENGTH = 500
"""Characters in any name."""

TEXT_LENGTH = 10_000
"""Characters in a description, a reason or a metadata value."""

FILE_BYTES = 4 * 1000**3
"""Bytes in an input file, packed or unpacked, unless the user allows more."""

ROWS = 50_000_000
"""Rows in a result table."""

PANEL = 1000
"""Features in a locked model."""

MODEL_BYTES = 200 * 1000**2
"""Bytes in a locked model's file."""
