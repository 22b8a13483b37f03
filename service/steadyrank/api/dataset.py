"""A data set: a matrix of features and samples, with each sample's class."""

from typing import Any

import pandas as pd

from steadyrank import inputs, limits
from steadyrank.api.handles import NamedHandle, all_or_nothing, named_method
from steadyrank.manage import datasets
from steadyrank.queries import extreme


class Dataset(NamedHandle):
    """Get one from `Project.dataset` or `Project.add_dataset`."""

    summary = named_method(datasets.dataset_summary)
    matrix = named_method(datasets.dataset_matrix)
    extreme = named_method(extreme.extreme)

    def append(
        self,
        matrix: Any,
        samples: Any,
        *,
        class_column: str | None = None,
        max_bytes: int = limits.FILE_BYTES,
    ) -> pd.DataFrame:
        """Add samples of the same features, all or none. A sample that is stored already is skipped.

        The arguments are those of `Project.add_dataset`.
        """
        with all_or_nothing():
            read = inputs.read_dataset(matrix, samples, class_column, max_bytes=max_bytes)
            return self.call(datasets.dataset_append, self.name, read)
