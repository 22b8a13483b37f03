"""Where R is."""

import os
import shutil
from pathlib import Path

from steadyrank.errors import SetupError


def program(name: str) -> str:
    """The path of `R` or `Rscript`: the one under R_HOME, as rpy2 chooses, or else the one on the PATH."""
    home = os.environ.get("R_HOME")
    found = shutil.which(name, path=Path(home, "bin") if home else None)
    if found is None:
        where = f"under R_HOME ({home})" if home else "on the PATH"
        raise SetupError(
            f"R was not found {where}. Install it with one of:\n"
            "  sudo apt-get install r-base-dev libtirpc-dev\n"
            "  conda install -c conda-forge r-base\n"
            "  brew install r"
        )
    return found
