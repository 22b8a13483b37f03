"""A project: everything in one store."""

from typing import Any, Self

from steadyrank import inputs, limits
from steadyrank.api.dataset import Dataset
from steadyrank.api.experiment import Experiment
from steadyrank.api.figures import ProjectFigures
from steadyrank.api.handles import all_or_nothing, project_method
from steadyrank.api.modules import ProjectModules
from steadyrank.api.upkeep import ProjectUpkeep
from steadyrank.manage import datasets, experiments
from steadyrank.notes import note
from steadyrank.queries import compare


class Project(ProjectFigures, ProjectModules, ProjectUpkeep):
    """Get one from `steadyrank.open`. It can be shared by threads, and used in a ``with`` block."""

    experiments = project_method(experiments.experiments)
    compare = project_method(compare.compare)
    dataset_list = project_method(datasets.dataset_list)

    def experiment(self, name: str, *, create: bool = False) -> Experiment:
        """The experiment of that name. With `create`, it is made if it is not there, and so is the store."""
        row = self.call(experiments.create if create else experiments.summary, name)
        return Experiment(self.backend, row["experiment"][0])

    def dataset(self, name: str) -> Dataset:
        """The data set of that name."""
        return Dataset(self.backend, self.call(datasets.dataset_summary, name)["dataset"][0])

    def add_dataset(
        self,
        name: str,
        matrix: Any,
        samples: Any,
        *,
        class_column: str | None = None,
        replace: bool = False,
        max_bytes: int = limits.FILE_BYTES,
    ) -> Dataset:
        """Store a data set. Samples are joined by name, and features may be in rows or in columns.

        Args:
            matrix: The values: a file or a DataFrame.
            samples: Each sample's class: a file, a DataFrame, a Series or a mapping.
            class_column: The sample sheet's column of classes, where it has several.
            replace: Replace a data set that has the same name and other content.
        """
        with all_or_nothing():
            read = inputs.read_dataset(matrix, samples, class_column, max_bytes=max_bytes)
            row = self.call(datasets.dataset_add, name, read, replace).iloc[0]
        note(
            f"{row['dataset']}: {row['status']}; {row['features']:,} features, "
            f"{row['samples']:,} samples: {row['classes']}"
        )
        return Dataset(self.backend, row["dataset"])

    def close(self) -> None:
        self.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Project in {self.backend.label}>"
