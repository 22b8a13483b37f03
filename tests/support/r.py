"""Fixtures for R, and for the R package in a temporary library."""

import os
import shutil
import subprocess

import pytest
from hatchling.builders.wheel import WheelBuilder

from steadyrank.errors import SetupError
from steadyrank.finding_r import program
from tests.support import PROGRAM


@pytest.fixture(scope="session")
def rscript_path():
    pytest.importorskip("rpy2")
    try:
        return program("Rscript")
    except SetupError:
        pytest.skip("R is not installed.")


@pytest.fixture(scope="session")
def r_library(rscript_path, tmp_path_factory, pytestconfig):
    """What `steadyrank r install` makes of the files that a wheel holds."""
    folder = tmp_path_factory.mktemp("installed")
    (wheel,) = WheelBuilder(str(pytestconfig.rootpath)).build(directory=str(folder), versions=["standard"])
    shutil.unpack_archive(wheel, folder / "wheel", "zip")
    command = [*PROGRAM, "r", "install", "--library", "a library"]
    subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder / "wheel")}, check=True)
    return folder / "a library"
