"""A matrix of measurements, its sample sheet and its labels, put together as a data set."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from steadyrank import limits, notes
from steadyrank.errors import InputError, LimitError, UsageError, counted, quoted
from steadyrank.inputs.datasets import geo, matrices, objects, sample_matching
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.datasets.library_sizes import read_library_sizes
from steadyrank.inputs.datasets.matrices import Measurements
from steadyrank.inputs.datasets.objects import Parts
from steadyrank.inputs.datasets.outcomes import announce, outcome_columns
from steadyrank.inputs.datasets.read_counts import are_counts
from steadyrank.inputs.datasets.sheets import declared_types, sheet_of
from steadyrank.inputs.formats.containers import contents, load, table_of, unpacked
from steadyrank.inputs.labels import labels_beside, read_labels, symbol_column
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.sources import SOURCE_TYPES, Upload
from steadyrank.inputs.tables.name_columns import cleaned, names_in, once_each
from steadyrank.inputs.tables.table import Table
from steadyrank.model.dataset import LabelledMatrix, Samples
from steadyrank.model.outcome import Classes, Outcome, Survival
from steadyrank.model.sheet import Sheet
from steadyrank.spelling import option


def read_dataset(
    matrix: object,
    samples: object = None,
    reading: DatasetReading | None = None,
    *,
    labels: object = None,
    library_sizes: object = None,
    like: Samples | None = None,
) -> LabelledMatrix:
    """Features may be in rows or in columns: the sample names tell which.

    `like` is the data set that the samples are to join, which settles what `reading` leaves open.
    """
    reading = reading or DatasetReading()
    read = _assembled(matrix, samples, reading, labels, like)
    if library_sizes is not None and not read.counts:
        raise InputError(
            f"Library sizes go with read counts, and these values are taken as ready to compare.\n"
            f"If they are counts, give {option('values', 'counts')}."
        )
    if library_sizes is not None:
        sizes = read_library_sizes(library_sizes, read.features, read.samples, read.values, reading.max_bytes)
        read = replace(read, library_sizes=sizes)
    pa.default_memory_pool().release_unused()  # Or Arrow keeps the text's memory: three times the values'.
    return read


def _assembled(
    matrix: object, samples: object, reading: DatasetReading, labels: object, like: Samples | None
) -> LabelledMatrix:
    source, parts = _parts(matrix, reading)
    has_sheet = samples is not None and not _is_same(matrix, samples)
    table = table_of(source, objects.upright(parts.matrix) if has_sheet else parts.matrix).row_as_header()
    _check_filled(table, "names and numbers")
    described = (source, parts.sheet)
    if has_sheet:
        described = contents(samples, "The sample sheet", Reading(max_bytes=reading.max_bytes), "several")
    is_own = described[1] is None
    sheet = _sheet(table, *described, _settled(reading, like, table.header))
    table = table if is_own else sample_matching.with_sample_names(table, sheet)
    sheet, sample_column, ids = sample_matching.join(table, sheet)

    reading = _settled(reading, like, sheet.header)
    types = declared_types(parts.matrix if is_own else described[1])
    listed = once_each(sheet, names_in(sheet, sample_column, "sample"), "sample", matrices.ONE_ROW_EACH)
    chosen = outcome_columns(sheet, sample_column, reading, types)
    row_of = {listed[row]: row for row in np.flatnonzero(chosen.known()).tolist()}
    own = set(sheet.header) if is_own else set()
    if ids is None:
        found = matrices.samples_in_columns(table, set(listed), row_of, own)
    else:
        found = matrices.samples_in_rows(table, ids, row_of, own)
    kept = [name for name in found.present if name in row_of]
    if not kept:
        raise sheet.error(
            f"no sample of the matrix has a value in {sheet.listed(chosen.columns)}", "Fill them in."
        )
    rows = np.array([row_of[name] for name in kept])
    outcome = chosen.read(rows, doubt=like is None)
    _name_strays(table, sheet, found.present, listed, row_of, chosen.what)
    found = found.without(source, _recodings(found, outcome))
    if like is None:
        announce(_within_sentence(sheet), outcome)

    others = [
        at for at, name in enumerate(sheet.header) if name and at not in (sample_column, *chosen.columns)
    ]
    about = sheet_of(sheet.take(rows), others, types, [sheet.find(name) for name in reading.factors])
    about = _with_own_sample_column(about)
    counts = (
        reading.values == "counts" if reading.values else are_counts(source, found.values, found.from_counter)
    )
    named = {} if like else _labels(found, source, parts, labels, reading.max_bytes)
    values, covariates = np.ascontiguousarray(found.values), _covariates(reading.covariates, about, outcome)
    return LabelledMatrix(found.features, kept, values, outcome, about, counts, named, covariates=covariates)


def _with_own_sample_column(sheet: Sheet) -> Sheet:
    """An object's column "sample", often the donor, made way for the samples' names. Name it so again."""
    if objects.OWN_SAMPLE_COLUMN not in sheet or "sample" in sheet:
        return sheet
    names = {name: "sample" if name == objects.OWN_SAMPLE_COLUMN else name for name in sheet}
    return Sheet(
        {names[each]: sheet[each] for each in sheet}, {names[each]: sheet.types[each] for each in sheet}
    )


def _covariates(given: Collection[str], sheet: Sheet, outcome: Outcome) -> tuple[str, ...]:
    """The given columns, less the outcome and any column that is the outcome under another name."""
    texts = outcome.texts()

    def is_outcome(name: str) -> bool:
        if name not in sheet:
            return name in outcome.columns()
        if isinstance(outcome, Classes):
            return len(set(zip(sheet[name], texts, strict=True))) == len(set(texts)) == len(set(sheet[name]))
        return sheet.values_of(name) == next(iter(outcome.columns().values())).tolist()

    names = tuple(sorted({name for name in given if not is_outcome(name)}))
    if names and set(names).issubset(sheet):
        notes.note(f"Its experiments adjust for {quoted(names, 20)}, unless they are given other covariates.")
    return names


def _parts(matrix: object, reading: DatasetReading) -> tuple[str, Parts]:
    source, limit = "The matrix", Reading(max_bytes=reading.max_bytes)
    if objects.is_anndata(matrix):
        return "The AnnData", objects.from_anndata("The AnnData", matrix, reading.layer, reading.max_bytes)
    if isinstance(matrix, SOURCE_TYPES):
        file = unpacked(matrix, limit)
        if file.content.startswith(objects.HDF5):
            most = min(reading.max_bytes, file.max_bytes or reading.max_bytes)
            return file.name, objects.from_h5ad(file.name, file.content, reading.layer, most)
        source, parts = file.name, Parts(load(file, limit, "several"), geo.sheet_in(file.name, file.content))
    else:
        objects.check_frame(source, matrix, reading.max_bytes)
        parts = Parts(matrix)
    if reading.layer is not None:
        raise UsageError(f"{option('layer')} chooses among an AnnData's values, and this is a plain table.")
    return source, parts


def _sheet(matrix: Table, source: str, given: object, reading: DatasetReading) -> Table:
    sheet = (
        sample_matching.own_sheet(matrix, reading)
        if given is None
        else sample_matching.sheet_table(source, given, matrix)
    )
    _check_filled(sheet, "a column of samples and a column with their outcome")
    if max(len(sheet), len(sheet.header) - 1) > limits.SAMPLES:
        raise LimitError(f"{sheet.source} has more than {limits.SAMPLES:,} samples, which is the limit.")
    return sheet


def _is_same(matrix: object, samples: object) -> bool:
    if isinstance(matrix, Upload) and isinstance(samples, Upload):
        return matrix.content == samples.content
    if isinstance(matrix, str | os.PathLike) and isinstance(samples, str | os.PathLike):
        return os.path.normpath(matrix) == os.path.normpath(samples)
    return matrix is samples


def _check_filled(table: Table, needs: str) -> None:
    if not len(table) or len(table.header) < 2:
        raise table.error("there are no rows, or only one column", f"It needs {needs}.")


def _settled(reading: DatasetReading, like: Samples | None, headings: Collection[str]) -> DatasetReading:
    """The reading, with the kind of values and the outcome's columns of the data set that is there."""
    if like is None:
        return reading
    reading = replace(reading, values=reading.values or ("counts" if like.counts else "measured"))
    outcome = like.outcome
    if reading.class_column or reading.outcome or reading.time:
        return reading
    if isinstance(outcome, Classes):
        return replace(reading, class_column=outcome.name if outcome.name in headings else None)
    if isinstance(outcome, Survival):
        return replace(reading, time=outcome.name, event=outcome.event_name)
    return replace(reading, outcome=outcome.name)


