"""How an operation's arguments and result travel between the Python client and the service.

Both are MessagePack, with a table as an Arrow stream inside. A message never says which class to make:
the reader follows the operation's own annotations, and refuses whatever does not fit them.
"""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import IO, Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import msgpack
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from steadyrank.errors import InputError, SteadyrankError
from steadyrank.operations.catalogue import Operation
from steadyrank.operations.columns import TEXT

MEDIA_TYPE = "application/vnd.steadyrank+msgpack"
# A name with undecodable bytes travels as it is, to be refused in the words that a local store uses.
_TEXT = {"unicode_errors": "surrogatepass"}


class _Misfit(Exception):
    """A value is not of the type that was declared for it."""


_MALFORMED = (_Misfit, msgpack.UnpackException, ValueError, TypeError, OverflowError)


def write_request(operation: Operation[..., Any], arguments: Mapping[str, Any], file: IO[bytes]) -> None:
    """The arguments in one message. Then each item of an ``Iterable`` one in its own, and a closing nil."""
    streamed = _streamed(operation)
    given = {
        name: value
        for name, value in arguments.items()
        if name != streamed and value is not operation.parameters[name].default
    }
    file.write(_packed(given))
    for item in arguments[streamed] if streamed else ():
        file.write(_packed([item]))
    file.write(_packed(None))


def read_request(operation: Operation[..., Any], file: IO[bytes]) -> dict[str, Any]:
    """The arguments, with the model values made and the others still to be checked by their options."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    # No length that a message claims can be above the size of the whole.
    messages = msgpack.Unpacker(file, max_buffer_size=max(size, 1), strict_map_key=False, **_TEXT)
    given = _next(messages, dict[str, Any])
    for name, parameter in operation.parameters.items():
        hint = parameter.hint
        if name == _streamed(operation):
            given[name] = _items(messages, get_args(hint)[0])
        elif parameter.option.kind == "value" and name in given:
            given[name] = _checked(hint, given[name])
    return dict(given)


def pack_answer(result: object, notes: list[str]) -> bytes:
    return _packed([_as_arrow(result) if isinstance(result, pd.DataFrame) else result, notes])


def unpack_answer(operation: Operation[..., Any], content: bytes) -> tuple[Any, list[str]]:
    result, notes = msgpack.unpackb(content, strict_map_key=False, **_TEXT)
    hint = operation.result
    if hint is pd.DataFrame:
        text = {pa.string(): TEXT, pa.large_string(): TEXT}
        return pa.ipc.open_stream(result).read_all().to_pandas(types_mapper=text.get), notes
    return _checked(hint, result), notes


def _as_arrow(frame: pd.DataFrame) -> Any:
    table, sink = pa.Table.from_pandas(frame, preserve_index=False), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table, max_chunksize=1 << 20)
    return memoryview(sink.getvalue())


def _streamed(operation: Operation[..., Any]) -> str | None:
    for name, each in operation.parameters.items():
        is_value = operation.parameters[name].option.kind == "value"
        if is_value and get_origin(each.hint) is Iterable:
            return name
    return None


def _packed(value: object) -> bytes:
    return bytes(msgpack.packb(value, default=_plain, **_TEXT))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return {"dtype": value.dtype.str, "shape": value.shape, "bytes": value.tobytes()}
    if isinstance(value, np.generic):
        return value.item()
    return dict(value) if isinstance(value, Mapping) else list(value)


def _items(messages: Any, hint: Any) -> Iterator[Any]:
    while wrapped := _next(messages, tuple[hint] | None):
        yield wrapped[0]


def _next(messages: Any, hint: Any) -> Any:
    try:
        message = messages.unpack()
    except _MALFORMED:
        raise _malformed() from None
    return _checked(hint, message)


def _checked(hint: Any, value: Any) -> Any:
    try:
        return _made(hint, value)
    except SteadyrankError:
        raise
    except _MALFORMED:
        raise _malformed() from None


def _malformed() -> InputError:
    return InputError(
        "The message is cut short, or is not what this operation takes.\n"
        "Use the same release of steadyrank on the client and the service."
    )


def _made(hint: Any, value: Any) -> Any:
    """The value of type `hint` that `_plain` turned into `value`."""
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Any or hint is object:
        return value
    if origin is Annotated:
        return _made(parts[0], value)
    if origin is Union or origin is UnionType:
        for part in parts:
            with suppress(_Misfit):
                return _made(part, value)
        raise _Misfit
    if origin is Literal:
        _require(value in parts)
        return value
    if origin is NDArray:  # From NumPy 2.5 it is an alias that stays unexpanded.
        return _array(parts[0], **_of_type(dict, value))
    if origin is np.ndarray:
        return _array(get_args(parts[1])[0], **_of_type(dict, value))
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        hints = _fields(hint)
        _require(_of_type(dict, value).keys() == hints.keys())
        return hint(**{name: _made(hints[name], each) for name, each in value.items()})
    if origin is dict or origin is Mapping:
        return {_made(parts[0], key): _made(parts[1], each) for key, each in _of_type(dict, value).items()}
    if origin is not None:
        return _sequence(origin, parts, _of_type(list, value))
    if hint is float and type(value) is int:
        return float(value)
    return _of_type(NoneType if hint is None else hint, value)


def _sequence(origin: type, parts: tuple[Any, ...], values: list[Any]) -> Any:
    if origin is tuple and parts[-1] is not ...:
        _require(len(parts) == len(values))
        return tuple(map(_made, parts, values))
    if parts[0] is str:  # Lists of features are long.
        _require(set(map(type, values)) <= {str})
    else:
        values = [_made(parts[0], each) for each in values]
    return tuple(values) if origin is tuple else values


def _array(wanted: Any, /, dtype: Any, shape: Any, bytes: Any) -> Any:
    _require(isinstance(dtype, str) and len(dtype) == 3 and dtype[1] in "biuf")
    values = np.frombuffer(bytes, dtype).reshape(shape)
    if wanted is np.bool_:
        _require(values.dtype == np.bool_)
        return values.view(np.uint8) != 0
    return values.astype(wanted if isinstance(wanted, type) else values.dtype, casting="safe")


@cache
def _fields(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def _of_type(kind: type, value: Any) -> Any:
    _require(type(value) is kind)
    return value


def _require(fits: bool) -> None:
    if not fits:
        raise _Misfit
