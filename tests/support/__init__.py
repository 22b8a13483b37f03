"""Helpers for tests: data, literal definitions and servers."""

import io
import json
import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd

DATA = Path(__file__).parents[1] / "data"
VALUES = json.loads((DATA / "values.json").read_text())
PROGRAM = [sys.executable, "-m", "steadyrank"]


class Ran(NamedTuple):
    """What a command printed."""

    out: str
    err: str

    @property
    def table(self):
        """The output of ``--format csv``."""
        return pd.read_csv(io.StringIO(self.out), keep_default_na=False, na_values=[""])


def numbered(lists):
    """Lists as the runs run-1, run-2 and so on."""
    return {f"run-{number}": list(each) for number, each in enumerate(lists, start=1)}
