"""CRC-32s of what is stored, against which everything that is read is checked. They are part of the format.

Feature names are compressed by zlib, which has a checksum of its own.
"""

import json
import struct
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any
from zlib import crc32

from sqlalchemy import BigInteger, Column, Row, Table
from sqlalchemy.dialects.sqlite import DATETIME

from steadyrank.errors import StoreError

_SHORTEST_HEAD = 256
_CRC = struct.Struct("<I")


class DamageError(StoreError):
    """The store does not hold the bytes that were written to it."""


class CheckedTime(DATETIME):
    """SQLite keeps a time as text. One that cannot be read is damaged."""

    def result_processor(self, dialect: object, coltype: object) -> Callable[[Any], datetime | None]:
        def read(text: Any) -> datetime | None:
            try:
                return None if text is None else datetime.fromisoformat(text)
            except (TypeError, ValueError):
                raise DamageError(
                    "The store is damaged: a time cannot be read. Go back to a backup."
                ) from None

        return read


def checksum(*parts: object) -> int:
    """Of bytes, and of anything that JSON can hold."""
    crc = 0
    for part in parts:
        crc = crc32(part if isinstance(part, bytes) else json.dumps(part).encode(), crc)
    return crc


def checksum_column(*covered: str, name: str = "checksum") -> Column[int]:
    """A column that an INSERT fills by itself. It is null in a row that an upgrade found damaged."""

    def of_new_row(context: Any) -> int:
        return checksum(*map(context.get_current_parameters().get, covered))

    return Column(name, BigInteger, default=of_new_row, info={"covers": covered})


def is_whole(table: Table, row: Row | Mapping[str, Any]) -> bool:
    """Whether the row agrees with each checksum that was fetched with it."""
    values = row._asdict() if isinstance(row, Row) else row
    for name, stored in values.items():
        if name.endswith("_checksums"):
            if not heads_agree(values[name.removesuffix("_checksums")], stored):
                return False
        elif (covered := table.c[name].info.get("covers") if name in table.c else None) and (
            checksum(*(values[each] for each in covered)) != stored
        ):
            return False
    return True


def head_length(wanted: int) -> int:
    """How many bytes to fetch of a blob, so that the first `wanted` can be checked."""
    return max(_SHORTEST_HEAD, 1 << (wanted - 1).bit_length())


def of_heads(blob: bytes | None) -> bytes:
    """The CRCs of the first 256, 512, 1,024... bytes, ending with that of the whole blob. None has none."""
    if blob is None:
        return b""
    view, start, end, crcs = memoryview(blob), 0, _SHORTEST_HEAD, [0]
    while not start or start < len(blob):
        crcs.append(crc32(view[start:end], crcs[-1]))
        start, end = end, 2 * end
    return b"".join(map(_CRC.pack, crcs[1:]))


def heads_agree(blob: object, checksums: object, fetched: int | None = None) -> bool:
    """Whether a blob, or what came of asking for its first `fetched` bytes, is what was stored."""
    if not isinstance(checksums, bytes) or not isinstance(blob, bytes | None):
        return False
    if not checksums:
        return blob is None
    last = len(checksums) - _CRC.size
    start = last if fetched is None else min(last, _CRC.size * (fetched // _SHORTEST_HEAD // 2).bit_length())
    return checksums[start : start + _CRC.size] == _CRC.pack(crc32(blob or b""))
