"""Random draws that a key alone decides.

A study is extended years after it began. NumPy does not promise that a seed keeps its stream from one
release to the next; a hash does.
"""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def random_keys(count: int, *key: object) -> NDArray[np.float64]:
    """`count` numbers, uniform on [0, 1)."""
    return _uniform(_digest(key, count))


def keys_by_name(names: Iterable[str], *key: object) -> NDArray[np.float64]:
    """A number for each name, uniform on [0, 1), whatever other names are drawn with it."""
    start = "".join(f"{part!s}\0" for part in key)
    return _uniform(b"".join([hashlib.shake_256(f"{start}{name}".encode()).digest(8) for name in names]))


def seed_of(*key: object) -> int:
    """A seed that any library takes."""
    return int(random_keys(1, *key)[0] * 2**31)


def _digest(key: tuple[object, ...], count: int) -> bytes:
    return hashlib.shake_256("\0".join(map(str, key)).encode()).digest(8 * count)


def _uniform(digest: bytes) -> NDArray[np.float64]:
    return (np.frombuffer(digest, "<u8") >> 11) / 2.0**53
