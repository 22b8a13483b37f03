"""How names and numbers are held in blobs. This is part of the store's format."""

import hashlib
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike, NDArray

CODE = np.dtype("<i4")
NUMBER = np.dtype("<f8")


def pack_names(names: Sequence[str]) -> bytes:
    """Names hold no control characters, so a line break can part them."""
    return zlib.compress("\n".join(names).encode(), level=1)


def unpack_names(blob: bytes) -> list[str]:
    return zlib.decompress(blob).decode().split("\n")


def pack(values: NDArray[np.generic] | None, dtype: DTypeLike) -> bytes | None:
    return None if values is None else values.astype(dtype, copy=False).tobytes()


def digest(*parts: bytes | None) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(b"-" if part is None else b"%d:" % len(part))
        hashed.update(part or b"")
    return hashed.hexdigest()[:32]
