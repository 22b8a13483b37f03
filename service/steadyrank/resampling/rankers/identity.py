"""Telling the user's rankers apart, so that an edited one cannot extend the experiment of another."""

import dis
import hashlib
import inspect
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

_WITHOUT_EFFECT = {"n_jobs", "verbose"}
_LIBRARIES = ("sklearn.", "scipy.", "numpy.")
_PLAIN = str | bytes | Number | range | slice | np.generic | PurePath | None
_COLLECTIONS = list | tuple | set | frozenset | Mapping | np.ndarray | pd.DataFrame | pd.Series | pd.Index


def described(thing: Any, within: tuple[Any, ...] = ()) -> str:
    """Text that tells rankers apart, and is the same in every process.

    It covers the parameters and methods of an estimator, and the code of a function with the data and the
    neighbouring functions that it names. `within` is what led here, which a part may refer back to.
    """
    if isinstance(thing, _PLAIN):
        return repr(thing)
    if any(thing is each for each in within):
        return "..."
    inner = partial(_arguments, within=(*within, thing))
    if _is_estimator(thing):
        given = {
            key: each for key, each in thing.get_params(deep=False).items() if key not in _WITHOUT_EFFECT
        }
        return f"{type(thing).__name__}({inner((), given)}){_own_code(type(thing))}"
    if _is_wrapper(thing):
        return inner([thing.__wrapped__], {})
    if isinstance(thing, partial):
        return f"partial({inner((thing.func, *thing.args), thing.keywords)})"
    if inspect.isfunction(thing):
        if str(thing.__module__).startswith(_LIBRARIES):
            return thing.__name__
        whole = inner((thing.__code__, thing.__defaults__, thing.__kwdefaults__), _used_by(thing))
        return f"{thing.__name__} #{_digest(whole.encode())}"
    if inspect.ismethod(thing):
        return f"method({inner((thing.__self__, thing.__func__), {})})"
    if isinstance(thing, CodeType):
        return inner((thing.co_code.hex(), thing.co_names, thing.co_consts), {})
    if isinstance(thing, list | tuple):
        return f"[{inner(thing, {})}]"
    if isinstance(thing, set | frozenset):
        return f"{{{', '.join(sorted(inner([each], {}) for each in thing))}}}"
    if isinstance(thing, Mapping):
        return f"{{{inner((), thing)}}}"
    if isinstance(thing, pd.DataFrame | pd.Series | pd.Index):
        labels = [axis.to_numpy() for axis in getattr(thing, "axes", ())]
        return f"table({inner([*labels, thing.to_numpy()], {})})"
    if isinstance(thing, np.ndarray):
        content = inner(thing.flat, {}).encode() if thing.dtype == object else thing.tobytes()
        return f"array {thing.shape} #{_digest(content)}"
    if _is_sparse(thing):
        cells = thing.tocoo()
        return f"sparse({inner([cells.row, cells.col, cells.data], {})})"
    if " at 0x" in repr(thing) or _holds_settings(thing):
        attributes = {"__call__": type(thing).__call__, **getattr(thing, "__dict__", {})}
        settings = {name: value for name, value in attributes.items() if _counts(value)}
        return f"{type(thing).__name__}({inner((), settings)})"
    return repr(thing)


def _used_by(function: FunctionType) -> dict[str, Any]:
    """What a function reads from outside itself, in its inner functions and comprehensions too."""
    names = set(_globals_of(function.__code__)) & function.__globals__.keys()
    used = {name: function.__globals__[name] for name in names}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            used[name] = cell.cell_contents
    # Another module's function counts by its code alone: what it reads may be a package's cache.
    for name, value in used.items():
        if inspect.isfunction(value) and value.__module__ != function.__module__:
            used[name] = [value.__code__]
    return {name: value for name, value in used.items() if _counts(value)}


def _globals_of(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_of(constant)


def _own_code(kind: type) -> str:
    """A digest of the methods of an estimator that is not a library's."""
    own = [each for each in kind.__mro__ if not each.__module__.startswith(_LIBRARIES)]
    methods = [
        inspect.unwrap(value) for each in own for value in vars(each).values() if inspect.isfunction(value)
    ]
    return f" #{_digest(described([each.__code__ for each in methods]).encode())}" if methods else ""


def _counts(value: Any) -> bool:
    """Data and code do. A module, a logger or a connection is no part of what a ranker is."""
    is_data = isinstance(value, _PLAIN | _COLLECTIONS) or _is_sparse(value) or _holds_settings(value)
    return is_data or isinstance(value, FunctionType | partial) or _is_estimator(value) or _is_wrapper(value)


def _holds_settings(value: Any) -> bool:
    is_record = isinstance(value, SimpleNamespace | Namespace) or is_dataclass(value)
    return is_record and not inspect.isclass(value) and hasattr(value, "__dict__")


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not inspect.isclass(value)


def _is_wrapper(value: Any) -> bool:
    """Whether it stands for a function, as a cached or a compiled one does."""
    return not inspect.isfunction(value) and inspect.isfunction(
        inspect.getattr_static(value, "__wrapped__", None)
    )


def _is_sparse(value: Any) -> bool:
    from scipy.sparse import issparse

    return bool(issparse(value))


def _arguments(positional: Iterable[Any], named: Mapping[Any, Any], within: tuple[Any, ...]) -> str:
    settings = sorted(f"{key}={described(value, within)}" for key, value in named.items())
    return ", ".join([*(described(each, within) for each in positional), *settings])


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=4).hexdigest()
