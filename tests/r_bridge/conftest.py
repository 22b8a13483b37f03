"""Running R with the package attached."""

import os
import subprocess

import pytest

from tests.support.r import r_library, rscript_path  # noqa: F401


@pytest.fixture
def r_environment(r_library, tmp_path):  # noqa: F811
    """Variables under which R finds the package, and keeps its temporary files in ./temporary."""
    (tmp_path / "temporary").mkdir()
    kept = {name: value for name, value in os.environ.items() if not name.startswith("STEADYRANK_")}
    return kept | {"R_LIBS": str(r_library), "TMPDIR": str(tmp_path / "temporary")}


@pytest.fixture
def start_r(rscript_path, r_environment, tmp_path):  # noqa: F811
    """Starts R on a script, with the package attached and with more environment variables."""
    started = []

    def start(code, **variables):
        script = tmp_path / f"script-{len(started)}.R"
        script.write_text(f"library(steadyrank)\n{code}\n", encoding="utf-8")
        started.append(
            subprocess.Popen(
                [rscript_path, script],
                env=r_environment | {name: str(value) for name, value in variables.items()},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
            )
        )
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def run_r(start_r):
    """Runs a script to its end, which must come without an error, and gives what it printed."""

    def run(code, **variables):
        process = start_r(code, **variables)
        out, err = process.communicate(timeout=900)
        assert process.returncode == 0, out + err
        return out + err

    return run
