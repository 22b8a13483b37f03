"""Where operations run."""

import os
from collections.abc import Mapping
from typing import Any, Protocol, TypeVar

from steadyrank.analysis.catalogue import Operation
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
    return Local(Store(target))
