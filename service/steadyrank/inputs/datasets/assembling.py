"""A matrix of measurements, its sample sheet and its labels, put together as a data set."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from steadyrank import limits, notes
from steadyrank.errors import InputError, LimitError, UsageError, counted, quoted
from steadyrank.inputs.datasets import geo, matrices, objects, sample_matching
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.datasets.combining import combined
from steadyrank.inputs.datasets.library_sizes import read_library_sizes
from steadyrank.inputs.datasets.matrices import Measurements
from steadyrank.inputs.datasets.objects import Parts
from steadyrank.inputs.datasets.outcomes import own_outcome
from steadyrank.inputs.datasets.sheets import declared_types, sheet_of
from steadyrank.inputs.datasets.value_kinds import kind_of
from steadyrank.inputs.formats.containers import contents, load, table_of, unpacked
from steadyrank.inputs.labels import labels_beside, read_labels, symbol_column
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.sources import SOURCE_TYPES, Upload, label
from steadyrank.inputs.tables.name_columns import cleaned, names_in, once_each
from steadyrank.inputs.tables.table import Table
from steadyrank.model.dataset import LabelledMatrix, Samples, Values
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
    read, is_combined = _assembled(matrix, samples, reading, labels, like)
    if library_sizes is not None and not read.counts:
        raise InputError(
            f"Library sizes go with read counts, and these values are taken as {read.kind}.\n"
            f"If they are counts, give {option('values', 'counts')}."
        )
    if library_sizes is not None:
        sizes = read_library_sizes(library_sizes, read.features, read.samples, read.values, reading.max_bytes)
        read = replace(read, library_sizes=sizes)
    if reading.combine and not is_combined:
        read = combined(read, reading.combine)
    pa.default_memory_pool().release_unused()  # Or Arrow keeps the text's memory: three times the values'.
    return read


def _assembled(
    matrix: object, samples: object, reading: DatasetReading, labels: object, like: Samples | None
) -> tuple[LabelledMatrix, bool]:
    """It also says whether the samples have been combined already, as an object's cells are."""
    source, parts = parts_of(matrix, reading)
    has_sheet = samples is not None and not _is_same(matrix, samples)
    if has_sheet and parts.is_combined:
        raise UsageError(
            "An AnnData's cells are combined by its own obs.\nPut the columns there, and leave out "
            f"{option('samples')}."
        )
    table = table_of(source, objects.upright(parts.matrix) if has_sheet else parts.matrix).row_as_header()
    _check_filled(table, "names and numbers")
    described = (source, parts.sheet)
    if has_sheet:
        described = contents(samples, "The sample sheet", Reading(max_bytes=reading.max_bytes), "several")
    is_own = described[1] is None
    has_intensities = 2 * sum("intensity" in name.lower() for name in table.header[:200]) > len(
        table.header[:200]
    )
    sheet = _sheet(table, *described, _settled(reading, like, table.header))
    table = table if is_own else sample_matching.with_sample_names(table, sheet)
    sheet, sample_column, ids = sample_matching.join(table, sheet)

    reading = _settled(reading, like, sheet.header)
    types = declared_types(parts.matrix if is_own else described[1])
    listed = once_each(sheet, names_in(sheet, sample_column, "sample"), "sample", matrices.ONE_ROW_EACH)
    row_of, own = {name: row for row, name in enumerate(listed)}, set(sheet.header) if is_own else set()
    if ids is None:
        found = matrices.samples_in_columns(table, set(listed), row_of, own)
    else:
        found = matrices.samples_in_rows(table, ids, row_of, own)
    _name_strays(table, sheet, found.present, listed)
    kept = [name for name in found.present if name in row_of]
    rows = np.array([row_of[name] for name in kept], np.intp)
    outcome, used = own_outcome(sheet, sample_column, rows, reading, types, like)
    if len(empty := _empty_and_unknown(found, outcome)):
        notes.note(
            f"Left out {counted(len(empty), 'sample')} with no outcome and no values: "
            f"{quoted(kept[at] for at in empty)}."
        )
        left = np.delete(np.arange(len(kept)), empty)
        found, outcome = replace(found, values=found.values[:, left]), outcome.take(left)
        kept, rows = [kept[at] for at in left], rows[left]
    found = found.without(source, _recodings(found, outcome))

    others = [at for at, name in enumerate(sheet.header) if name and at not in (sample_column, *used)]
    about = sheet_of(sheet.take(rows), others, types, [sheet.find(name) for name in reading.factors])
    about = _with_own_sample_column(about)
    layout: Values | None = "counts" if found.from_counter else "intensities" if has_intensities else None
    kind = reading.values or parts.kind or kind_of(source, found.values, layout)
    named = {} if like else _labels(found, source, parts, labels, reading.max_bytes)
    values, covariates = np.ascontiguousarray(found.values), _covariates(reading.covariates, about, outcome)
    return LabelledMatrix(
        found.features, kept, values, outcome, about, kind, named, covariates=covariates
    ), parts.is_combined


