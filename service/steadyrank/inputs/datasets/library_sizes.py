"""The normalisation that read counts bring with them, such as a DGEList's or a DESeqDataSet's."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import InputError, quoted
from steadyrank.inputs.datasets import matrices
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.formats.containers import contents, table_of
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.tables.name_columns import cleaned, names_in, once_each
from steadyrank.inputs.tables.table import Table

_SMALLEST_LIBRARY = 100
"""Sizes whose typical value is below this are factors."""


def read_library_sizes(
    given: object,
    features: Sequence[str],
    samples: Sequence[str],
    counts: NDArray[np.float64],
    max_bytes: int,
) -> NDArray[np.float64]:
    """One row, or a row for each feature. Factors are multiplied up to the depth of the counts."""
    table = table_of(*contents(given, "The library sizes", Reading(max_bytes=max_bytes), "several"))
    table = table.row_as_header()
    if set(samples).isdisjoint(map(cleaned, table.header)):
        sizes = _of_samples(table, samples)
    else:
        found = matrices.samples_in_columns(table, set(samples), DatasetReading())
        columns = _places(table, [name for name in found.present if name in set(samples)], samples, "sample")
        rows = [0] if len(found.features) == 1 else _places(table, found.features, features, "feature")
        sizes = found.values[np.ix_(rows, columns)]
    if np.all(sizes > 0) and (typical := _typical(sizes)) < _SMALLEST_LIBRARY:
        sizes = sizes * (_typical(np.maximum(counts.sum(axis=0), 1)) / typical)
    kind = "library sizes" if len(sizes) == 1 else "factors for each feature and sample"
    notes.note(f"The counts are normalised by their own {kind}, in the place of TMM factors.")
    return sizes


def _of_samples(table: Table, samples: Sequence[str]) -> NDArray[np.float64]:
    columns = range(len(table.header))
    names = max(
        columns, key=lambda at: len(set(samples).intersection(map(cleaned, table.text(at).to_pylist())))
    )
    others = [at for at in columns if at != names]
    numeric = [at for at in others if at in table.numeric and not table.is_row_names(at)]
    called_so = [at for at in numeric if re.search("size|factor", table.header[at], re.IGNORECASE)]
    if (sizes := next((each for each in (others, numeric, called_so) if len(each) == 1), None)) is None:
        raise table.error(
            "no column is named by a sample, and it is not clear which one holds the sizes",
            "Give a table of sample and size, or a matrix with the names that the counts have.",
        )
    named = once_each(table, names_in(table, names, "sample"), "sample", matrices.ONE_ROW_EACH)
    return table.numbers(sizes[0])[_places(table, named, samples, "sample")][None]


def _places(table: Table, named: Sequence[str], wanted: Sequence[str], kind: str) -> list[int]:
    places = pd.Index(list(named), dtype=object).get_indexer(pd.Index(list(wanted), dtype=object)).tolist()
    if lacking := [name for name, place in zip(wanted, places, strict=True) if place < 0]:
        raise InputError(
            f"{table.source}: nothing is given for {quoted(lacking)}.\nGive every {kind} a size."
        )
    return places


def _typical(sizes: NDArray[np.float64]) -> float:
    return float(np.exp(np.log(sizes).mean()))
