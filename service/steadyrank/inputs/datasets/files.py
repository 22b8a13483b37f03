"""Opening a study's matrix and its sample sheet, whatever holds them."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from steadyrank import notes
from steadyrank.errors import InputError, UsageError, quoted
from steadyrank.inputs.datasets import geo, objects
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.datasets.objects import Parts
from steadyrank.inputs.formats.containers import load, unpacked
from steadyrank.inputs.formats.workbook import ZIP
from steadyrank.inputs.reading import EVERY_SHEET, Reading
from steadyrank.inputs.sources import SOURCE_TYPES, Upload, label
from steadyrank.inputs.tables.table import Table
from steadyrank.spelling import option

_FAR_LARGER = 5


class Sheets(dict[str, Table]):
    """A workbook's sheets, of which the one that names the samples is the sample sheet."""


def parts_of(matrix: object, reading: DatasetReading) -> tuple[str, Parts]:
    """What messages call the matrix, and what it holds."""
    source, limit = "The matrix", Reading(max_bytes=reading.max_bytes)
    if objects.is_anndata(matrix):
        return "The AnnData", objects.from_anndata("The AnnData", matrix, reading)
    if isinstance(matrix, str | os.PathLike):
        objects.refuse_zarr(label(matrix), matrix)
        if reading.combine and objects.is_h5ad_on_disk(matrix):
            return label(matrix), objects.from_h5ad(label(matrix), Path(matrix).expanduser(), reading)
    file = unpacked(matrix, limit) if isinstance(matrix, SOURCE_TYPES) else None
    if file and file.content.startswith(objects.HDF5):
        most = min(reading.max_bytes, file.max_bytes or reading.max_bytes)
        return file.name, objects.from_h5ad(file.name, file.content, replace(reading, max_bytes=most))
    if reading.layer is not None:
        raise UsageError(f"{option('layer')} chooses among an AnnData's values, and this is a plain table.")
    if file and file.content.startswith(ZIP):
        return file.name, _of_a_workbook(file, limit, reading.sheet)
    if reading.sheet is not None:
        raise UsageError(
            f"{option('sheet')} chooses among a workbook's sheets. A sample sheet goes in "
            f"{option('samples')}."
        )
    if file:
        return file.name, Parts(load(file, limit, "several"), geo.sheet_in(file.name, file.content))
    objects.check_frame(source, matrix, reading.max_bytes)
    return source, Parts(matrix)


def sample_sheet(samples: object, max_bytes: int) -> tuple[str, object]:
    """What messages call a sample sheet, and what it holds."""
    if not isinstance(samples, SOURCE_TYPES):
        return "The sample sheet", samples
    file = unpacked(samples, limit := Reading(max_bytes=max_bytes))
    if file.content.startswith(ZIP):
        return file.name, Sheets(load(file, replace(limit, sheet=EVERY_SHEET)))
    return file.name, geo.sheet_in(file.name, file.content) or load(file, limit, "several")


def is_same(matrix: object, samples: object) -> bool:
    if isinstance(matrix, Upload) and isinstance(samples, Upload):
        return matrix.content == samples.content
    if isinstance(matrix, str | os.PathLike) and isinstance(samples, str | os.PathLike):
        return os.path.normpath(matrix) == os.path.normpath(samples)
    return matrix is samples


def _of_a_workbook(file: Upload, limit: Reading, wanted: str | None) -> Parts:
    tables: Mapping[str, Table] = load(file, replace(limit, sheet=EVERY_SHEET))
    sizes = {name: len(table) * len(table.numeric) for name, table in tables.items()}
    largest, *smaller = sorted(tables, key=lambda name: -sizes[name])
    if wanted is None and smaller:
        if sizes[largest] <= _FAR_LARGER * sizes[smaller[0]]:
            raise InputError(
                f"{file.name}: any of the sheets {quoted([largest, *smaller], 12)} may hold the matrix.\n"
                f"Say which, as with {option('sheet', largest)}."
            )
        notes.note(
            f"{file.name}: the matrix is the sheet {quoted([largest])}. {option('sheet')} takes another."
        )
    others = {
        name: table for name, table in tables.items() if name.casefold() != (wanted or largest).casefold()
    }
    own = [table for name, table in tables.items() if name not in others]
    return Parts(own[0] if own else load(file, replace(limit, sheet=wanted)), Sheets(others) or None)