def _empty_and_unknown(found: Measurements, outcome: Outcome) -> list[int]:
    """The samples, such as blanks, that have neither values nor the outcome that others have."""
    unknown = np.flatnonzero(~outcome.known).tolist() if outcome.known.any() else []
    return [at for at in unknown if not np.any(np.abs(found.values[:, at]) > 0)]


def _with_own_sample_column(sheet: Sheet) -> Sheet:
    """An object's column "sample", often the donor, made way for the samples' names. Name it so again."""
    if objects.OWN_SAMPLE_COLUMN not in sheet or "sample" in sheet:
        return sheet
    names = {name: "sample" if name == objects.OWN_SAMPLE_COLUMN else name for name in sheet}
    return Sheet(
        {names[each]: sheet[each] for each in sheet}, {names[each]: sheet.types[each] for each in sheet}
    )


def _covariates(given: Collection[str], sheet: Sheet, own: Outcome) -> tuple[str, ...]:
    """The given columns, less the outcome and any column that is the outcome under another name."""
    outcome, known = own.filled, sheet.take(np.flatnonzero(own.known))

    def is_outcome(name: str) -> bool:
        if outcome is None or name not in sheet:
            return name in own.columns()
        if isinstance(outcome, Classes):
            texts = outcome.texts()
            return len(set(zip(known[name], texts, strict=True))) == len(set(texts)) == len(set(known[name]))
        return known.values_of(name) == next(iter(outcome.columns().values())).tolist()

    names = tuple(sorted({name for name in given if not is_outcome(name)}))
    if names and set(names).issubset(sheet):
        notes.note(f"Its experiments adjust for {quoted(names, 20)}, unless they are given other covariates.")
    return names


def parts_of(matrix: object, reading: DatasetReading) -> tuple[str, Parts]:
    source, limit = "The matrix", Reading(max_bytes=reading.max_bytes)
    if objects.is_anndata(matrix):
        return "The AnnData", objects.from_anndata("The AnnData", matrix, reading)
    if reading.combine and isinstance(matrix, str | os.PathLike) and objects.is_h5ad_on_disk(matrix):
        return label(matrix), objects.from_h5ad(label(matrix), Path(matrix).expanduser(), reading)
    if isinstance(matrix, SOURCE_TYPES):
        file = unpacked(matrix, limit)
        if file.content.startswith(objects.HDF5):
            most = min(reading.max_bytes, file.max_bytes or reading.max_bytes)
            return file.name, objects.from_h5ad(file.name, file.content, replace(reading, max_bytes=most))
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
    reading = replace(reading, values=reading.values or like.kind)
    outcome = like.outcome.filled
    if outcome is None or reading.class_column or reading.outcome or reading.time:
        return reading
    if isinstance(outcome, Classes):
        return replace(reading, class_column=outcome.name if outcome.name in headings else None)
    if isinstance(outcome, Survival):
        return replace(reading, time=outcome.name, event=outcome.event_name)
    return replace(reading, outcome=outcome.name)


def _recodings(found: Measurements, own: Outcome) -> list[int]:
    """The features that are the outcome again. The gene TP53 beside the classes TP53 is none."""
    if (outcome := own.filled) is None:
        return []
    columns = {name.casefold(): column for name, column in outcome.columns().items()}
    named = [
        (row, columns[name]) for row, name in enumerate(map(str.casefold, found.features)) if name in columns
    ]
    return [
        row
        for row, column in named
        if len(set(zip(column, found.values[row, own.known], strict=True))) == len(set(column))
        and (isinstance(outcome, Classes) or np.array_equal(column, found.values[row, own.known]))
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
    feature, shown = next(pair for pair in labels.items() if pair[0] != pair[1])
    notes.note(
        f"{len(labels):,} of {counted(len(found.features), 'feature')} have a label, such as "
        f"{quoted([shown])} for {quoted([feature])}."
    )
    return labels


def _name_strays(matrix: Table, sheet: Table, present: list[str], listed: list[str]) -> None:
    ours, theirs = matrix.within_sentence, sheet.within_sentence
    in_sheet, in_matrix = set(listed), set(present)
    strays = {
        f"in {ours} but not in {theirs}": [name for name in present if name not in in_sheet],
        f"in {theirs} but not in {ours}": [name for name in listed if name not in in_matrix],
    }
    for why, names in strays.items():
        if names:
            notes.note(f"Left out {counted(len(names), 'sample')} {why}: {quoted(names, 20)}.")
