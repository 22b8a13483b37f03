"""The R that runs inside this process."""

import os
import shlex
import signal
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any

from steadyrank.errors import SetupError
from steadyrank.finding_r import program

RPY2 = ("rpy2>=3.6,<3.7", "rpy2-rinterface<3.6.6")


@cache
def interface() -> Any:
    """`rpy2.rinterface`, with R running. An R that the caller has started is used as it is."""
    r = program("R")
    # The other mode needs a part of rpy2 that is compiled against one version of R.
    os.environ.setdefault("RPY2_CFFI_MODE", "ABI")
    try:
        from rpy2 import rinterface
    except OSError as error:
        raise _unloadable(r, error) from None
    except (ImportError, AttributeError) as error:
        command = shlex.join([sys.executable, "-m", "pip", "install", *RPY2])
        raise SetupError(f"Working with R needs rpy2 ({error}). Install it with:\n  {command}") from None

    if not rinterface.embedded.isinitialized():
        on_interrupt, libraries = signal.getsignal(signal.SIGINT), os.environ.get("LD_LIBRARY_PATH")
        # A user's .Rprofile may print, ask questions or load packages.
        rinterface.embedded.set_initoptions(("steadyrank", "--quiet", "--vanilla"))
        rinterface.initr(interactive=False)
        # rpy2 copies R's library path, under which a child Python may load the system's libpython.
        os.environ.pop("LD_LIBRARY_PATH", None)
        os.environ.update({} if libraries is None else {"LD_LIBRARY_PATH": libraries})
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_interrupt)
    return rinterface


def _unloadable(r: str, error: OSError) -> SetupError:
    cause = f"rpy2 is installed, but this Python ({sys.executable}) cannot load that R ({r}): {error}"
    environment = next((each for each in Path(r).resolve().parents if (each / "conda-meta").is_dir()), None)
    if environment is None:
        return SetupError(
            f"{cause}\nIt needs an R that was built as a shared library. R_HOME chooses another."
        )
    runtime = shlex.quote(str(environment / "lib" / "libstdc++.so.6"))
    return SetupError(
        f"{cause}\nThat R is conda's, and needs conda's C++ library. Install Python and steadyrank in "
        f"the same conda environment, or load the library first:\n  export LD_PRELOAD={runtime}"
    )


@cache
def function(code: str) -> Any:
    """An R function from its source, out of reach of what the global environment defines."""
    r = interface()
    return r.baseenv["eval"](r.parse(code), r.baseenv)
