"""An experiment: the runs of one ranking procedure, and what they show."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Unpack

import pandas as pd

from steadyrank.api.dataset import Dataset
from steadyrank.api.reading_keywords import ReadingOptions
from steadyrank.api.saving import Destination, saved
from steadyrank.figures import documents
from steadyrank.inputs import Source
from steadyrank.manage import adding, experiments, marks, run_changes
from steadyrank.model.names import checked_name
from steadyrank.operations.catalogue import File
from steadyrank.operations.clients import Client
from steadyrank.operations.options import When
from steadyrank.queries import (
    accuracy,
    agreement,
    baseline,
    consensus,
    convergence,
    distances,
    history,
    outliers,
    runs,
    select,
    shuffles,
    stability,
)
from steadyrank.resampling import assessing, commands, handing_out, recipes


class Experiment:
    """Get one from `Project.experiment`. Every result is a pandas DataFrame."""

    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.name = name

    def __repr__(self) -> str:
        return f"<Experiment {self.name!r} in {self.client.label}>"

    def add_run(
        self,
        name: str,
        ranking: Sequence[str] | pd.Series | pd.DataFrame,
        *,
        replace: bool = False,
        samples: Any = None,
        errors: Any = None,
        permutation: int | None = None,
        meta: Mapping[str, object] | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> pd.DataFrame:
        """Store one run. Repeating it is harmless.

        Args:
            name: The run's name.
            ranking: Names best first, or a Series or DataFrame of scores.
            replace: Replace a stored run that has the same name and other content.
            samples: Its training samples.
            errors: Its test errors: a mapping of k to error.
            permutation: It was made on this shuffle of the outcome, and serves `select` and `baseline` only.
            meta: Keys and values to keep with it.
            reading: How to read, where that is in doubt, such as ``best="high"``. See `ReadingOptions`.

        Returns:
            The run's row, as `add_runs` gives it.

        Raises:
            InputError: The ranking has no safe reading. Nothing is stored.
            ConflictError: The name holds another run, and `replace` is not set.

        Example:
            project.experiment("trial", create=True).add_run("first", ["CST3", "ZYX", "CFD"])
        """
        one = {checked_name("run", name): ranking}
        return self.add_runs(
            one,
            replace=replace,
            samples=samples,
            errors=errors,
            permutation=permutation,
            meta=meta,
            **reading,
        )

    def add(
        self,
        files: Source | Iterable[Source],
        *,
        replace: bool = False,
        samples: Any = None,
        errors: Any = None,
        only: bool = False,
        permutation: int | None = None,
        meta: Mapping[str, object] | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> pd.DataFrame:
        """Store runs, all or none, and create the experiment if it is new. Repeating it is harmless.

        Args:
            files: Files or folders of rankings.
            replace: Replace what is stored under the same name.
            samples: Each run's training samples: a file or table of run and sample, or a mapping.
            errors: Each run's test errors: a file or table of run, k and error, or a mapping.
            only: Exclude the experiment's other runs, so that these alone count.
            permutation: The runs were made on this shuffle of the outcome. They count only in `select` and
                `baseline`.
            meta: Keys and values to keep with each run.
            reading: How to read, where that is in doubt: `by`, `best`, `ties`, `id`, `layout`, `run`,
                `name_from`, `duplicates`, `where`, `split`, `sheet`, `header`, `max_bytes`. See
                `ReadingOptions`.

        Returns:
            A table with these columns.
            run: The run's name.
            status: added, replaced, annotated, repaired, or skipped as stored already.
            ranked_by: The rule that it was ranked by.
            depth: Its ranked features.
            unranked: The features that it names without a rank.
            tied: The places that a draw among ties decided.

        Raises:
            InputError: The input has no safe reading. Nothing is stored.
            ConflictError: The name holds other content, and `replace` is not set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("limma", create=True).add("golub/runs")
        """
        return self.client.call(
            adding.add,
            self.name,
            files,
            replace=replace,
            samples=samples,
            errors=errors,
            only=only,
            permutation=permutation,
            meta=meta,
            **reading,
        )

    def add_runs(
        self,
        runs: Mapping[str, Any] | pd.DataFrame,
        *,
        replace: bool = False,
        samples: Any = None,
        errors: Any = None,
        only: bool = False,
        permutation: int | None = None,
        meta: Mapping[str, object] | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> pd.DataFrame:
        """Store runs that are in memory, all or none. Repeating it is harmless.

        Args:
            runs: Each run's ranking by its name, or a long or wide table of several runs.
            replace: Replace what is stored under the same name.
            samples: Each run's training samples: a file or table of run and sample, or a mapping.
            errors: Each run's test errors: a file or table of run, k and error, or a mapping.
            only: Exclude the experiment's other runs, so that these alone count.
            permutation: The runs were made on this shuffle of the outcome. They count only in `select` and
                `baseline`.
            meta: Keys and values to keep with each run.
            reading: How to read, where that is in doubt: `by`, `best`, `ties`, `id`, `layout`, `run`,
                `name_from`, `duplicates`, `where`, `split`, `sheet`, `header`, `max_bytes`. See
                `ReadingOptions`.

        Returns:
            A table with these columns.
            run: The run's name.
            status: added, replaced, annotated, repaired, or skipped as stored already.
            ranked_by: The rule that it was ranked by.
            depth: Its ranked features.
            unranked: The features that it names without a rank.
            tied: The places that a draw among ties decided.

        Raises:
            InputError: The input has no safe reading. Nothing is stored.
            ConflictError: The name holds other content, and `replace` is not set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("trial", create=True).add_runs({"a": ["CST3", "ZYX"], "b": ["ZYX", "CFD"]})
        """
        return self.client.call(
            adding.add_runs,
            self.name,
            runs,
            replace=replace,
            samples=samples,
            errors=errors,
            only=only,
            permutation=permutation,
            meta=meta,
            **reading,
        )

    def annotate(self, *, samples: Any = None, errors: Any = None, replace: bool = False) -> pd.DataFrame:
        """Attach training samples or test errors to runs that are already stored.

        Args:
            samples: Each run's training samples: a file or table of run and sample, or a mapping.
            errors: Each run's test errors: a file or table of run, k and error, or a mapping.
            replace: Replace what is stored under the same name.

        Returns:
            A table with these columns.
            run: The run's name.
            status: What was done to it, or unchanged.

        Raises:
            InputError: The input has no safe reading. Nothing is stored.
            ConflictError: The name holds other content, and `replace` is not set.
            NotFoundError: There is no such experiment.

        Example:
            project.experiment("golub").annotate(samples="golub/training-samples.csv")
        """
        return self.client.call(
            run_changes.annotate, self.name, samples=samples, errors=errors, replace=replace
        )

    def configure(
        self,
        *,
        universe: int | Source | Iterable[str] | None = None,
        labels: Any = None,
        dataset: str | None = None,
        description: str | None = None,
        rename: str | None = None,
        tag: str | Sequence[str] | None = None,
        untag: str | Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """Set an experiment's universe, data set, labels, description, tags or name.

        An empty value clears it.

        Args:
            universe: The features that the runs were ranked from: their number, their names, or a file.
            labels: A table of feature and label, such as probe and gene symbol.
            dataset: The data set that the runs came from.
            description: A description.
            rename: A new name.
            tag: Add a tag. It can be given more than once.
            untag: Take a tag away. It can be given more than once.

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
            InputError: The input has no safe reading. Nothing is stored.
            NotFoundError: There is no such experiment or data set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").configure(universe=3051)
        """
        row = self.client.call(
            experiments.configure,
            self.name,
            universe=universe,
            labels=labels,
            dataset=dataset,
            description=description,
            rename=rename,
            tag=tag,
            untag=untag,
        )
        self.name = row["experiment"][0]
        return row

    def exclude(
        self,
        runs: str | Sequence[str] | None = None,
        reason: str | None = None,
        permutation: int | None = None,
    ) -> pd.DataFrame:
        """Take runs out of every result. They stay in the store, and `restore` brings them back.

        Args:
            runs: The runs.
            reason: Why, for the record.
            permutation: The runs are those of this shuffle. With none named, all of it.

        Returns:
            A table with these columns.
            run: The run's name.
            status: What was done to it, or unchanged.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").exclude("run-07", reason="wrong contrast")
        """
        return self.client.call(run_changes.exclude, self.name, runs, reason, permutation)

    def restore(
        self, runs: str | Sequence[str] | None = None, permutation: int | None = None
    ) -> pd.DataFrame:
        """Bring excluded runs back into every result.

        Args:
            runs: The runs.
            permutation: The runs are those of this shuffle. With none named, all of it.

        Returns:
            A table with these columns.
            run: The run's name.
            status: What was done to it, or unchanged.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").restore("run-07")
        """
        return self.client.call(run_changes.restore, self.name, runs, permutation)

    def delete(self, *, force: bool = False) -> pd.DataFrame:
        """Delete an experiment with all its runs and history, for good. Gives the row that it had.

        Args:
            force: Delete it although it has marks.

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
            NotFoundError: There is no such experiment.

        Example:
            project.experiment("golub").delete()
        """
        return self.client.call(experiments.delete, self.name, force=force)

    def summary(self, *, as_of: When | None = None) -> pd.DataFrame:
        """One experiment's row of `experiments`.

        Args:
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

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
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").summary()
        """
        return self.client.call(experiments.summary, self.name, as_of=as_of)

    def runs(self, *, as_of: When | None = None) -> pd.DataFrame:
        """An experiment's runs, excluded ones too, with a column for each metadata key.

        Args:
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            run: The run's name.
            depth: Its ranked features.
            tied: The places that a draw among ties decided.
            ranked_by: The rule that it was ranked by.
            source: The file that it came from.
            added: When it was added.
            excluded: Whether it is left out of every result.
            reason: Why it was excluded.
            added_by: The login or the token that added it.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").runs()
        """
        return self.client.call(runs.runs, self.name, as_of=as_of)

    def ranks(self, run: str | None = None, *, as_of: When | None = None) -> pd.DataFrame:
        """The stored lists, a row for each feature of each run.

        Args:
            run: Only this run, even if it is excluded.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            run: The run's name.
            feature: A feature that the run names.
            rank: Its rank, from 1; missing if it is unranked.
            score: The value that it was ranked by.
            direction: The sign of its effect, where the input had one.

        Raises:
            NotFoundError: There is no such experiment or run.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").ranks(run="run-01")
        """
        return self.client.call(runs.ranks, self.name, run, as_of=as_of)

    def select(
        self,
        fdr: float = 0.1,
        k: int | None = None,
        *,
        all: bool = False,
        by: Literal["rank", "statistic"] | None = None,
        method: Literal["shuffles", "stabsel"] = "shuffles",
        cutoff: float | None = None,
        assumption: Literal["none", "unimodal", "r-concave"] | None = None,
        as_of: When | None = None,
    ) -> pd.DataFrame:
        """The features to report, best first, with a false discovery rate.

        Args:
            fdr: The share of false features to allow.
            k: Show the first so many features, selected or not. For stabsel, the length of the top lists.
            all: Show every feature, selected or not.
            by: What to set against the shuffles: the mean rank, or the mean size of the test statistic. By
                default the statistic for built-in rankers that have one.
            method: A false discovery rate from shuffles, or stability selection's bound.
            cutoff: For stabsel: the share of runs to ask for. By default 0.8.
            assumption: For stabsel: what the bound may assume. By default none.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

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
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub-svm").select(fdr=0.1)
        """
        return self.client.call(
            select.select,
            self.name,
            fdr,
            k,
            all=all,
            by=by,
            method=method,
            cutoff=cutoff,
            assumption=assumption,
            as_of=as_of,
        )

    def stability(
        self,
        k: int | Sequence[int] | Literal["all"] | None = None,
        modules: str | None = None,
        *,
        as_of: When | None = None,
    ) -> pd.DataFrame:
        """How alike the runs' top-k lists are, for each k. Lower canberra_norm is more stable.

        Args:
            k: The lengths of the top lists, such as [10, 50, 100]. By default a series from 1 to the runs'
                depth.
            modules: A module set: changes of rank inside a module do not count.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            k: The length of the top lists.
            runs: The runs that rank at least k features. The row covers only these.
            union: The features in any top-k list.
            intersection: The features in every top-k list.
            union_norm: union, as a share of the universe.
            canberra: The mean top-k Canberra distance over all pairs of runs.
            canberra_expected: The same for random lists.
            canberra_norm: The mean distance over that of random lists: 0 for identical lists, about 1 for
                random ones.
            ci_low: The low end of the 95% interval of canberra_norm.
            ci_high: Its high end.
            tied_share: The share of top-k places that a draw among ties decided.

        Raises:
            NotFoundError: There is no such experiment or module set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").stability(k=[10, 50, 100])
        """
        return self.client.call(stability.stability, self.name, k, modules, as_of=as_of)

    def consensus(
        self,
        k: int = 50,
        method: Literal["borda", "mean", "median", "geometric", "rra"] = "borda",
        *,
        as_of: When | None = None,
    ) -> pd.DataFrame:
        """The features that reach the top k most often and highest, best first.

        Args:
            k: The length of the top lists that vote.
            method: How the votes are counted.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            rank: The place in the consensus list.
            feature: A feature that is in some run's top k.
            extraction: The runs that have it in their top k.
            frequency: extraction, as a share of all runs.
            position: Its mean rank in those runs.
            best: Its best rank in any run.
            worst: Its worst rank in any run that ranks it, inside the top k or not.
            share_up: The share of its extractions with a positive effect, in runs that give one.
            higher_in: Where most of those runs find it higher, if the outcome is known.
            score: What the method sorts by: highest first for borda, else lowest. It is never a p-value.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").consensus(k=50)
        """
        return self.client.call(consensus.consensus, self.name, k, method, as_of=as_of)

    def agreement(
        self,
        k: int | Sequence[int] | Literal["all"] | None = None,
        measure: str | Sequence[str] | None = None,
        similarity: str | None = None,
        threshold: float = 0.9,
        *,
        as_of: When | None = None,
    ) -> pd.DataFrame:
        """How far the runs' lists overlap, by 16 measures or more. It suits signatures of different lengths.

        Args:
            k: The lengths of the top lists, or all for each list whole. By default all for short lists of
                different lengths; otherwise 50, or the depth that all but a few short runs reach.
            measure: Only these: jaccard, dice, ochiai, hamming, phi, kappa, wald, unadjusted, lustgarten,
                nogueira, davis, novovicova, somol, rbo, canberra_complete, canberra_core, spearman, kendall,
                zucknick, sechidis, yu, intersection_count, intersection_mean, intersection_greedy,
                intersection_mbm.
            similarity: Add seven measures in which features that correlate in this data set match.
            threshold: The least size of correlation at which features are similar.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            measure: Higher is more stable, except for the two canberra distances.
            k: The length of the top lists; missing where each list is taken whole.
            value: Missing where it is 0/0, or needs a universe that is unknown.
            ci_low: The low end of its 95% interval.
            ci_high: Its high end.
            pairs: The pairs of runs for which the measure is defined.

        Raises:
            NotFoundError: There is no such experiment or data set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").agreement(k=20, measure=["jaccard", "nogueira"])
        """
        return self.client.call(
            agreement.agreement, self.name, k, measure, similarity, threshold, as_of=as_of
        )

    def distances(
        self, k: int | None = None, modules: str | None = None, *, as_of: When | None = None
    ) -> pd.DataFrame:
        """The top-k Canberra distance of each pair of runs.

        Args:
            k: The length of the top lists. By default 50, or the depth that all but a few short runs reach.
            modules: A module set: changes of rank inside a module do not count.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            run_a: One run.
            run_b: A later run, in the order of their names.
            distance: Their top-k Canberra distance, not normalised.

        Raises:
            NotFoundError: There is no such experiment or module set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").distances(k=50)
        """
        return self.client.call(distances.distances, self.name, k, modules, as_of=as_of)

    def outliers(self, k: int | None = None, *, as_of: When | None = None) -> pd.DataFrame:
        """How far each run is from the others, and whether it stands out.

        Args:
            k: The length of the top lists. By default 50, or the depth that all but a few short runs reach.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            run: The run's name.
            mean_distance: Its mean distance to the other runs, on the scale of canberra_norm.
            z: Its robust z-score among the runs; missing where most are equally far.
            outlier: Whether z is above 3.5 and the run is half-way from the median to random, by 0.15 or
                more; or else its signs are reversed.
            same_direction: The share of its top k whose sign is that of most other runs.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").outliers(k=50)
        """
        return self.client.call(outliers.outliers, self.name, k, as_of=as_of)

    def convergence(
        self, k: int | None = None, precision: float = 0.01, *, as_of: When | None = None
    ) -> pd.DataFrame:
        """How the stability and its interval settle as runs are added, and how many runs are needed.

        Args:
            k: The length of the top lists. By default 50, or the depth that all but a few short runs reach.
            precision: The wanted half-width of the interval.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            runs: The row covers the first so many runs, in the order of their names.
            canberra_norm: The mean distance over that of random lists: 0 for identical lists, about 1 for
                random ones.
            ci_low: The low end of the 95% interval of canberra_norm.
            ci_high: Its high end.
            runs_needed: The runs in all that would narrow the interval to ± precision.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").convergence(k=50, precision=0.01)
        """
        return self.client.call(convergence.convergence, self.name, k, precision, as_of=as_of)

    def plot(
        self,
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
            project.experiment("golub").plot("consensus", "consensus.pdf")
        """
        return saved(
            self.client,
            documents.plot,
            file,
            experiments=self.name,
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
            project.experiment("golub").report("golub.html")
        """
        return saved(
            self.client,
            documents.report,
            file,
            experiments=self.name,
            k=k,
            modules=modules,
            fdr=fdr,
            by=by,
            as_of=as_of,
        )

    def resample(
        self,
        dataset: str | Dataset,
        ranker: Any,
        runs: int = 100,
        *,
        C: float | None = None,
        best: Literal["high", "low", "abs", "ratio"] | None = None,
        standardise: bool = True,
        classifier: Any = None,
        jobs: int | None = None,
        scheduler: Any = None,
        replace: bool = False,
        scheme: Literal["subsample", "bootstrap", "cv", "pairs"] = "subsample",
        fraction: float | None = None,
        folds: int | None = None,
        group: str | None = None,
        covariates: Sequence[str] | str | None = None,
        seed: int = 0,
        drop_samples: Sequence[str] | str | None = None,
    ) -> pd.DataFrame:
        """Rank a data set's features on many training sets, and test each list on the samples left out.

        A stopped job resumes, and a larger `runs` adds the rest. Two rankers get the same splits.

        Args:
            dataset: The data set to resample.
            ranker: A built-in ranker's name; a scikit-learn estimator; or a function ``f(X, y)`` of the
                training samples (a DataFrame with features in columns) and their outcome, which gives a score
                for each feature, or feature names, best first.
            runs: The runs that the experiment is to have in all.
            C: The SVM's cost of an error, by default 100; or the lasso's, by default 1.
            best: Which of a function's scores come first: "high", "low", "abs" or "ratio".
            standardise: Whether a function or an estimator gets standardised values, with missing ones filled
                in, or the values as stored. A function always gets read counts as they are.
            classifier: A scikit-learn model to measure the test errors with, in place of the built-in one.
            jobs: Local processes or threads. By default one for each core.
            scheduler: A Dask scheduler's address, or a `distributed.Client`.
            replace: Make all runs again if they are out of date, or of another recipe. The old ones stay in
                the history.
            scheme: How to draw training samples. pairs gives disjoint halves.
            fraction: For subsample: the share of samples to train on. Default: 0.8.
            folds: For cv: the folds, each of which is a run. Default: 5.
            group: A column of the sample sheet, such as patient, whose samples stay on one side; or none, to
                say that samples are independent although such a column repeats.
            covariates: Columns of the sample sheet to adjust for, such as sex,age,batch.
            seed: Decides every random draw.
            drop_samples: Samples to leave out altogether.

        Returns:
            A table with these columns.
            run: The run's name.
            status: added, skipped as stored already, or planned for an external ranker.

        Raises:
            ConflictError: The experiment holds runs that were made in another way.
            InputError: The data set does not suit the design or the ranker.
            NotFoundError: There is no such data set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("welch", create=True).resample("golub", "t", runs=10)
        """
        return self.client.call(
            commands.resample,
            self.name,
            dataset.name if isinstance(dataset, Dataset) else dataset,
            ranker,
            runs,
            C=C,
            best=best,
            standardise=standardise,
            classifier=classifier,
            jobs=jobs,
            scheduler=scheduler,
            replace=replace,
            scheme=scheme,
            fraction=fraction,
            folds=folds,
            group=group,
            covariates=covariates,
            seed=seed,
            drop_samples=drop_samples,
        )

    def recipe(self, *, as_of: When | None = None) -> pd.DataFrame:
        """How `resample` or `enrich` makes an experiment's runs, with solver settings and package versions.

        Args:
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            setting: One thing that decides the runs.
            value: Its value, as JSON.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub-svm").recipe()
        """
        return self.client.call(recipes.recipe, self.name, as_of=as_of)

    def splits(
        self, runs: int | None = None, permutation: int | None = None, *, as_of: When | None = None
    ) -> pd.DataFrame:
        """The training and test samples of a `resample` experiment, for other tools to use the same ones.

        Args:
            runs: How many splits. By default one for each run, stored or planned.
            permutation: Give the outcome and the splits of this shuffle.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            run: The run's name.
            sample: A sample. A bootstrap has a row for each time that it was drawn.
            class: Its class.
            outcome: In place of class, its outcome where that is a number.
            time: In place of class, its time of survival.
            event: 1 if it had the event then, and 0 if it was censored.
            role: train or test.
            seed: A seed for the run, for a ranker that draws at random.
            stored: Whether the experiment has this run already.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub-svm").splits(runs=100)
        """
        return self.client.call(handing_out.splits, self.name, runs, permutation, as_of=as_of)

    def assess(
        self, *, on: str | None = None, k: int | Sequence[int] | None = None, as_of: When | None = None
    ) -> pd.DataFrame:
        """Measure the test errors of runs that have none or outdated ones, on the samples that each left out.

        The model is that of `resample`, on the run's top k features. The errors are honest only if each run
        was ranked on its recorded training samples alone.

        With `on`, store nothing, and give the error of the consensus top k on another cohort.

        Args:
            on: Another cohort, to test the consensus top k on.
            k: The lengths of the lists. By default a series up to 500.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            run: The run's name.
            status: annotated.
            k: With `on`: The length of the top lists.
            error: With `on`: The error on the other cohort, of a model on the consensus top k.
            ci_low: With `on`: The low end of its 95% interval.
            ci_high: With `on`: Its high end.
            chance: With `on`: The error of the best answer that looks at no feature: the largest class, the
                mean, or any order of risk.

        Raises:
            NotFoundError: There is no such experiment or data set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").assess()
        """
        return self.client.call(assessing.assess, self.name, on=on, k=k, as_of=as_of)

    def accuracy(self, k: int | Sequence[int] | None = None, *, as_of: When | None = None) -> pd.DataFrame:
        """The test error beside the stability, for each k. A good signature is low in both.

        Args:
            k: Only these k. By default all that are recorded.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            k: The length of the top lists.
            runs: The runs that have a test error at this k.
            error: The average test error of a model on each run's top k features: the share misclassified;
                for a number, the squared error over that of the training mean; for survival, 1 minus
                Harrell's C.
            ci_low: The low end of its 95% interval, which allows for the runs sharing samples.
            ci_high: Its high end.
            canberra_norm: The mean distance over that of random lists: 0 for identical lists, about 1 for
                random ones.
            chance: The error of the best answer that looks at no feature: the largest class, the mean, or any
                order of risk.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub-svm").accuracy()
        """
        return self.client.call(accuracy.accuracy, self.name, k, as_of=as_of)

    def shuffle(
        self, permutations: int = 19, *, ranker: Any = None, jobs: int | None = None, scheduler: Any = None
    ) -> pd.DataFrame:
        """Repeat an experiment's whole resampling on shuffles of the outcome, for `select` and `baseline`.

        A stopped job resumes.

        Args:
            permutations: The shuffles to have in all.
            ranker: The function or estimator that `resample` was given, if any.
            jobs: Local processes or threads. By default one for each core.
            scheduler: A Dask scheduler's address, or a `distributed.Client`.

        Returns:
            A table with these columns.
            permutation: The shuffle's number.
            status: added, or skipped as stored already.

        Raises:
            InputError: The experiment was not made by `resample`.
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub-svm").shuffle(permutations=19)
        """
        return self.client.call(
            commands.shuffle, self.name, permutations, ranker=ranker, jobs=jobs, scheduler=scheduler
        )

    def shuffles(self, *, as_of: When | None = None) -> pd.DataFrame:
        """The shuffles of the outcome that an experiment's runs have been repeated on.

        Args:
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            permutation: The number of a shuffle of the outcome.
            runs: The runs on it that count.
            status: counts; excluded; incomplete, with fewer runs than the median shuffle; copy, of an earlier
                one; baseline only, as an earlier release stored it; or damaged.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").shuffles()
        """
        return self.client.call(shuffles.shuffles, self.name, as_of=as_of)

    def baseline(self, k: int | Sequence[int] | None = None, *, as_of: When | None = None) -> pd.DataFrame:
        """Whether the lists are steadier than the same procedure makes them on shuffles of the outcome.

        Args:
            k: Only these k. By default all that are recorded.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            k: The length of the top lists.
            canberra_norm: The mean distance over that of random lists: 0 for identical lists, about 1 for
                random ones.
            null_median: Its median over the shuffles of the outcome.
            null_low: That of the most stable shuffle.
            null_high: That of the least stable one.
            p_value: (1 + the shuffles that are at least as stable) / (1 + the shuffles).

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub-svm").baseline()
        """
        return self.client.call(baseline.baseline, self.name, k, as_of=as_of)

    def samples(self, k: int | None = None, *, as_of: When | None = None) -> pd.DataFrame:
        """How often each sample is predicted wrongly when it is held out, worst first.

        Args:
            k: The model's features. By default 50, or fewer for short runs.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            sample: A sample.
            class: Its class.
            outcome: In place of class, its outcome where that is a number.
            time: In place of class, its time of survival.
            event: 1 if it had the event then, and 0 if it was censored.
            tested: The runs that held it out.
            error_rate: The share of those that got it wrong: the wrong class; a number over three times as
                far out as the other held-out samples'; or the wrong order of risk in most of its pairs.
            outlier: Whether that is over a half.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub-svm").samples(k=50)
        """
        return self.client.call(accuracy.samples, self.name, k, as_of=as_of)

    def enrich(
        self,
        sets: str,
        into: str,
        *,
        jobs: int | None = None,
        scheduler: Any = None,
        weight: float = 1.0,
        min_size: int = 5,
        max_size: int = 500,
        permutations: int = 1000,
        seed: int = 0,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Rank gene sets by enrichment in each run, into another experiment. Repeating it does only new runs.

        Args:
            sets: The gene sets, stored with `add_modules`.
            into: The experiment to put the lists of sets in.
            jobs: Local processes or threads. By default one for each core.
            scheduler: A Dask scheduler's address, or a `distributed.Client`.
            weight: The power of the statistic in the running sum; 0 uses the order alone.
            min_size: The fewest members that a set may have.
            max_size: The most members that a set may have.
            permutations: Random sets to normalise by.
            seed: Decides every random draw.
            replace: Make all runs again if they are out of date, or of another recipe. The old ones stay in
                the history.

        Returns:
            A table with these columns.
            run: The run's name.
            status: added, or skipped as stored already.

        Raises:
            InputError: No set fits the features of the runs.
            ConflictError: The name holds other content, and `replace` is not set.
            NotFoundError: There is no such experiment or module set.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").enrich(sets="pathways", into="golub-pathways")
        """
        return self.client.call(
            commands.enrich,
            self.name,
            sets,
            into,
            jobs=jobs,
            scheduler=scheduler,
            weight=weight,
            min_size=min_size,
            max_size=max_size,
            permutations=permutations,
            seed=seed,
            replace=replace,
        )

    def history(self, *, as_of: When | None = None) -> pd.DataFrame:
        """Every change to an experiment, oldest first.

        Args:
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            version: The version that the change made.
            time: When it was made.
            by: The login or the token that made it.
            change: Its kind, such as add, replace, exclude, configure or revert.
            detail: What changed.
            marks: The names of that version.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").history()
        """
        return self.client.call(history.history, self.name, as_of=as_of)

    def mark(
        self, name: str, at: When | None = None, *, replace: bool = False, remove: bool = False
    ) -> pd.DataFrame:
        """Name the present version of an experiment, so that its results can be asked for again.

        Args:
            name: The mark, such as submitted.
            at: Name this earlier version, and not the present one.
            replace: Move the mark if it names another version.
            remove: Take the mark away. Its version stays in the history.

        Returns:
            A table with these columns.
            mark: The mark.
            version: The version that it names.
            time: When that version was made.

        Raises:
            ConflictError: The name holds other content, and `replace` is not set.
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").mark("submitted")
        """
        return self.client.call(marks.mark, self.name, name, at, replace=replace, remove=remove)

    def diff(self, since: When, k: int | None = None, *, as_of: When | None = None) -> pd.DataFrame:
        """The features that have entered and left the consensus top k, with a note of how stability moved.

        Args:
            since: The version, mark, or date or time to compare with.
            k: The length of the top lists. By default 50, or the depth that all but a few short runs reach.
            as_of: Give the answer as it was then: a version, a mark, or a date or time.

        Returns:
            A table with these columns.
            feature: A feature in the consensus top k, then or now.
            rank_then: Its place in the consensus then; missing if no top k had it.
            rank_now: The same now.
            frequency_then: The share of runs that had it in their top k then.
            frequency_now: The same now.
            change: Whether it entered the consensus top k, left it, or stayed.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").diff(since="submitted")
        """
        return self.client.call(history.diff, self.name, since, k, as_of=as_of)

    def revert(self, to: When, *, with_data: bool = False) -> pd.DataFrame:
        """Bring back an experiment's runs and settings as they were. It is a new change, so it can be undone.

        Args:
            to: The version, mark, or date or time to go back to.
            with_data: Set its data set back too. That changes it for every experiment that uses it.

        Returns:
            A table with these columns.
            version: The experiment's version now.
            like: The earlier version whose runs and settings it has.
            detail: What was changed; missing if nothing had to be.

        Raises:
            NotFoundError: There is no such experiment.
            UsageError: An option has a value that it cannot take.

        Example:
            project.experiment("golub").revert(to="submitted")
        """
        return self.client.call(marks.revert, self.name, to, with_data=with_data)
