"""Asking about samples whose values show that they are not independent: near copies, and single cells."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.cohort import Cohort
from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures import near_copies
from steadyrank.measures.models.centring import Amounts
from steadyrank.model.column_names import A_CELL_TYPE, AN_INDIVIDUAL, COMBINED
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.outcome import Classes
from steadyrank.model.question import NO_GROUP
from steadyrank.spelling import Blank, option

Pair = tuple[int, int]

_FEWEST_FEATURES, _MOST_FEATURES = 20, 2000
_MOST_SAMPLES = 10_000
_FEWEST_CELLS = 100
_BARCODE = re.compile(r"[ACGT]{12}|cell[\W_]*\d", re.IGNORECASE)
_OF_CELLS = re.compile(r"n_genes.*|nFeature_.*|pct_counts_mt|percent[._]mt", re.IGNORECASE)


def check_independent(matrix: LabelledMatrix, cohort: Cohort) -> None:
    """Copies inside one group pass, and so does everything if the user said that there are no groups."""
    if cohort.question.independent or len(matrix.features) < _FEWEST_FEATURES:
        return
    columns, rows = matrix.positions(cohort.samples), _some_rows(matrix)
    if cohort.question.group is None and _are_cells(
        matrix.values[np.ix_(rows, columns[:_FEWEST_CELLS])], cohort
    ):
        raise _ask_about_cells(cohort)
    if len(columns) <= _MOST_SAMPLES and (pairs := _copies(matrix, rows, columns, cohort)):
        raise _ask_about_copies(cohort, pairs)


def _some_rows(matrix: LabelledMatrix) -> NDArray[np.intp]:
    """Features spread evenly over the order of their names, so that the file's order plays no part."""
    step = -(-len(matrix.features) // _MOST_FEATURES)
    return np.sort(np.array(sorted(range(len(matrix.features)), key=matrix.features.__getitem__)[::step]))


def _are_cells(values: NDArray[np.float64], cohort: Cohort) -> bool:
    if len(cohort.samples) < _FEWEST_CELLS or COMBINED in cohort.sheet:
        return False
    has_barcodes = 2 * sum(bool(_BARCODE.search(name)) for name in cohort.samples) > len(cohort.samples)
    has_columns = any(A_CELL_TYPE.fullmatch(name) or _OF_CELLS.fullmatch(name) for name in cohort.sheet)
    return has_barcodes + has_columns + bool(np.mean(values == 0) > 0.4) >= 2


def _copies(
    matrix: LabelledMatrix, rows: NDArray[np.intp], columns: NDArray[np.intp], cohort: Cohort
) -> list[Pair]:
    """Pairs of places in the cohort, of different groups."""
    values = matrix.values[np.ix_(rows, columns)].T
    if matrix.counts:
        depths = np.maximum(values.sum(axis=1, keepdims=True), 1)
        values = np.log2(values * (np.median(depths) / depths) + 2)
    elif matrix.kind != "measured":
        values = Amounts(values, matrix.kind == "relative").of_all()
    apart, outcome = near_copies.distances(values), cohort.outcome
    neighbours = near_copies.nearest(apart)
    classes = outcome.codes if isinstance(outcome, Classes) else np.zeros(len(columns), np.intp)
    is_near = near_copies.too_near(apart, neighbours, classes)
    # Sums of cells may differ by little more than counting does.
    by_reads = matrix.counts and COMBINED not in cohort.sheet
    pairs = {
        (min(one, other), max(one, other))
        for one, others in enumerate(neighbours.tolist())
        for place, other in enumerate(others)
        if cohort.groups[one] != cohort.groups[other]
        and (
            is_near[one, place]
            or (by_reads and near_copies.are_one_library(*matrix.values[:, columns[[one, other]]].T))
        )
    }
    return sorted(pairs)


def _ask_about_cells(cohort: Cohort) -> InputError:
    donor = next(filter(AN_INDIVIDUAL.fullmatch, cohort.sheet), "DONOR")
    kinds = [donor, *filter(A_CELL_TYPE.fullmatch, cohort.sheet)][:2]
    return InputError(
        f"These {len(cohort.samples):,} samples look like single cells. The cells of one donor are not "
        "independent, so nearly any feature would be selected.\nSum them: store the matrix with "
        f"{option('combine', kinds)}. If they are independent samples, give {option('group', NO_GROUP)}."
    )


def _ask_about_copies(cohort: Cohort, pairs: list[Pair]) -> InputError:
    names, outcome = cohort.samples, cohort.outcome_texts
    pairs = sorted(pairs, key=lambda pair: outcome[pair[0]] == outcome[pair[1]])
    shown = "; ".join(quoted([names[one], names[other]]) for one, other in pairs[:3]) + "; and more" * (
        len(pairs) > 3
    )
    across = outcome[pairs[0][0]] != outcome[pairs[0][1]]
    copies = sorted({names[other] for _, other in pairs})
    drop = option(
        "drop_samples", [*cohort.question.drop_samples, *copies] if len(copies) <= 5 else Blank("SAMPLES")
    )
    together = (
        ""
        if across
        else (
            "For replicates, store the matrix with "
            f"{option('combine', _shared_columns(cohort, pairs) or Blank('COLUMN'))}, or name their source "
            f"with {option('group', Blank('COLUMN'))}. "
        )
    )
    return InputError(
        f"{counted(len(pairs), 'pair of samples is', 'pairs of samples are')} so alike as to be one sample "
        f"measured twice: {shown}. "
        + "The first two differ in their outcome, so one may be mislabelled. " * across
        + (
            f"Copies would count as independent evidence.\n{together}To leave the copies out, give {drop}. "
            f"If they are different samples, give {option('group', NO_GROUP)}."
        )
    )


def _shared_columns(cohort: Cohort, pairs: list[Pair]) -> list[str]:
    """The sheet's columns that copies agree in, if together they bring hardly any others together."""
    columns = {name: column.tolist() for name, column in cohort.outcome.columns().items()} | dict(
        cohort.sheet.cells
    )
    shared = {
        name: column
        for name, column in columns.items()
        if len(set(column)) > 1 and all(column[one] == column[other] for one, other in pairs)
    }
    sizes = Counter(zip(*shared.values(), strict=True))
    are_few = len(sizes) > 3 and len(cohort.samples) - len(sizes) <= 2 * len(pairs)
    return list(shared) if are_few else []
