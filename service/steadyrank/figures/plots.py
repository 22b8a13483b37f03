"""Which tables each kind of plot draws, and why it sometimes cannot be drawn."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from steadyrank.errors import InputError, counted, quoted
from steadyrank.figures.drawing import curves, features, run_pairs, verdicts
from steadyrank.figures.drawing.values import Panel, by_outcome
from steadyrank.figures.markers import Markers
from steadyrank.figures.results import Results, common_k
from steadyrank.figures.wording import feature_name, feature_names, level
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.outcome import Classes, Kind, Number, Outcome
from steadyrank.model.question import Question
from steadyrank.model.recipe import what_is_ranked
from steadyrank.notes import note
from steadyrank.queries.likeness import universes_differ
from steadyrank.queries.replicate import Replication
from steadyrank.queries.universe import how_to_declare
from steadyrank.spelling import Blank, command, option
from steadyrank.wording import listed

CONSENSUS_ROWS = 25
PANELS = 8
OF_SAMPLES = ("pca", "heatmap", "values", "extreme", "roc", "calibration", "survival")
"""The kinds of plot that show the values or the scores of single samples."""

_UNITS = {
    "counts": "log₂ counts per million",
    "intensities": "Centred log intensity",
    "relative": "Centred log₂ amount",
    "measured": "Value",
}
_ERRORS: dict[Kind | None, str] = {
    "classes": "Share misclassified",
    "number": "Relative squared error",
    "survival": "1 − Harrell's C",
    None: "Average test error",
}


class NothingToPlot(InputError):
    """The results do not allow this plot. A page or report does without it."""


def selection(results: Results) -> Figure:
    if results.obstacle:
        raise NothingToPlot(results.obstacle.message)
    found = results.evidence
    if not len(real := found.real):
        raise NothingToPlot("No feature could be tested.")
    number = found.selected(results.fdr)
    by, noun = results.selected_by, what_is_ranked(results.snapshot.recipe)
    verdict = counted(number, f"{noun} is", f"{noun}s are") if number else f"No {noun} is"
    subtitle = f"{about([results])} {verdict} selected at an FDR of {level(results.fdr)}."
    return verdicts.selection_cut(real, found.band(), found.shuffles, number, results.fdr, by, subtitle)


def stability(results: Sequence[Results], longest: int | None = None) -> Figure:
    tables = {each.name: _up_to(longest, _paired(each)) for each in results}
    corrected = {each.name: _up_to(longest, each.corrected) for each in results if len(each.corrected)}
    baselines = {each.name: _up_to(longest, each.baseline) for each in results if len(each.baseline)}
    return curves.stability_curve(tables, corrected, baselines, _cautions(results), results[0].company)


def union(results: Sequence[Results], longest: int | None = None) -> Figure:
    tables = {each.name: _up_to(longest, _paired(each)) for each in results}
    if len({len(each.snapshot) for each in results}) > 1:
        note("The experiments differ in their numbers of runs, and a union grows with that number.")
    universes = {each.name: each.snapshot.universe for each in results}
    return curves.union_curve(tables, universes, _cautions(results), results[0].company)


def accuracy(results: Sequence[Results], longest: int | None = None) -> Figure:
    tables = {}
    for each in results:
        if each.accuracy.empty:
            raise NothingToPlot(
                each.errors_withheld
                or f"{quoted([each.name])} has no test errors.\n{command('resample')} records them. "
                f"To add your own: {command('annotate', each.name, errors=Blank('FILE'))}"
            )
        reached = each.accuracy[2 * each.accuracy["runs"] >= len(each.snapshot)]
        if reached.empty:
            raise NothingToPlot(f"At no k do half of the runs of {quoted([each.name])} have a test error.")
        tables[each.name] = _normalised(each, _up_to(longest, reached))
    kinds = {each.outcome.kind for each in results if each.outcome is not None}
    if len(kinds) > 1:
        raise NothingToPlot(
            "These experiments have outcomes of different kinds, whose errors share no scale."
        )
    kind = kinds.pop() if kinds else None
    return curves.accuracy_path(
        tables, _ERRORS[kind], kind == "classes", _cautions(results), results[0].company
    )


def convergence(results: Sequence[Results]) -> Figure:
    k = common_k(results)
    tables = {each.name: _normalised(each, each.at(k).convergence) for each in results}
    return curves.convergence_curve(tables, k, _cautions(results), results[0].company)


def agreement(results: Sequence[Results]) -> Figure:
    whole = {each.signatures for each in results}
    if len(whole) > 1:
        raise NothingToPlot(
            f"Only some of these experiments are signatures. Give {option('k')}, to cut all lists alike."
        )
    k = None if whole.pop() else common_k(results)
    tables = {each.name: (each.at(k) if k else each).agreement for each in results}
    for each in results:
        if tables[each.name]["value"].isna().all():
            raise _too_few(each, k or 1)
    return run_pairs.agreement_intervals(tables, k, _cautions(results), results[0].company)


def consensus(results: Results, top: int | None = None) -> Figure:
    rows = _leading(results, top or CONSENSUS_ROWS)
    up, down = results.direction(1) or "effect up", results.direction(-1) or "effect down"
    return features.rank_ranges(rows, results.consensus_k, up, down, _standing(results, rows))


def values(results: Results, top: int | None = None) -> Figure:
    """The selected features' values against the outcome or, if there are none, those of the consensus."""
    matrix, rows = matrix_of(results), first_features(results, top or PANELS)
    facts = [each or "" for each in results.directions(rows)]
    panels = map(Panel, feature_names(rows), values_of(matrix, rows["feature"].tolist()), facts)
    title = f"The first {'selected' if len(results.selection) else 'consensus'} features, over all samples"
    return by_outcome(
        list(panels),
        drawn_against(matrix, results.question),
        title,
        _standing(results, rows),
        _unit(matrix),
    )