def _recodings(found: Measurements, outcome: Outcome) -> list[int]:
    """The features that are the outcome again. The gene TP53 beside the classes TP53 is none."""
    columns = {name.casefold(): column for name, column in outcome.columns().items()}
    named = [
        (row, columns[name]) for row, name in enumerate(map(str.casefold, found.features)) if name in columns
    ]
    return [
        row
        for row, column in named
        if len(set(zip(column, found.values[row], strict=True))) == len(set(column))
        and (isinstance(outcome, Classes) or np.array_equal(column, found.values[row]))
    ]


def _labels(found: Measurements, source: str, parts: Parts, given: object, max_bytes: int) -> dict[str, str]:
    known: Mapping[str, str] = found.labels
    if given is not None:
        known = read_labels(given, max_bytes=max_bytes)
        if known.keys().isdisjoint(found.features):
            raise InputError(
                f"None of the labels is for a feature of the matrix. They are for {quoted(known, 3)}, and "
                "it has "
                f"{quoted(found.features, 3)}.\n"
                "Give a table of the matrix's own feature names and their labels."
            )
    elif parts.features is not None:
        about = table_of(source, parts.features.reset_index(drop=True))
        if (column := symbol_column(about)) is not None:
            known = labels_beside(about, column, (cleaned(str(name)) for name in parts.features.index))
    labels = {feature: known[feature] for feature in found.features if feature in known}
    if all(feature == label for feature, label in labels.items()):
        return {}
    feature, label = next(pair for pair in labels.items() if pair[0] != pair[1])
    notes.note(
        f"{len(labels):,} of {counted(len(found.features), 'feature')} have a label, such as "
        f"{quoted([label])} for {quoted([feature])}."
    )
    return labels


def _name_strays(
    matrix: Table, sheet: Table, present: list[str], listed: list[str], known: Collection[str], what: str
) -> None:
    ours, theirs = _within_sentence(matrix), _within_sentence(sheet)
    in_sheet, in_matrix = set(listed), set(present)
    strays = {
        f"in {ours} but not in {theirs}": [name for name in present if name not in in_sheet],
        f"in {theirs} but not in {ours}": [name for name in listed if name not in in_matrix],
        f"with no {what} in {theirs}": [name for name in present if name in in_sheet and name not in known],
    }
    for why, names in strays.items():
        if names:
            notes.note(f"Left out {counted(len(names), 'sample')} {why}: {quoted(names, 20)}.")


def _within_sentence(table: Table) -> str:
    """What has no file is called "The matrix", or the like."""
    return "the" + table.source[3:] if table.source.startswith("The ") else table.source
