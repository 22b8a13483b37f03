"""An experiment's test on all samples. A version has one at most, which belongs to its recipe."""

from dataclasses import asdict, dataclass

import numpy as np
from sqlalchemy import Column, Connection, Row

from steadyrank.model.effects import AllSamplesTest, Effects, Meaning, Shuffling
from steadyrank.model.recipe import checked
from steadyrank.store.packing import NUMBER, pack, pack_names, unpack_names
from steadyrank.store.past import versions
from steadyrank.store.snapshot import Snapshot
from steadyrank.store.tables import all_samples_tests as table


@dataclass(frozen=True)
class About:
    """What is known of a test without reading its numbers."""

    meaning: Meaning
    shuffling: Shuffling
    data: str


def about(snapshot: Snapshot) -> About | None:
    def read() -> About | None:
        row = _row(snapshot, table.c.about, table.c.about_checksum)
        return checked(About, row.about) if row else None

    return snapshot.once(About, read) if snapshot.recipe else None


def load(snapshot: Snapshot) -> AllSamplesTest | None:
    def read() -> AllSamplesTest | None:
        row = _row(snapshot, *table.c)
        return unpacked(row) if row else None

    return snapshot.once(AllSamplesTest, read) if about(snapshot) else None


def unpacked(row: Row) -> AllSamplesTest:
    known, features = checked(About, row.about), unpack_names(row.features)
    *columns, scores, q_values = np.frombuffer(row.numbers, NUMBER).reshape(-1, len(features))
    effects = Effects(features, **dict(zip(Effects.COLUMNS, columns, strict=True)), meaning=known.meaning)
    edges = unpack_names(row.leading_edges) if row.leading_edges else ()
    return AllSamplesTest(effects, scores, q_values, known.shuffling, known.data, edges)


def put(connection: Connection, experiment: Row, test: AllSamplesTest) -> None:
    """Let it hold from the locked experiment's next change on, in the place of any other."""
    effects = test.effects
    numbers = np.array([*(getattr(effects, name) for name in Effects.COLUMNS), test.scores, test.q_values])
    row = {
        "about": asdict(About(effects.meaning, test.shuffling, test.data)),
        "features": pack_names(effects.features),
        "numbers": pack(numbers, NUMBER),
        "leading_edges": pack_names(test.leading_edges) if test.leading_edges else None,
    }
    retire(connection, experiment)
    versions.put(connection, table, experiment, row)


def retire(connection: Connection, experiment: Row) -> None:
    versions.retire(connection, table, experiment)


def _row(snapshot: Snapshot, *columns: Column) -> Row | None:
    return snapshot.sole_row(table, columns, "test on all samples", "shuffle")
