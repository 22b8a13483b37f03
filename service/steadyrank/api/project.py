"""A project: everything in one store."""

import os
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from steadyrank import study
from steadyrank.api.dataset import Dataset
from steadyrank.api.experiment import Experiment
from steadyrank.api.saving import Destination, saved
from steadyrank.figures import documents
from steadyrank.inputs import Source
from steadyrank.manage import backups, datasets, experiments, handover, maintenance, module_sets
from steadyrank.operations.catalogue import File
from steadyrank.operations.clients import Client
from steadyrank.operations.options import When
from steadyrank.queries import compare, feature, power, replicate


class Project:
    """Get one from `steadyrank.open`. It can be shared by threads, and used in a ``with`` block."""

    def __init__(self, client: Client) -> None:
        self.client = client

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

    def study(
        self,
        name: str,
        matrix: Any = None,
        samples: Any = None,
        *,
        output: str | os.PathLike[str] | None = None,
        ranker: Any = None,
        runs: int = 50,
        permutations: int | None = None,
        scheme: Literal["subsample", "bootstrap", "cv", "pairs"] | None = None,
        C: float | None = None,
        best: Literal["high", "low", "abs", "ratio"] | None = None,
        standardise: bool = True,
        jobs: int | None = None,
        scheduler: Any = None,
        replace: bool = False,
        class_column: str | None = None,
        outcome: str | None = None,
        time: str | None = None,
        event: str | None = None,
        reference: str | None = None,
        values: Literal["counts", "measured"] | None = None,
        labels: Any = None,
        factors: str | Sequence[str] = (),
        layer: str | None = None,
        max_bytes: int = 4000000000,
        fraction: float | None = None,
        folds: int | None = None,
        group: str | None = None,
        covariates: Sequence[str] | str | None = None,
        seed: int = 0,
        drop_samples: Sequence[str] | str | None = None,
        fdr: float = 0.1,
        by: Literal["rank", "statistic"] | None = None,
    ) -> pd.DataFrame:
        """From a matrix and a sample sheet to the features to report, with a false discovery rate.

        It is `add_dataset`, `resample`, `shuffle`, `select` and `report` in one. A stopped study resumes.

        Args:
            name: The name of its data set and experiment.
            matrix: The values: a file, a DataFrame, an AnnData or a sparse matrix. By default the stored data
                set of that name.
            samples: The sample sheet, or each sample's outcome: a file, a DataFrame, a Series or a mapping.
                An AnnData brings its own.
            output: Write the report to this HTML file.
            ranker: A built-in ranker's name, or what else `Experiment.resample` takes. By default limma, or
                cox for survival.
            runs: The runs that the experiment is to have in all.
            permutations: The shuffles to have in all. By default 19, or as many as `fdr` takes.
            scheme: How to draw training samples. By default pairs, or subsample where halves are too small.
            C: The SVM's cost of an error, by default 100; or the lasso's, by default 1.
            best: Which of a function's scores come first: "high", "low", "abs" or "ratio".
            standardise: Whether a function or an estimator gets standardised values, with missing ones filled
                in, or the values as stored. A function always gets read counts as they are.
            jobs: Local processes or threads. By default one for each core.
            scheduler: A Dask scheduler's address, or a `distributed.Client`.
            replace: Replace a data set of other content, and runs that are out of date or of another recipe.
            class_column: The sheet's column of classes.
            outcome: The sheet's column with a number as the outcome, such as age.
            time: The sheet's column of survival times.
            event: Its column of events: 1 where one was seen, 0 where censored. For other codes,
                COLUMN=VALUE.
            reference: The class that the others are set against. By default a factor's first level, or the
                first by name.
            values: Read counts, or values that are ready to compare. By default, what they look like.
            labels: A table of feature and label, such as probe and gene symbol.
            factors: The sheet's columns whose numbers only name groups, such as a batch.
            layer: The layer of an AnnData to take, in the place of X.
            max_bytes: Refuse a file that is, or unpacks to, more bytes than this.
            fraction: For subsample: the share of samples to train on. Default: 0.8.
            folds: For cv: the folds, each of which is a run. Default: 5.
            group: A column of the sample sheet, such as patient, whose samples stay on one side; or none, to
                say that samples are independent although such a column repeats.
            covariates: Columns of the sample sheet to adjust for, such as sex,age,batch.
            seed: Decides every random draw.
            drop_samples: Samples to leave out altogether.
            fdr: The share of false features to allow.
            by: What to set against the shuffles: the mean rank, or the mean size of the test statistic. By
                default the statistic for built-in rankers that have one.

        Returns:
            A table with these columns.
            rank: The place in the list.
            feature: The feature.
            selected: Whether to report it.
            q_value: The lowest false discovery rate at which it is selected. Missing for stabsel.
            expected_false: The false features to expect down to this row. For stabsel, a bound on all.
            mean_rank: Its mean rank over the runs. No rank counts as one past the universe.
            frequency: The share of runs that have it in a top list as long as the table, or as k.
            share_up: The share of the runs that rank it in which its effect is positive.
            higher_in: Where most of those runs find it higher, if the outcome is known.

        Raises:
            ConflictError: The name holds other data, or runs that were made in another way.
            InputError: The input has no safe reading. Nothing is stored.
            UsageError: An option has a value that it cannot take.

        Example:
            project.study("aml", "golub/expression.csv", "golub/samples.csv", output="aml.html")
        """
        return self.client.call(
            study.study,
            name,
            matrix,
            samples,
            output=output,
            ranker=ranker,
            runs=runs,
            permutations=permutations,
            scheme=scheme,
            C=C,
            best=best,
            standardise=standardise,
            jobs=jobs,
            scheduler=scheduler,
            replace=replace,
            class_=class_column,
            outcome=outcome,
            time=time,
            event=event,
            reference=reference,
            values=values,
            labels=labels,
            factors=factors,
            layer=layer,
            max_bytes=max_bytes,
            fraction=fraction,
            folds=folds,
            group=group,
            covariates=covariates,
            seed=seed,
            drop_samples=drop_samples,
            fdr=fdr,
            by=by,
        )

    def add_dataset(
        self,
        name: str,
        matrix: Any,
        samples: Any = None,
        *,
        replace: bool = False,
        class_column: str | None = None,
        outcome: str | None = None,
        time: str | None = None,
        event: str | None = None,
        reference: str | None = None,
        values: Literal["counts", "measured"] | None = None,
        labels: Any = None,
        factors: str | Sequence[str] = (),
        layer: str | None = None,
        max_bytes: int = 4000000000,
    ) -> Dataset:
        """Store a matrix of features and samples, with each sample's outcome. Samples are joined by name.

        Args:
            name: The data set.
            matrix: The values: a file, a DataFrame, an AnnData or a sparse matrix.
            samples: The sample sheet, or each sample's outcome: a file, a DataFrame, a Series or a mapping.
                An AnnData brings its own.
            replace: Replace what is stored under the same name.
            class_column: The sheet's column of classes.
            outcome: The sheet's column with a number as the outcome, such as age.
            time: The sheet's column of survival times.
            event: Its column of events: 1 where one was seen, 0 where censored. For other codes,
                COLUMN=VALUE.
            reference: The class that the others are set against. By default a factor's first level, or the
                first by name.
            values: Read counts, or values that are ready to compare. By default, what they look like.
            labels: A table of feature and label, such as probe and gene symbol.
            factors: The sheet's columns whose numbers only name groups, such as a batch.
            layer: The layer of an AnnData to take, in the place of X.
            max_bytes: Refuse a file that is, or unpacks to, more bytes than this.

        Returns:
            The stored data set.

        Raises:
            InputError: The input has no safe reading. Nothing is stored.
            ConflictError: The name holds other content, and `replace` is not set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.add_dataset("leukaemia", "golub/expression.csv", "golub/samples.csv")
        """
        row = self.client.call(
            datasets.dataset_add,
            name,
            matrix,
            samples,
            replace=replace,
            class_=class_column,
            outcome=outcome,
            time=time,
            event=event,
            reference=reference,
            values=values,
            labels=labels,
            factors=factors,
            layer=layer,
            max_bytes=max_bytes,
        )
        return Dataset(self.client, row["dataset"][0])

    def dataset_list(self, *, as_of: When | None = None) -> pd.DataFrame:
        """The data sets in the store.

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
            UsageError: An option has a value that it cannot take.

        Example:
            project.dataset_list()
        """
        return self.client.call(datasets.dataset_list, as_of=as_of)

    def add_modules(
        self,
        name: str,
        modules: Any,
        *,
        replace: bool = False,
        costs: Any = None,
        max_bytes: int = 4000000000,
    ) -> pd.DataFrame:
        """Store a module set, for use with any experiment. In a table, WGCNA's grey and 0 are no module.

        Args:
            name: The module set.
            modules: A GMT file; a file or DataFrame of feature and module; a Series of each feature's module;
                or a mapping of each module to its features.
            replace: Replace what is stored under the same name.
            costs: A table of module and cost: how much a change of rank inside it counts, from 0 to 1.
            max_bytes: Refuse a file that is, or unpacks to, more bytes than this.

        Returns:
            A table with these columns.
            name: The module set's name.
            modules: Its modules.
            features: The features in any of them.
            source: The file that it came from, or the data set and threshold.
            added: When it was stored.
            status: added, replaced, or skipped as stored already.

        Raises:
            InputError: The input has no safe reading. Nothing is stored.
            ConflictError: The name holds other content, and `replace` is not set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.add_modules("lysosome", {"cystatins": ["M27891_at", "D88422_at"]})
        """
        return self.client.call(
            module_sets.modules_add, name, modules, replace=replace, costs=costs, max_bytes=max_bytes
        )

    def modules_correlate(
        self, name: str, dataset: str, threshold: float = 0.8, replace: bool = False
    ) -> pd.DataFrame:
        """Make a module set from a data set: features linked by a chain of strong correlations form a module.

        Args:
            name: The module set.
            dataset: The data set whose features are correlated.
            threshold: Features are linked where Pearson's r, of either sign, is above this.
            replace: Replace what is stored under the same name.

        Returns:
            A table with these columns.
            name: The module set's name.
            modules: Its modules.
            features: The features in any of them.
            source: The file that it came from, or the data set and threshold.
            added: When it was stored.
            status: added, replaced, or skipped as stored already.

        Raises:
            ConflictError: The name holds other content, and `replace` is not set.
            NotFoundError: There is no such data set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.modules_correlate("correlated", dataset="golub", threshold=0.8)
        """
        return self.client.call(module_sets.modules_correlate, name, dataset, threshold, replace)

    def modules_delete(self, name: str, *, force: bool = False) -> pd.DataFrame:
        """Delete a module set with its earlier contents, for good. If it is in use, says by what and refuses.

        Args:
            name: The module set.
            force: Delete it although something still uses it.

        Returns:
            A table with these columns.
            name: The module set's name.
            modules: Its modules.
            features: The features in any of them.
            source: The file that it came from, or the data set and threshold.
            added: When it was stored.

        Raises:
            NotFoundError: There is no such module set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.modules_delete("kegg")
        """
        return self.client.call(module_sets.modules_delete, name, force=force)

    def modules_list(self, *, as_of: When | None = None) -> pd.DataFrame:
        """The module sets in the store.

        Args:
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            name: The module set's name.
            modules: Its modules.
            features: The features in any of them.
            source: The file that it came from, or the data set and threshold.
            added: When it was stored.

        Raises:
            UsageError: An option has a value that it cannot take.

        Example:
            project.modules_list()
        """
        return self.client.call(module_sets.modules_list, as_of=as_of)

    def modules_show(self, name: str, *, as_of: When | None = None) -> pd.DataFrame:
        """The features of each module in a set. `add_modules` reads this table back.

        Args:
            name: The module set.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            module: A module.
            size: Its number of features.
            feature: One of them.
            cost: How much a change of rank inside the module counts.

        Raises:
            NotFoundError: There is no such module set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.modules_show("correlated")
        """
        return self.client.call(module_sets.modules_show, name, as_of=as_of)

    def experiments(
        self,
        tag: str | Sequence[str] | None = None,
        search: str | None = None,
        since: int | str | date | datetime | None = None,
    ) -> pd.DataFrame:
        """The experiments in the store.

        Args:
            tag: Only those with this tag. It can be given more than once.
            search: Only those with these words in their name, description, tags or data set.
            since: Only those changed since this date or time.

        Returns:
            A table with these columns.
            experiment: Its name.
            runs: The runs that count.
            excluded: The runs that are excluded.
            features: The features that the counting runs name.
            universe: The features that they were ranked from, where that is known.
            dataset: The data set that it is linked to.
            description: Its description.
            updated: When it last changed.
            tags: Its tags.

        Raises:
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiments()
        """
        return self.client.call(experiments.experiments, tag, search, since)

    def compare(
        self,
        experiments: str | Sequence[str],
        k: int | Sequence[int] | None = None,
        *,
        as_of: When | None = None,
    ) -> pd.DataFrame:
        """Whether experiments differ in stability, and whether they find the same features.

        Args:
            experiments: The experiments. The first is the reference.
            k: The lengths of the top lists, such as [10, 50, 100]. By default a series from 1 to the runs'
                depth.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            k: The length of the top lists.
            experiment: The experiment.
            runs: The runs that rank at least k features. The row covers only these.
            canberra_norm: The mean distance over that of random lists: 0 for identical lists, about 1 for
                random ones.
            ci_low: The low end of the 95% interval of canberra_norm.
            ci_high: Its high end.
            difference: canberra_norm minus the first experiment's. Below 0 is steadier. Missing across
                universes.
            difference_low: The low end of its 95% interval, paired where the splits match.
            difference_high: Its high end.
            between: The normalised mean distance to the first experiment's runs.
            shared: The mean number of features that a top k has in common with one of the first experiment's.
                The first's own row is the yardstick.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.compare(["limma", "lasso"], k=[10, 50])
        """
        return self.client.call(compare.compare, experiments, k, as_of=as_of)

    def replicate(
        self, first: str, second: str, k: int | None = None, fdr: float = 0.1, *, as_of: When | None = None
    ) -> pd.DataFrame:
        """Which of an experiment's features hold in another cohort, in the same direction.

        Args:
            first: The experiment that found the features.
            second: An experiment on other samples, with shuffles.
            k: Take the first's consensus top k, and not its selection.
            fdr: The share of false features to allow.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            feature: A feature that the first experiment selects, or of its consensus top k.
            rank: Its place in that list.
            other_rank: Its place in the second's consensus, which goes on by mean rank.
            other_frequency: The share of the second's runs that have it in a top list as long as this table.
                Missing if it has no match.
            same_direction: Whether its effect goes the same way in both.
            q_value: From the second's shuffles, adjusted over this table by Benjamini and Hochberg.
            replicated: Whether q_value is within the level and the direction is not opposite.
            other_feature: The second's best feature of that label, where they are matched by label.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.replicate("discovery", "validation")
        """
        return self.client.call(replicate.replicate, first, second, k, fdr, as_of=as_of)

    def feature(self, names: str | Sequence[str], k: int = 50, *, as_of: When | None = None) -> pd.DataFrame:
        """Where some features stand, in every experiment that has them.

        Args:
            names: Names of features, or their labels.
            k: The length of the top lists.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            feature: A feature of that name or label.
            label: Its label in that experiment, where any have one.
            experiment: An experiment that has it.
            runs: The experiment's runs that count.
            rank: Its place in the consensus of the top k, which goes on by mean rank. Missing if unranked.
            frequency: The share of runs that have it in their top k.
            best: Its best rank in any run.
            worst: Its worst rank in any run that ranks it.
            share_up: The share of the runs that rank it in which its effect is positive.
            higher_in: Where most of those runs find it higher, if the outcome is known.
            q_value: That of `select`. Missing where there can be no selection.

        Raises:
            UsageError: An option has a value that it cannot take.

        Example:
            project.feature(["CST3", "ZYX"])
        """
        return self.client.call(feature.feature, names, k, as_of=as_of)

    def power(
        self,
        samples: int | Sequence[int],
        effect: float | Sequence[float],
        shape: Literal["a", "b"] = "a",
        threshold: int | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Simulate how often the extreme score finds a feature, for each sample size and effect.

        Args:
            samples: Samples in each of the two classes, such as [30, 60, 90].
            effect: How much of a range of 100 only one class reaches: Luke's Za, or 2·Zb.
            shape: a: the controls' range is cut short. b: the cases' range is shifted.
            threshold: A feature is detected above this score. By default, the score that noise reaches.
            seed: The seed of the simulation.

        Returns:
            A table with these columns.
            samples: The samples in each class.
            shape: Luke's shape of feature: a or b.
            effect: How much of a range of 100 only one class reaches.
            threshold: The score that a feature must pass.
            detected: The features that pass it, of 10,000 simulated.
            power: Their share.

        Raises:
            UsageError: An option has a value that it cannot take.

        Example:
            project.power(samples=[30, 60, 90], effect=[20, 30])
        """
        return self.client.call(power.power, samples, effect, shape, threshold, seed)

    def plot(
        self,
        experiments: str | Sequence[str],
        kind: Literal[
            "stability",
            "selection",
            "values",
            "union",
            "consensus",
            "distances",
            "convergence",
            "agreement",
            "accuracy",
            "replication",
            "extreme",
        ] = "stability",
        file: Destination = None,
        *,
        k: int | None = None,
        modules: str | None = None,
        top: int | None = None,
        format: Literal["png", "svg", "pdf"] | None = None,
        fdr: float | None = None,
        by: Literal["rank", "statistic"] | None = None,
        as_of: When | None = None,
    ) -> File:
        """Draw a plot that is fit for a paper, as PNG, SVG or PDF.

        Args:
            experiments: The experiments. The first is the reference.
            kind: What to draw: stability, selection, values, union, consensus, distances, convergence,
                agreement, accuracy, replication, extreme. extreme also takes a data set's name.
            file: Also save it there. The name ends in .png or .svg or .pdf.
            k: The length of the top lists. By default the least of 50, half the universe, and the depth that
                all but a few short runs reach. For stability, union and accuracy, the greatest k shown.
            modules: A module set: changes of rank inside a module do not count.
            top: The features shown: by default 25 for consensus, 8 for values and extreme.
            format: The kind of file, where no name tells it. By default png.
            fdr: The selection's false discovery rate. By default 0.1.
            by: What the selection goes by, as for select.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A document that a notebook shows. Its `content` is the bytes of the file.

        Raises:
            NotFoundError: There is no such experiment or module set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.plot("golub", "consensus", "consensus.pdf")
        """
        return saved(
            self.client,
            documents.plot,
            file,
            experiments=experiments,
            kind=kind,
            k=k,
            modules=modules,
            top=top,
            format=format,
            fdr=fdr,
            by=by,
            as_of=as_of,
        )

    def report(
        self,
        experiments: str | Sequence[str],
        file: Destination = None,
        *,
        k: int | None = None,
        modules: str | None = None,
        fdr: float | None = None,
        by: Literal["rank", "statistic"] | None = None,
        as_of: When | None = None,
    ) -> File:
        """Write one HTML file that opens offline: the findings, plots and tables, and a methods paragraph.

        Args:
            experiments: The experiments. The first is the reference.
            file: Also save it there. The name ends in .html or .htm.
            k: The length of the top lists. By default the least of 50, half the universe, and the depth that
                all but a few short runs reach.
            modules: A module set: changes of rank inside a module do not count.
            fdr: The selection's false discovery rate. By default 0.1.
            by: What the selection goes by, as for select.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A document that a notebook shows. Its `content` is the bytes of the file.

        Raises:
            NotFoundError: There is no such experiment or module set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.report("golub", "golub.html")
        """
        return saved(
            self.client,
            documents.report,
            file,
            experiments=experiments,
            k=k,
            modules=modules,
            fdr=fdr,
            by=by,
            as_of=as_of,
        )

    def export(
        self,
        experiments: str | Sequence[str],
        file: Destination = None,
        *,
        with_data: bool = False,
        modules: str | Sequence[str] | None = None,
    ) -> File:
        """Write experiments, with their history, recipes, test errors and shuffles, as a small store.

        It holds no token, no other experiment, no file path and no author's name. Descriptions, reasons,
        metadata and the text of your own ranker go as you wrote them.

        Args:
            experiments: The experiments.
            file: Also save it there.
            with_data: Take patients' data along: the linked data sets, and the samples' names.
            modules: A module set to take along. It can be repeated.

        Returns:
            The store. Its `content` is the bytes of the file.

        Raises:
            NotFoundError: There is no such experiment or module set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.export("golub", "golub-export.db")
        """
        return saved(
            self.client, handover.export, file, experiments=experiments, with_data=with_data, modules=modules
        )

    def import_experiments(
        self, file: Source, *, prefix: str = "", max_bytes: int = 4000000000
    ) -> pd.DataFrame:
        """Take in all that an export holds, or none of it. Nothing in the store is replaced.

        The file is not trusted: every value in it is checked first, and nothing in it is ever run.

        Args:
            file: What `export` wrote, in any release.
            prefix: Text to put before every name in the export, such as smith-.
            max_bytes: Refuse a file that is, or unpacks to, more bytes.

        Returns:
            A table with these columns.
            kind: experiment, data set or module set.
            name: Its name in this store.
            status: added, or skipped as the store has the same already.

        Raises:
            ConflictError: The store has something else under one of its names.
            InputError: The input has no safe reading. Nothing is stored.
            UsageError: An option has a value that it cannot take.

        Example:
            project.import_experiments("golub-export.db", prefix="smith-")
        """
        return self.client.call(handover.import_, file, prefix=prefix, max_bytes=max_bytes)

    def db_backup(self, file: str | os.PathLike[str]) -> Path:
        """Write the store, as it is at one moment, to a new SQLite file. Others may be adding runs.

        From Postgres too, the backup is a SQLite store: open it as any other, or put it back with `db_copy`.

        Args:
            file: The new file.

        Returns:
            The new file.

        Raises:
            ConflictError: The file is there already.

        Example:
            project.db_backup("monday.db")
        """
        return Path(self.client.call(backups.db_backup, file)["store"][0])

    def db_check(self) -> pd.DataFrame:
        """Check what is stored against its checksums, and compute all derived state again, to 1e-9.

        Returns:
            A table with these columns.
            experiment: The experiment; missing for a data set, or the store as a whole.
            part: Its runs, or one piece of derived state.
            ok: Whether it is right.
            problem: What is wrong, and what to do.

        Raises:
            StoreError: The store cannot be reached, read or written.

        Example:
            project.db_check()
        """
        return self.client.call(maintenance.db_check)

    def db_compact(self, *, forget: bool = False) -> pd.DataFrame:
        """Give back the space of what was deleted. Readers and writers wait meanwhile.

        Args:
            forget: Also forget, for good, every past version that has no mark.

        Returns:
            A table with these columns.
            before: The store's size in bytes.
            after: Its size now.
            forgotten: The versions that can no longer be asked for.

        Raises:
            StoreError: The store cannot be reached, read or written.

        Example:
            project.db_compact()
        """
        return self.client.call(maintenance.db_compact, forget=forget)

    def db_copy(self, target: str | os.PathLike[str]) -> str:
        """Copy the whole store, tokens too, to another database: all or nothing. The store stays as it is.

        Args:
            target: A new SQLite file, or the URL of an empty Postgres database.

        Returns:
            Where the copy is, without any password.

        Raises:
            StoreError: The store cannot be reached, read or written.

        Example:
            project.db_copy("copy.db")
        """
        return str(self.client.call(backups.db_copy, target)["store"][0])

    def db_rebuild(self) -> pd.DataFrame:
        """Drop all derived state, and make the stored sums again from the runs.

        Returns:
            A table with these columns.
            experiment: The experiment; missing for a data set, or the store as a whole.
            part: Its runs, or one piece of derived state.

        Raises:
            StoreError: The store cannot be reached, read or written.

        Example:
            project.db_rebuild()
        """
        return self.client.call(maintenance.db_rebuild)

    def db_take_over(self) -> str | None:
        """Make this host the one that writes to a SQLite store on a network file system.

        First stop all that writes to it on the host that has it now.

        Returns:
            The host that it belonged to, if any.

        Raises:
            StoreError: The store cannot be reached, read or written.

        Example:
            project.db_take_over()
        """
        return next(iter(self.client.call(backups.db_take_over)["before"].dropna()), None)

    def db_upgrade(self) -> pd.DataFrame:
        """Bring the store to this release's format, or create it. A SQLite file is backed up first.

        Returns:
            A table with these columns.
            before: The format that the store had; missing if it was created.
            after: The format that it has.
            backup: The copy of a SQLite file that was made first.

        Raises:
            StoreError: The store cannot be reached, read or written.

        Example:
            project.db_upgrade()
        """
        return self.client.call(maintenance.db_upgrade)
