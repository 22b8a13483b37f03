"""Where operations are sent: to a store that this process opens, or to a service."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from steadyrank import spelling
from steadyrank.errors import ConflictError, InputError, SteadyrankError
from steadyrank.operations.catalogue import Arguments, Operation
from steadyrank.store.database import Store

R = TypeVar("R")

_NOTHING_STORED = "Nothing was stored."


class Client(ABC):
    label: str
    """Where the store is, without any secret."""

    def call(self, operation: Operation[..., R], /, *args: Any, **kwargs: Any) -> R:
        """Run any operation, with its options as a user gives them: experiments go by name."""
        arguments = operation.bind(*args, **kwargs)
        return operation.run(self, arguments) if operation.on_client else self.run(operation, arguments)

    @abstractmethod
    def run(self, operation: Operation[..., R], arguments: Arguments) -> R:
        """Run an operation where the store is, with arguments that its `bind` has checked."""

    def local_store(self, command: str) -> Store:
        """The store itself, for a command that a service does not offer."""
        raise self.not_served(command)

    def not_served(self, command: str) -> SteadyrankError:
        return SteadyrankError(
            f"{spelling.command(command)} does not work through a service ({self.label}).\n"
            "Run it on the service's machine, on the store itself."
        )

    @abstractmethod
    def close(self) -> None: ...


class Local(Client):
    """A store that this process opens itself."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.label = store.target.label

    def run(self, operation: Operation[..., R], arguments: Arguments) -> R:
        return operation.run(self.store, arguments)

    def local_store(self, command: str) -> Store:
        return self.store

    def close(self) -> None:
        self.store.close()


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Add to the first line of an error about the input that none of it was stored."""
    try:
        yield
    except (InputError, ConflictError) as error:
        if _NOTHING_STORED not in str(error):
            cause, line_break, fix = str(error).partition("\n")
            error.args = (f"{cause} {_NOTHING_STORED}{line_break}{fix}",)
        raise
