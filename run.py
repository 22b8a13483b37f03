"""Sets steadyrank up in .venv, and runs it or its tests. It needs only Python 3.11 or later.

python3 run.py demo     any steadyrank command
python3 run.py test     the tests; further words, such as --quick, go to pytest
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extra: str) -> bool:
    """Install the checkout with an extra, unless that was done with the same requirements."""
    constraints = ROOT / "constraints.txt"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + constraints.read_bytes()).hexdigest()
    stamp = ENVIRONMENT / f"installed-{extra}"
    if stamp.exists() and stamp.read_text() == wanted:
        return True
    print(
        f"Installing steadyrank[{extra}] in {ENVIRONMENT}. This takes a minute or two, once.", file=sys.stderr
    )
    if not any(ENVIRONMENT.glob("installed-*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    # The pins are for Python 3.11. A later one may have no wheels of those versions.
    pins = ["--constraint", str(constraints)] if sys.version_info[:2] == (3, 11) else []
    command = [str(PYTHON), "-m", "pip", "install", "--quiet", *pins, "--editable", f"{ROOT}[{extra}]"]
    if subprocess.call(command, stdout=sys.stderr, env=os.environ | {"RPY2_CFFI_MODE": "ABI"}):
        return False
    stamp.write_text(wanted)
    return True


def main(words: list[str]) -> int:
    if sys.version_info[:2] < (3, 11):  # noqa: UP036
        sys.exit("steadyrank needs Python 3.11 or later.")
    testing = words[:1] == ["test"]
    if not install("test" if testing else "postgres"):
        return 1
    if (
        shutil.which("R")
        and (testing or words[:1] == ["r"] or any(word.endswith(".rds") for word in words))
        and not install("test-r" if testing else "r")
    ):
        print("rpy2 did not install, so what needs R is not available. See docs/r.md.", file=sys.stderr)
    if testing:
        return subprocess.call(
            [str(PYTHON), "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", *words[1:]], cwd=ROOT
        )
    return subprocess.call([str(PYTHON), "-m", "steadyrank", *words])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