def feature_values(
    dataset: str, matrix: LabelledMatrix, names: Sequence[str], asking: Results | None = None
) -> Figure:
    """Any features of a data set against its outcome, or against that of the experiment that is `asking`."""
    titles = [feature_name(name, matrix.labels.get(name)) for name in names]
    panels = list(map(Panel, titles, values_of(matrix, names)))
    outcome = drawn_against(matrix, asking.question if asking else Question())
    return by_outcome(
        panels,
        outcome,
        f"Values in {dataset}",
        asking.asked if asking else matrix.outcome.describe(),
        _unit(matrix),
    )


def distances(results: Results) -> Figure:
    runs = int(np.count_nonzero(results.snapshot.depths >= results.k))
    if runs < 2:
        raise _too_few(results, results.k)
    table, is_normalised = results.mapped_distances()
    quantity = curves.DISTANCE if is_normalised else "Canberra distance"
    return run_pairs.distance_map(table, results.k, quantity, runs, results.odd_runs, _cautions([results]))


def extreme(markers: Markers, rows: pd.DataFrame) -> Figure:
    """The values behind some rows of the markers' table."""
    if rows.empty:
        raise NothingToPlot("No feature is chosen.")
    panels = [
        Panel(
            feature_name(row["feature"], row.get("label")),
            measured,
            f"{row['marker'] if row['significant'] else 'not significant'}\nscore {row['score']}, p = "
            f"{row['p_class']:.2g}",
            (row["low_count"], row["high_count"]),
        )
        for row, measured in zip(
            rows.to_dict("records"), values_of(markers.matrix, rows["feature"].tolist()), strict=True
        )
    ]
    subtitle = f"{markers.matrix.outcome.describe()}. {markers.verdict}"
    return by_outcome(
        panels, markers.matrix.outcome, "Extreme values, by class", subtitle, _unit(markers.matrix)
    )


def replication(first: str, second: str, found: Replication) -> Figure:
    table = found.table
    ranked = int(table["other_rank"].count()) if len(table) else 0
    if not ranked:
        cause = f"{quoted([second])} ranks none of the features of {quoted([first])}"
        raise NothingToPlot(
            f"{cause if len(table) else f'{quoted([first])} selects no feature'}, so there is nothing to "
            "plot."
        )
    taken = f"The {counted(len(table), 'feature')} " + (
        f"that {first} selects" if found.source == "selection" else f"at the top of the consensus of {first}"
    )
    missing = f"; {len(table) - ranked:,} that {second} does not rank cannot be drawn" * (ranked < len(table))
    return verdicts.replication_ranks(table, first, second, f"{taken}{missing}.")


