"""A matrix of measurements, its sample sheet and its labels, put together as a data set."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from steadyrank import limits, notes
from steadyrank.errors import InputError, LimitError, UsageError, counted, quoted
from steadyrank.inputs.datasets import (
    files,
    headings,
    long_table,
    matrices,
    objects,
    own_sheet,
    repeated_features,
    sample_matching,
    spellings,
)
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.datasets.combining import combined
from steadyrank.inputs.datasets.library_sizes import read_library_sizes
from steadyrank.inputs.datasets.matrices import Measurements
from steadyrank.inputs.datasets.objects import Parts
from steadyrank.inputs.datasets.outcomes import USUAL, own_outcome
from steadyrank.inputs.datasets.sheets import declared_types, one_row_each, sheet_of, without_placeholders
from steadyrank.inputs.datasets.value_kinds import kind_of, whole_counts
from steadyrank.inputs.formats.containers import table_of
from steadyrank.inputs.labels import labels_beside, read_labels, symbol_column
from steadyrank.inputs.tables.known_columns import key
from steadyrank.inputs.tables.name_columns import cleaned, names_in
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
    source, parts = files.parts_of(matrix, reading)
    has_sheet = samples is not None and not files.is_same(matrix, samples)
    if has_sheet and parts.is_combined:
        raise UsageError(
            "An AnnData's cells are combined by its own obs.\nPut the columns there, and leave out "
            f"{option('samples')}."
        )
    table = table_of(source, objects.upright(parts.matrix) if has_sheet else parts.matrix).row_as_header()
    if not len(table) and isinstance(parts.sheet, Table):
        fix = f"Give the series' file of counts as the matrix, and this one as {option('samples')}."
        raise table.error("it describes the samples, but holds no values", fix)
    _check_filled(table, "names and numbers")
    described = files.sample_sheet(samples, reading.max_bytes) if has_sheet else (source, parts.sheet)
    settled = _settled(reading, like, table.header)
    if isinstance(parts.sheet, files.Sheets) and not has_sheet and own_sheet.has_own_sheet(table, settled):
        described = source, None
    table, sheet, sample_column, ids, quantity = _joined(matrices.without_decoys(table), *described, settled)
    reading = _settled(reading, like, sheet.header)
    types = declared_types(parts.matrix if described[1] is None else described[1])
    outcome_keys = set(map(key, reading.outcome_columns)) or USUAL
    sheet, sample_column = one_row_each(
        without_placeholders(sheet, sample_column), sample_column, outcome_keys
    )
    listed = names_in(sheet, sample_column, "sample").of().tolist()
    row_of = {name: row for row, name in enumerate(listed)}
    if ids is None:
        found = matrices.samples_in_columns(table, row_of, reading)
    else:
        found = matrices.samples_in_rows(table, ids, row_of, reading)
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
    some = [quantity] if quantity else kept
    has_intensities = 2 * sum("intensity" in name.lower() for name in some) > len(some)
    layout: Values | None = "counts" if found.from_counter else "intensities" if has_intensities else None
    kind = reading.values or parts.kind or kind_of(source, found.values, layout)
    found = replace(found, labels={} if like else _labels(found, source, parts, labels, reading.max_bytes))
    if kind == "counts":
        found = found.without(None, whole_counts(source, found.features, found.values).tolist())
    features, values, named = repeated_features.once_each(
        found.features, found.values, found.labels, reading.duplicates, zero_is_missing=kind == "intensities"
    )
    covariates = _covariates(reading.covariates, about, outcome)
    read = LabelledMatrix(
        features, kept, np.ascontiguousarray(values), outcome, about, kind, named, covariates=covariates
    )
    return read, parts.is_combined


def _joined(
    table: Table, source: str, given: object, reading: DatasetReading
) -> tuple[Table, Table, int, int | None, str]:
    """The matrix and the sheet, with the same names for the samples, and the column of those in each.

    The matrix's is None where they are its header. Last comes what its headings call the values.
    """
    sheet = None if given is None else sample_matching.sheet_table(source, given, table)
    if sheet is not None:
        _check_sheet(sheet)
    names, quantity = set() if sheet is None else sample_matching.names_anywhere(sheet), reading.columns or ""
    if long := long_table.widened(table, names, reading):
        table, sheet, reading = long[0], sheet or long[1], replace(reading, columns=None)
        _check_sheet(sheet)
    if sheet is None:
        table, sheet, ids = own_sheet.parted(table, reading)
        _check_sheet(sheet)
        return table, sheet, 0, ids, quantity
    if reading.columns:
        table = headings.holding(table, reading.columns)
    else:
        table, quantity = headings.with_sample_names(table, names)
    return table, *sample_matching.join(table, spellings.respelt(table, sheet)), quantity


def _check_sheet(sheet: Table) -> None:
    _check_filled(sheet, "a column of samples and a column with their outcome")
    if max(len(sheet), len(sheet.header) - 1) > limits.SAMPLES:
        raise LimitError(f"{sheet.source} has more than {limits.SAMPLES:,} samples, which is the limit.")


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
