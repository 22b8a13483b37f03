"""A data set: a matrix of features and samples, with each sample's outcome."""

from typing import Any

import pandas as pd

from steadyrank.manage import datasets
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.operations.clients import Client
from steadyrank.operations.options import When
from steadyrank.queries import extreme


class Dataset:
    """Get one from `Project.dataset` or `Project.add_dataset`."""

    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.name = name

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r} in {self.client.label}>"

    def matrix(self, *, as_of: When | None = None) -> LabelledMatrix:
        """A data set's values, outcome, sample sheet and labels.

        Args:
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            Its `values`, with a row for each of `features` and a column for each of `samples`, and what is
            known of those.

        Raises:
            NotFoundError: There is no such data set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.dataset("golub").matrix().values.mean(axis=1)
        """
        return self.client.call(datasets.stored_matrix, self.name, as_of=as_of)

    def summary(self, *, as_of: When | None = None) -> pd.DataFrame:
        """One data set's row of `dataset_list`.

        Args:
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            dataset: Its name.
            features: Its features.
            samples: Its samples.
            classes: Each class with its number of samples, the reference first.
            updated: When it last changed.
            outcome: The column that holds the outcome, and how the samples fall.
            values: counts, or measured for values that are ready to compare.

        Raises:
            NotFoundError: There is no such data set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.dataset("golub").summary()
        """
        return self.client.call(datasets.dataset_summary, self.name, as_of=as_of)

    def append(
        self,
        matrix: Any,
        samples: Any = None,
        *,
        class_column: str | None = None,
        outcome: str | None = None,
        time: str | None = None,
        event: str | None = None,
        layer: str | None = None,
        max_bytes: int = 4000000000,
    ) -> pd.DataFrame:
        """Add samples of the same features to a data set. A sample that is stored already is skipped.

        By default their outcome is in the same columns as the data set's.

        Args:
            matrix: The values: a file, a DataFrame, an AnnData or a sparse matrix.
            samples: The sample sheet, or each sample's outcome: a file, a DataFrame, a Series or a mapping.
                An AnnData brings its own.
            class_column: The sheet's column of classes.
            outcome: The sheet's column with a number as the outcome, such as age.
            time: The sheet's column of survival times.
            event: Its column of events: 1 where one was seen, 0 where censored. For other codes,
                COLUMN=VALUE.
            layer: The layer of an AnnData to take, in the place of X.
            max_bytes: Refuse a file that is, or unpacks to, more bytes than this.

        Returns:
            A table with these columns.
            dataset: Its name.
            features: Its features.
            samples: Its samples.
            classes: Each class with its number of samples, the reference first.
            updated: When it last changed.
            outcome: The column that holds the outcome, and how the samples fall.
            values: counts, or measured for values that are ready to compare.
            appended: The samples that were new.

        Raises:
            InputError: The input has no safe reading. Nothing is stored.
            NotFoundError: There is no such data set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.dataset("golub").append("golub/expression.csv", "golub/samples.csv")
        """
        return self.client.call(
            datasets.dataset_append,
            self.name,
            matrix,
            samples,
            class_=class_column,
            outcome=outcome,
            time=time,
            event=event,
            layer=layer,
            max_bytes=max_bytes,
        )

    def delete(self, *, force: bool = False) -> pd.DataFrame:
        """Delete a data set with its earlier contents, for good. If it is in use, says by what and refuses.

        Args:
            force: Delete it although something still uses it.

        Returns:
            A table with these columns.
            dataset: Its name.
            features: Its features.
            samples: Its samples.
            classes: Each class with its number of samples, the reference first.
            updated: When it last changed.
            outcome: The column that holds the outcome, and how the samples fall.
            values: counts, or measured for values that are ready to compare.

        Raises:
            NotFoundError: There is no such data set.

        Example:
            project.dataset("pilot").delete()
        """
        return self.client.call(datasets.dataset_delete, self.name, force=force)

    def extreme(
        self, experiment: str | None = None, alpha: float = 0.05, *, as_of: When | None = None
    ) -> pd.DataFrame:
        """Luke's extreme score: for each feature, how many samples of one class lie past all the others.

        Args:
            experiment: Also score each of its runs on that run's training samples.
            alpha: The accepted chance of any falsely significant feature.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            feature: The feature.
            score: The larger of low_count and high_count.
            end: The end that gives the score: low or high.
            class: The class at that end.
            class_share: The score, as a share of that class's samples with a value.
            low_count: The samples of one class that lie below all of any other.
            low_class: Their class.
            high_count: The samples of one class that lie above all of any other.
            high_class: Their class.
            p_value: The exact chance of such a score under shuffled labels.
            p_class: A p-value that is fair to small classes. The table is sorted by it.
            significant: Whether p_class, times the number of features, is at most alpha.
            marker_of: The class that gives p_class, where the feature is significant.
            marker_end: Whether that class lies at the low or the high end.
            high_in: The class with the high values: of two classes, the other one at a low end.
            runs: The runs that were scored.
            mean_score: The mean score, each run on its own training samples.
            min_score: The lowest of those scores.
            max_score: The highest.
            share_significant: The share of runs in which it is significant.

        Raises:
            NotFoundError: There is no such experiment or data set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.dataset("golub").extreme(experiment="golub")
        """
        return self.client.call(extreme.extreme, self.name, experiment, alpha, as_of=as_of)
