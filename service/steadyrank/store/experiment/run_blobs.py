"""A run's list and scores as rows: writing them, and mending them from a good copy."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, Table, bindparam, delete, insert, select, update

from steadyrank.store.experiment.batch import PackedRun
from steadyrank.store.integrity import checksums
from steadyrank.store.packing import CODE, digest, pack
from steadyrank.store.tables import run_lists, run_scores, runs

_BLOBS = {
    table: select(table).filter_by(run_id=bindparam("run")).execution_options(blobs=True)
    for table in (run_lists, run_scores)
}


@dataclass(frozen=True)
class CodedRun:
    """A run of a batch, with its experiment's codes for its features."""

    run: PackedRun
    codes: NDArray[np.int32]

    @cached_property
    def columns(self) -> dict[str, Any]:
        """What its row of `runs` says of its content."""
        depth, size, tied = self.run.depth, len(self.codes), int(self.run.tied.sum())
        members, ordering = digest(pack(np.sort(self.codes), CODE)), digest(pack(self.codes[:depth], CODE))
        scores = (self.run.score_blobs[part] for part in ("directions", "scores", "statistics"))
        return {
            "depth": depth,
            "size": size,
            "tied": tied,
            "checksum": depth + size + tied,
            "members": members,
            "ordering": ordering,
            "content": digest(members.encode(), ordering.encode(), *scores),
        }

    def write(self, connection: Connection, run_id: int) -> None:
        tied = np.packbits(self.run.tied).tobytes() if self.run.tied.any() else None
        _insert(connection, run_lists, run_id, {"tied": tied, "codes": pack(self.codes, CODE)})
        _insert(connection, run_scores, run_id, self.run.score_blobs)

    def write_over(self, connection: Connection, run_id: int) -> None:
        """Mend a damaged run of the same content, for every version that has it."""
        for table in (run_lists, run_scores):
            connection.execute(delete(table).filter_by(run_id=run_id))
        connection.execute(update(runs).filter_by(id=run_id), self.columns)
        self.write(connection, run_id)


def is_whole(connection: Connection, run: Row) -> bool:
    """Whether the run's list and scores are still the bytes that were stored."""
    for table, query in _BLOBS.items():
        row = connection.execute(query, {"run": run.id}).first()
        if row is None or not checksums.is_whole(table, row):
            return False
    return run.checksum == run.depth + run.size + run.tied


def _insert(connection: Connection, table: Table, run_id: int, blobs: Mapping[str, bytes | None]) -> None:
    sums = {f"{part}_checksums": checksums.of_heads(blob) for part, blob in blobs.items()}
    connection.execute(insert(table), {"run_id": run_id, **blobs, **sums})
