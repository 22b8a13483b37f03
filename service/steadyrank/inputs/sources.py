"""Paths, folders, standard input and uploads, as unpacked bytes of a bounded size."""

import io
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import IO, TypeAlias

from steadyrank.errors import InputError, LimitError, UsageError
from steadyrank.model import fingerprints
from steadyrank.model.name_order import in_name_order
from steadyrank.spelling import option


@dataclass(frozen=True)
class Upload:
    """A file held in memory. Its name is only a label, and is never opened."""

    name: str
    content: bytes = field(repr=False)
    max_bytes: int | None = None
    """The limit of the service that received it, which no reading option can raise."""


Source: TypeAlias = str | os.PathLike[str] | Upload
SOURCE_TYPES = (str, os.PathLike, Upload)
STANDARD_INPUT = "standard input"

_CHUNK = 1 << 20
_HELD_ON_TRUST = 1 << 24
_PACKED = re.compile(r"\.(gz|bgz|bz2|xz|zst)$", re.IGNORECASE)
_EXTENSION = re.compile(r"(?<=.)\.[a-z][a-z0-9]{0,6}$", re.IGNORECASE)
_NOT_DATA = re.compile(r"^(\.|~\$|Thumbs\.db$|desktop\.ini$)|(~|\.lock)$")


def is_standard_input(source: Source) -> bool:
    return not isinstance(source, Upload) and os.fspath(source) == "-"


def label(source: Source) -> str:
    """What messages and the run's record call the source."""
    if is_standard_input(source):
        return STANDARD_INPUT
    name = source.name if isinstance(source, Upload) else os.fspath(source)
    return name.encode(errors="surrogateescape").decode(errors="replace")


def extension(name: str) -> str:
    """``.csv`` for ``run.CSV.gz``."""
    return PurePath(_PACKED.sub("", name)).suffix.lower()


def run_name(source: Source, name_from: str) -> str | None:
    """The name that a file gives its run. Standard input gives none."""
    if is_standard_input(source):
        return None
    path = PurePath(label(source))
    stem = _EXTENSION.sub("", _PACKED.sub("", path.name))
    if name_from == "stem":
        return stem
    if name_from == "path":
        return (path.parent / stem).as_posix()
    folder = (
        path.parent if isinstance(source, Upload) else PurePath(os.path.normpath(Path.cwd() / path.parent))
    )
    if not folder.name:
        raise UsageError(f"{path} has no folder to name its run after.\nGive {option('name_from', 'stem')}.")
    return folder.name


def files_of(sources: Iterable[Source]) -> list[Source]:
    """The sources, with each folder replaced by the files in it."""
    files: list[Source] = []
    for source in sources:
        with _named_failures(source):
            if isinstance(source, Upload) or is_standard_input(source) or not _path(source).is_dir():
                files.append(source)
                continue
            inside = [each for each in _path(source).iterdir() if not _NOT_DATA.search(each.name)]
            found = sorted(
                (each for each in inside if not each.is_dir()), key=lambda each: in_name_order(each.name)
            )
        if not found:
            raise InputError(
                f"{label(source)} is a folder with no files in it.\n"
                f"For a folder a run, give runs/*/top.csv and {option('name_from', 'folder')}."
            )
        files += found
    return files


def fingerprint(source: Source) -> str:
    """What tells later that a file is the one that a run was read from."""
    if isinstance(source, Upload):
        return fingerprints.of_upload(source.content)
    return "" if is_standard_input(source) else fingerprints.of_file(_path(source))


def content_of(source: Source, max_bytes: int) -> bytes:
    """The bytes of the source, unpacked."""
    from xopen import xopen

    def from_start() -> IO[bytes]:
        file.seek(0)
        return xopen(file, "rb", threads=0)

    name = label(source)
    with _named_failures(source), _opened(source, max_bytes) as file:
        size = file.seek(0, os.SEEK_END)
        check_size(name, size, max_bytes, "is")
        if (stream := from_start()) is file:
            return file.read(size)  # with no size, what is buffered and the rest are copied to join them
        try:
            # A large stream is measured first, and held only once it is known to fit.
            content = stream.read(_HELD_ON_TRUST)
            check_size(name, size := len(content), max_bytes)
            while chunk := stream.read(_CHUNK):
                check_size(name, size := size + len(chunk), max_bytes)
            return content if size == len(content) else from_start().read(size)
        except (LimitError, MemoryError):
            raise
        except Exception as error:  # each of xopen's back ends has an error of its own
            raise InputError(
                f"{name} is damaged or cut short, and cannot be unpacked.\nCopy or write it again."
            ) from error


def check_size(name: str, size: int, max_bytes: int, verb: str = "unpacks to") -> None:
    if size > max_bytes:
        raise LimitError(f"{name} {verb} more than the limit of {max_bytes:,} bytes.\n{_raise_the_limit()}")


@contextmanager
def fixed_limit(fix: str) -> Iterator[None]:
    """Where the user has no option that raises the size limit, say this instead."""
    try:
        yield
    except LimitError as error:
        raise LimitError(str(error).replace(_raise_the_limit(), fix)) from None


def _raise_the_limit() -> str:
    return f"If it is the right file, raise the limit with {option('max_bytes')}."


def _path(source: str | os.PathLike[str]) -> Path:
    if not os.fspath(source) or "\0" in os.fspath(source):
        raise InputError(f"{os.fspath(source)!r} is not a file name.")
    return Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises on a name like ~$run.xlsx)


@contextmanager
def _named_failures(source: Source) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{label(source)} cannot be read: {error.strerror or error}.") from error


@contextmanager
def _opened(source: Source, max_bytes: int) -> Iterator[IO[bytes]]:
    if isinstance(source, Upload):
        yield io.BytesIO(source.content)
    elif is_standard_input(source):
        yield from _spooled(sys.stdin.buffer, STANDARD_INPUT, max_bytes)
    else:
        # xopen believes a file's name, but a browser may have unpacked run.csv.gz. A descriptor has none.
        with (
            _path(source).open("rb") as named,
            io.BufferedReader(io.FileIO(named.fileno(), closefd=False)) as file,
        ):
            yield from [file] if _path(source).is_file() else _spooled(file, label(source), max_bytes)


def _spooled(pipe: IO[bytes], name: str, max_bytes: int) -> Iterator[IO[bytes]]:
    """A pipe has no size and cannot be read twice, so a long one waits on disk."""
    with tempfile.SpooledTemporaryFile(_HELD_ON_TRUST) as spool:
        while chunk := pipe.read(_CHUNK):
            check_size(name, spool.tell() + len(chunk), max_bytes, "is")
            spool.write(chunk)
        yield spool
