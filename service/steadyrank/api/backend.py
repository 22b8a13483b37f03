"""Where operations run."""

import os
from collections.abc import Mapping
from typing import Any, Protocol, TypeVar

from steadyrank.errors import SteadyrankError
from steadyrank.operations.catalogue import Operation
from steadyrank.store.database import Store

R = TypeVar("R")

DEFAULT_TARGET = "steadyrank.db"


class Backend(Protocol):
    @property
    def label(self) -> str:
        """Where it is, without any secret."""

    def run(self, operation: Operation[..., R], arguments: Mapping[str, Any]) -> R:
        """Run an operation with arguments that its `bind` has checked."""

    def close(self) -> None: ...


class Local:
    """A store that this process opens itself."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.label = store.target.label

    def run(self, operation: Operation[..., R], arguments: Mapping[str, Any]) -> R:
        return operation.run(self.store, arguments)

    def close(self) -> None:
        self.store.close()


def connect(target: str | os.PathLike[str] | None, token: str | None) -> Backend:
    if target is None:
        target = os.environ.get("STEADYRANK_DB") or DEFAULT_TARGET
    if isinstance(target, str) and target.strip().lower().startswith(("http://", "https://")):
        from steadyrank.transport.client import Remote

        return Remote(target, token)
    return Local(Store(target))


def is_served(operation: Operation[..., Any]) -> bool:
    """Whether a request may run it. Tokens, and the database as a whole, are for whoever runs the service."""
    return operation.name in ("db_check", "db_rebuild") or not operation.name.startswith(("db_", "token_"))


def local_store(backend: Backend, command: str) -> Store:
    """The store itself, for a command that a service does not offer."""
    if not isinstance(backend, Local):
        raise not_served(command, backend.label)
    return backend.store


def not_served(command: str, address: str) -> SteadyrankError:
    return SteadyrankError(
        f"`{command}` does not work through a service ({address}).\n"
        "Run it on the service's machine, with --db naming the store itself."
    )
