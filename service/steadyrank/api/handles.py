"""What the handles share: a backend, and methods made from operations."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

from steadyrank.api.backend import Backend
from steadyrank.errors import ConflictError, InputError
from steadyrank.operations.catalogue import Operation

P = ParamSpec("P")
R = TypeVar("R")

_NOTHING_STORED = "Nothing was stored."


class Handle:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def call(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run any operation."""
        return self.backend.run(operation, operation.bind(*args, **kwargs))


class NamedHandle(Handle):
    def __init__(self, backend: Backend, name: str) -> None:
        super().__init__(backend)
        self.name = name

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} in {self.backend.label}>"


def project_method(operation: Operation[P, R]) -> Callable[Concatenate[Handle, P], R]:
    """The operation as a method of a project."""

    def method(self: Handle, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.call(operation, *args, **kwargs)

    _document(method, operation, skip=0)
    return method


def named_method(operation: Operation[Concatenate[str, P], R]) -> Callable[Concatenate[NamedHandle, P], R]:
    """The operation as a method of the experiment or data set that is its first parameter."""

    def method(self: NamedHandle, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.call(operation, self.name, *args, **kwargs)

    _document(method, operation, skip=1)
    return method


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


def _document(method: Any, operation: Operation[..., Any], skip: int) -> None:
    own = [
        each.replace(annotation=each.annotation.__origin__)
        for each in operation.signature.parameters.values()
    ][skip:]
    self = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    options = "".join(f"\n    {each.name}: {operation.parameters[each.name].option.help}" for each in own)
    columns = "".join(f"\n    {column.name}: {column.help}" for column in operation.columns)
    method.__name__ = method.__qualname__ = operation.name
    method.__signature__ = operation.signature.replace(parameters=[self, *own])
    method.__doc__ = (
        operation.help + (options and f"\n\nArgs:{options}") + (columns and f"\n\nColumns:{columns}")
    )
