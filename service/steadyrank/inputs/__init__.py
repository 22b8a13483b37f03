"""Files and frames in, model values out.

`sources` gives bytes, `formats` turns them into a `Table` of `tables`, and a reader finds its meaning:
`rankings`, `datasets`, `modules` and `about`. The column names that they know are in `tables.known_columns`.
"""

from steadyrank.inputs.about import read_names, read_run_errors, read_run_samples
from steadyrank.inputs.datasets.assembling import read_dataset
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.labels import read_labels
from steadyrank.inputs.modules import read_modules
from steadyrank.inputs.rankings.layouts import runs_from_files, runs_from_value
from steadyrank.inputs.reading import LAYOUTS, Reading
from steadyrank.inputs.sources import Source, Upload

__all__ = [
    "LAYOUTS",
    "DatasetReading",
    "Reading",
    "Source",
    "Upload",
    "read_dataset",
    "read_labels",
    "read_modules",
    "read_names",
    "read_run_errors",
    "read_run_samples",
    "runs_from_files",
    "runs_from_value",
]