def matrix_of(results: Results) -> LabelledMatrix:
    if results.matrix is None:
        raise NothingToPlot(results.out_of_date or lacks_data(results))
    return results.matrix


def lacks_data(results: Results) -> str:
    return (
        f"{quoted([results.name])} is linked to no data set, which would hold the values.\n"
        f"Link it: {command('configure', results.name, dataset=Blank('NAME'))}"
    )


def first_features(results: Results, top: int) -> pd.DataFrame:
    """The first of the selection or, if that is empty, of the consensus, as far as the data set has them."""
    rows = results.selection.head(top) if len(results.selection) else _leading(results, top)
    rows = rows[rows["feature"].isin(matrix_of(results).features)]
    if rows.empty:
        raise NothingToPlot(f"The data set of {quoted([results.name])} has none of its leading features.")
    return rows


def standing(results: Results, rows: pd.DataFrame) -> str:
    """Whether these features may be called found."""
    if results.out_of_date:
        return "Out of date: these runs are of data that has since changed."
    if results.obstacle:
        return "Untested: noise also gives features that recur."
    number = int(rows["feature"].isin(results.selection["feature"]).sum())
    at = f"selected at an FDR of {level(results.fdr)}"
    if not number:
        return f"None of these is {at}: noise also gives features that recur."
    if number == len(rows):
        return f"All of these are {at}."
    return f"Only {number:,} of these {len(rows):,} {'is' if number == 1 else 'are'} {at}."


def _standing(results: Results, rows: pd.DataFrame) -> str:
    return f"{about([results])} {standing(results, rows)}"


def about(results: Sequence[Results]) -> str:
    """The contrast, if they share one."""
    contrasts = {each.asked for each in results}
    contrast = contrasts.pop() if len(contrasts) == 1 else ""
    return contrast and f"{contrast}."


def _cautions(results: Sequence[Results]) -> str:
    """A plot is passed on without its page, so it carries the contrast and what would make it mislead."""
    stale = [each.name for each in results if each.out_of_date]
    apart = any(universes_differ(results[0].snapshot, each.snapshot) for each in results[1:])
    return " ".join(
        [
            about(results),
            f"Out of date, as the data has since changed: {listed(stale)}." * bool(stale),
            "The universes differ, so the experiments are not on one scale." * apart,
        ]
    ).strip()


def _leading(results: Results, top: int) -> pd.DataFrame:
    if results.consensus.empty:
        raise NothingToPlot(
            f"No run of {quoted([results.name])} ranks a feature, so there is nothing to plot."
        )
    return results.consensus.head(top)


def values_of(matrix: LabelledMatrix, names: Sequence[str]) -> np.ndarray:
    return matrix.measured[pd.Index(matrix.features).get_indexer(pd.Index(names))]


def _unit(matrix: LabelledMatrix) -> str:
    return _UNITS[matrix.kind]


def drawn_against(matrix: LabelledMatrix, question: Question) -> Outcome:
    """An interaction is drawn as its four kinds of sample, with a number cut at its median."""
    outcome = matrix.outcome
    if outcome.filled is None:
        return Classes("samples", ["all samples"] * len(outcome))
    if question.interaction is None:
        return outcome
    if isinstance(outcome, Number):
        sides = [f"{word} {outcome.name}" for word in ("low", "high")]
        is_high = outcome.values > min(np.median(outcome.values), np.unique(outcome.values)[-2])
        outcome = Classes(outcome.name, [sides[each] for each in is_high.tolist()], sides)
    classes = outcome.classes("This plot")
    cells = map("{}, {}".format, classes.values, matrix.sheet.labels(question.interaction))
    order = [f"{name}, {level}" for name in classes.levels for level in question.interaction_levels]
    return Classes(outcome.name, list(cells), order)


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
