"""On a network file system, one host owns a SQLite file for writing.

Locks may not reach from host to host there, and two writers then lose each other's runs unnoticed. The
owner's name is kept beside the store, not in it: it must be settled before the store is made, and known
before the store is opened, since opening it for writing can roll back another host's transaction.
"""

import os
import shutil
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from steadyrank.errors import StoreError, quoted
from steadyrank.output.whole_files import whole_file
from steadyrank.spelling import command
from steadyrank.store.connections.failures import Unavailable

_NETWORK_TYPES = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "9p", "davfs", "webdav", "sshfs", "macfuse"),
    *("lustre", "gpfs", "beegfs", "ceph", "ceph-fuse", "glusterfs", "panfs", "wekafs", "dvs", "dfuse"),
    *("pvfs2", "gfs2", "ocfs2", "quobyte", "mfs", "juicefs", "gcsfuse", "s3fs", "rclone"),
}


def this_host() -> str:
    return socket.gethostname()


def is_on_network(path: Path) -> bool:
    """Whether a resolved path, which need not exist, is on a network or cluster file system."""
    import psutil

    holding = [each for each in psutil.disk_partitions(all=True) if path.is_relative_to(each.mountpoint)]
    if not holding:
        return path.drive.startswith("\\\\")  # Windows lists no mount for \\server\share.
    # Of two mounts on one folder, such as autofs and what it mounted, the later one is in effect.
    mount = max(reversed(holding), key=lambda each: len(each.mountpoint))
    return mount.fstype.removeprefix("fuse.") in _NETWORK_TYPES or "remote" in mount.opts.split(",")


class Ownership:
    """Who may write to one SQLite file. A file with no owner is free, unless it is on a network."""

    def __init__(self, path: Path, label: str) -> None:
        self._path, self._label = Path(os.path.realpath(path)), label
        self._record = self._path.with_name(f"{self._path.name}.owner") / "host"

    @property
    def owner(self) -> str | None:
        try:
            return self._record.read_text(encoding="utf-8").strip()
        except (FileNotFoundError, NotADirectoryError):
            return None

    @property
    def is_elsewhere(self) -> bool:
        return self.owner not in (None, this_host())

    def require(self) -> None:
        """Refuse unless this host may write. On a network, the first host to ask becomes the owner."""
        if self.owner is None:
            if not self._is_on_network:
                return
            self._claim()
        if (owner := self.owner) != this_host():
            raise StoreError(
                f"{self._label} is on a network file system, where two hosts that write can lose runs, and "
                f"it belongs to the host {quoted([owner])}. Nothing was changed.\n"
                f"To write from many hosts, run {command('serve')} or {command('watch')} there, or use "
                f"Postgres. If that host has stopped writing, run {command('db take-over')} here."
            )

    def take(self) -> str | None:
        """Make this host the owner. Returns the one before."""
        if (before := self.owner) is None:
            self._claim()
        with whole_file(self._record) as temporary:
            temporary.write_text(f"{this_host()}\n", encoding="utf-8")
        return before

    @contextmanager
    def undisturbed(self) -> Iterator[None]:
        """A read lock may not reach the owner's host, so refuse what was read across one of its writes."""
        before = self._path.stat()
        yield
        # Opening makes a network client ask the server again. Closing drops this process's locks, so
        # it is done only once the reading is over, and never on the host that writes.
        with self._path.open("rb") as file:
            after = os.fstat(file.fileno())
        if (before.st_mtime_ns, before.st_size) != (after.st_mtime_ns, after.st_size):
            raise Unavailable(f"Another host wrote to {self._label} while it was being read. Try again.")

    @cached_property
    def _is_on_network(self) -> bool:
        return is_on_network(self._path)

    def _claim(self) -> None:
        """A folder cannot be renamed onto one that holds a file, so of several hosts only one succeeds."""
        temporary = self._path.with_name(f".steadyrank-{uuid.uuid4().hex}")
        temporary.mkdir()
        try:
            (temporary / self._record.name).write_text(f"{this_host()}\n", encoding="utf-8")
            temporary.rename(self._record.parent)
        except OSError:
            shutil.rmtree(temporary, ignore_errors=True)
            if self.owner is None:
                raise
