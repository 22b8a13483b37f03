"""How the file that a run was read from is known again, so that no output is written over it.

A fingerprint is a digest of the file's place, a colon, and a digest of its bytes. The first still fits
after an edit, and the second after a move or on another machine. Neither gives the path away.
"""

import hashlib
import os
from pathlib import Path

_DIGITS = 24


def of_file(path: str | os.PathLike[str]) -> str:
    """Empty for what is no regular file, such as a pipe, which can be read only once."""
    real = Path(os.path.realpath(path))
    if not real.is_file():
        return ""
    with real.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()[:_DIGITS]
        # All empty files have the same bytes.
        return f"{_digest(os.fsencode(real))}:{content if file.tell() else ''}"


def of_upload(content: bytes) -> str:
    """Of a file whose place is not known."""
    return f":{_digest(content) if content else ''}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS]
