"""Which tables each kind of plot draws, and why it sometimes cannot be drawn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from steadyrank.errors import InputError, quoted
from steadyrank.figures import curves, features, pairs
from steadyrank.figures.results import Results, common_k
from steadyrank.manage.datasets import stored_matrix
from steadyrank.manage.experiments import experiments
from steadyrank.notes import note
from steadyrank.queries.extreme import extreme as extreme_scores
from steadyrank.queries.universe import how_to_declare
from steadyrank.store.database import Store
from steadyrank.store.moment import Moment

CONSENSUS_ROWS = 25
EXTREME_PANELS = 8


class NothingToPlot(InputError):
    """The results do not allow this plot. A page or report does without it."""


def stability(results: Sequence[Results], longest: int | None = None) -> Figure:
    tables = {each.name: _up_to(longest, _paired(each)) for each in results}
    corrected = {each.name: _up_to(longest, each.corrected) for each in results if each.corrected is not None}
    baselines = {each.name: _up_to(longest, each.baseline) for each in results if len(each.baseline)}
    return curves.stability_curve(tables, corrected, baselines)


def union(results: Sequence[Results], longest: int | None = None) -> Figure:
    tables = {each.name: _up_to(longest, _paired(each)) for each in results}
    if len({len(each.snapshot) for each in results}) > 1:
        note("The experiments differ in their numbers of runs, and a union grows with that number.")
    return curves.union_curve(tables, {each.name: each.snapshot.universe for each in results})


def accuracy(results: Sequence[Results], longest: int | None = None) -> Figure:
    tables = {}
    for each in results:
        if each.accuracy.empty:
            raise NothingToPlot(
                f"{quoted([each.name])} has no test errors.\n"
                "`steadyrank resample` records them, and `steadyrank annotate --errors FILE` adds your own."
            )
        # As on the stability curve, a k that few runs reach is no fair sample of them.
        reached = each.accuracy[each.accuracy["runs"] >= each.accuracy["runs"].max() / 2]
        tables[each.name] = _normalised(each, _up_to(longest, reached))
    return curves.accuracy_path(tables)


def convergence(results: Sequence[Results]) -> Figure:
    k = common_k(results)
    alike = [each if each.k == k else replace(each, k=k) for each in results]
    return curves.convergence_curve({each.name: _normalised(each, each.convergence) for each in alike}, k)


def agreement(results: Sequence[Results]) -> Figure:
    whole = {each.signatures for each in results}
    if len(whole) > 1:
        raise NothingToPlot(
            "Only some of these experiments are signatures. Give --k, to cut all lists alike."
        )
    for each in results:
        if each.agreement["value"].isna().all():
            raise _too_few(each, 1 if each.signatures else each.k)
    tables = {each.name: each.agreement for each in results}
    return pairs.agreement_intervals(tables, None if whole.pop() else results[0].k)


def consensus(results: Results, top: int | None = None) -> Figure:
    if results.consensus.empty:
        raise NothingToPlot(
            f"No run of {quoted([results.name])} ranks a feature, so there is nothing to plot."
        )
    return features.rank_ranges(results.consensus.head(top or CONSENSUS_ROWS), results.consensus_k)


def distances(results: Results) -> Figure:
    runs = int(np.count_nonzero(results.snapshot.depths >= results.k))
    if runs < 2:
        raise _too_few(results, results.k)
    table, is_normalised = results.mapped_distances()
    quantity = curves.DISTANCE if is_normalised else "Canberra distance"
    return pairs.distance_map(table, results.k, quantity, runs, results.odd_runs)


def extreme(moment: Moment, dataset: str, top: int | None = None) -> Figure:
    return extreme_rows(moment.store, dataset, extreme_scores(moment, dataset).head(top or EXTREME_PANELS))


def extreme_rows(store: Store, dataset: str, rows: pd.DataFrame) -> Figure:
    """The values behind some rows of `extreme`."""
    matrix = stored_matrix(store, dataset)
    values = pd.DataFrame(matrix.values, index=pd.Index(matrix.features), copy=False)
    return features.extreme_strips(rows, values, pd.Series(matrix.classes))


def dataset_behind(store: Store, name: str) -> str:
    """The data set that the experiment of that name is linked to, or else the data set of that name."""
    linked = experiments(store).set_index("experiment")["dataset"].dropna()
    if (dataset := str(linked.get(name, name))) != name:
        note(f"{quoted([name])} is linked to the data set {quoted([dataset])}, which is what is drawn.")
    return dataset


def _paired(results: Results) -> pd.DataFrame:
    table = results.stability.dropna(subset="canberra")
    if table.empty:
        raise _too_few(results, 1)
    return table


def _normalised(results: Results, table: pd.DataFrame) -> pd.DataFrame:
    if table["canberra_norm"].notna().any():
        return table
    if results.snapshot.universe is None and len(results.snapshot) > 1:
        raise NothingToPlot(
            f"This plot needs the number of features that {quoted([results.name])} was ranked from.\n"
            f"Declare it: {how_to_declare(results.name)}"
        )
    raise _too_few(results, results.k)


def _up_to(longest: int | None, table: pd.DataFrame) -> pd.DataFrame:
    return table if longest is None else table[table["k"] <= longest]


def _too_few(results: Results, k: int) -> NothingToPlot:
    return NothingToPlot(
        f"{quoted([results.name])} has too few runs that rank "
        f"{'a feature' if k == 1 else f'{k:,} features'}, so there is nothing to plot."
    )
