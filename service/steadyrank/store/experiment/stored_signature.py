"""Reading an experiment's signature, and whether it still holds for the data."""

from functools import partial

from sqlalchemy import Column, Row

from steadyrank.model.locked import LockedModel
from steadyrank.model.signature import HeldOut, Validation
from steadyrank.store.experiment import signature_rows
from steadyrank.store.freshness import outdated, samples_of
from steadyrank.store.snapshot import Snapshot
from steadyrank.store.tables import signatures as table


def validation(snapshot: Snapshot) -> Validation | None:
    row = _row(snapshot, table.c.validation, table.c.validation_checksum)
    return signature_rows.validation_in(row) if row else None


def model(snapshot: Snapshot) -> LockedModel | None:
    row = _row(snapshot, table.c.model, table.c.model_checksum)
    return snapshot.once(LockedModel, lambda: signature_rows.model_in(row)) if row else None


def held_out(snapshot: Snapshot) -> HeldOut | None:
    """None also where the samples' names are withheld."""
    row = _row(snapshot, table.c.held_out, table.c.checksum)
    return signature_rows.held_out_in(row) if row else None


def is_stale(snapshot: Snapshot) -> bool:
    """Where the data or the names are gone, it goes by what was known until then."""
    row = _row(snapshot, table.c.validation, table.c.validation_checksum, table.c.held_out, table.c.checksum)
    if row is None or outdated(snapshot):
        return row is not None
    if (linked := samples_of(snapshot)) is None:
        return signature_rows.validation_in(row).data in snapshot.withheld.stale_signatures
    return not snapshot.once(
        "signature holds", lambda: signature_rows.is_made_from(row, linked, snapshot.recipe)
    )


def _row(snapshot: Snapshot, *columns: Column) -> Row | None:
    read = partial(snapshot.sole_row, table, columns, "signature", "signature")
    return snapshot.once((table.name, *(each.name for each in columns)), read)
