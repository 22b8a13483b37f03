"""A project: everything in one store."""

from typing import Self

from steadyrank.api.experiment import Experiment
from steadyrank.api.methods import Dataset, ProjectMethods
from steadyrank.manage import datasets, experiments


class Project(ProjectMethods):
    """Get one from `steadyrank.open`. It can be shared by threads, and used in a ``with`` block."""

    def __repr__(self) -> str:
        return f"<Project in {self.client.label}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Give up any connection to the database. The end of a ``with`` block does this too."""
        self.client.close()

    def experiment(self, name: str, *, create: bool = False) -> Experiment:
        """The experiment of that name.

        Args:
            name: Its name.
            create: Make it if it is not there, and the store too.

        Returns:
            The experiment, whose methods add runs and give results.

        Raises:
            NotFoundError: There is no such experiment, and `create` is not set.

        Example:
            project.experiment("trial", create=True)
        """
        row = self.client.call(experiments.create if create else experiments.summary, name)
        return Experiment(self.client, row["experiment"][0])

    def dataset(self, name: str) -> Dataset:
        """The data set of that name.

        Args:
            name: Its name.

        Returns:
            The data set, whose methods give its values and its extreme scores.

        Raises:
            NotFoundError: There is no such data set.

        Example:
            project.dataset("golub")
        """
        return Dataset(self.client, self.client.call(datasets.dataset_summary, name)["dataset"][0])
