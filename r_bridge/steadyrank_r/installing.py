"""Installing the R package that ships inside this one."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from steadyrank import notes
from steadyrank.errors import SetupError
from steadyrank.finding_r import program
from steadyrank_r.embedded import interface

PACKAGE = Path(__file__).with_name("package")
_SCRIPT = Path(__file__).with_name("install.R")


def install(library: str | None = None) -> Path:
    """Install the R package so that it runs this Python, and give the library that it went into.

    By default that is R's first library if it can be written, and else the user's own.
    """
    rscript = program("Rscript")
    with tempfile.TemporaryDirectory() as folder:
        source, chosen = Path(folder, "steadyrank"), Path(folder, "library")
        shutil.copytree(PACKAGE, source, copy_function=shutil.copyfile)
        # Building the vignette takes Bioconductor's data and pandoc, so only its source is installed.
        (source / "inst").mkdir()
        (source / "vignettes").rename(source / "inst" / "doc")
        (source / "inst" / "python").write_text(sys.executable + "\n", encoding="utf-8")
        wanted = [] if library is None else [Path(library).expanduser().absolute()]
        ran = subprocess.run([rscript, _SCRIPT, source, chosen, *wanted], stdin=subprocess.DEVNULL, stdout=2)
        if ran.returncode:
            raise SetupError("The R package was not installed, for the reason above.")
        installed = Path(chosen.read_text(encoding="utf-8").rstrip("\r\n"))
    try:
        interface()
    except SetupError as error:
        notes.note(f"R can reach a service, but cannot open a local store yet. {error}")
    return installed
