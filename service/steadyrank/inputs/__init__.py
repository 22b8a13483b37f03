"""Files and frames in, model values out.

`sources` gives bytes, `containers` turns them into a `Table`, and a reader finds its meaning: `runs` for
rankings, `datasets`, `modules` and `about`. The column names that they know are listed in `columns`.
"""

from steadyrank.inputs.about import read_names, read_run_errors, read_run_samples
from steadyrank.inputs.datasets import read_dataset
from steadyrank.inputs.modules import read_modules
from steadyrank.inputs.options import LAYOUTS, Reading
from steadyrank.inputs.runs import runs_from_files, runs_from_value
from steadyrank.inputs.sources import Source, Upload

__all__ = [
    "LAYOUTS",
    "Reading",
    "Source",
    "Upload",
    "read_dataset",
    "read_modules",
    "read_names",
    "read_run_errors",
    "read_run_samples",
    "runs_from_files",
    "runs_from_value",
]
