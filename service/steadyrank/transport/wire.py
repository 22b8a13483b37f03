"""How an operation's arguments and result travel between the Python client and the service.

Both are MessagePack, with a table as an Arrow stream inside. A message never says which class to make:
msgspec follows the operation's own annotations, and refuses whatever does not fit them. It takes no union of
dataclasses, so a value of several kinds is annotated with their base class, as an `Outcome` is.
"""

import dataclasses
import os
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import IO, Any, get_args, get_origin

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from steadyrank import notes
from steadyrank.errors import InputError, SteadyrankError, quoted
from steadyrank.operations.catalogue import Operation
from steadyrank.operations.columns import TEXT

MEDIA_TYPE = "application/vnd.steadyrank+msgpack"
INTERFACE_HEADER = "Steadyrank-Interface"
"""Who will read the messages of the answer: see `spelling`."""

_LENGTH = struct.Struct(">Q")


class _Array(msgspec.Struct):
    dtype: str
    shape: list[int]
    content: memoryview


def write_request(operation: Operation[..., Any], arguments: Mapping[str, Any], file: IO[bytes]) -> None:
    """The arguments in one frame. Then each item of an ``Iterable`` one in its own, and an empty frame."""
    streamed = _streamed(operation)
    given = {
        name: value
        for name, value in arguments.items()
        if name != streamed and value is not operation.parameters[name].default
    }
    _write_frame(file, _encoded(given))
    for item in arguments[streamed] if streamed else ():
        _write_frame(file, _encoded(item))
    _write_frame(file, b"")


def read_request(operation: Operation[..., Any], file: IO[bytes]) -> dict[str, Any]:
    """The arguments, with the model values made and the others still to be checked by their options."""
    frames, values = _frames(file), _values(operation)
    encoded = _decoded(next(frames, b""), dict[str, msgspec.Raw])
    given = {name: _decoded(each, values.get(name, Any)) for name, each in encoded.items()}
    if streamed := _streamed(operation):
        given[streamed] = (_decoded(frame, get_args(values[streamed])[0]) for frame in frames)
    return given


def pack_answer(result: object, said: Sequence[str]) -> bytes:
    return _encoded([result, [(str(each), type(each).__name__) for each in said]])


def unpack_answer(operation: Operation[..., Any], content: bytes) -> tuple[Any, list[str]]:
    result, said = _decoded(content, tuple[msgspec.Raw, list[tuple[str, str]]])
    return _decoded(result, operation.result), [notes.KINDS.get(kind, str)(text) for text, kind in said]


def _values(operation: Operation[..., Any]) -> dict[str, Any]:
    """The types of the parameters that take model values."""
    return {
        name: parameter.hint
        for name, parameter in operation.parameters.items()
        if parameter.option.kind == "value"
    }


def _streamed(operation: Operation[..., Any]) -> str | None:
    return next((name for name, hint in _values(operation).items() if get_origin(hint) is Iterable), None)


def _write_frame(file: IO[bytes], content: bytes) -> None:
    file.write(_LENGTH.pack(len(content)))
    file.write(content)


def _frames(file: IO[bytes]) -> Iterator[bytes]:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    while True:
        with _refusing_misfits():
            (length,) = _LENGTH.unpack(file.read(_LENGTH.size))
            if length > size - file.tell():
                raise ValueError("a frame ends early")
        if not length:
            return
        yield file.read(length)


def _encoded(value: object) -> bytes:
    try:
        return msgspec.msgpack.encode(value, enc_hook=_plain)
    except UnicodeEncodeError as error:
        raise InputError(f"{quoted([error.object])} holds a character that is not text. Remove it.") from None


def _decoded(content: bytes | msgspec.Raw, hint: Any) -> Any:
    with _refusing_misfits():
        return _decoder(hint).decode(content)


@cache
def _decoder(hint: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(hint, dec_hook=_made)


@contextmanager
def _refusing_misfits() -> Iterator[None]:
    try:
        yield
    except SteadyrankError:
        raise
    except (msgspec.DecodeError, struct.error, ValueError, OverflowError, RecursionError) as error:
        cause: BaseException | None = error
        while cause := cause and cause.__cause__:
            if isinstance(cause, SteadyrankError):  # A model value refused itself.
                raise cause from None
        raise InputError(
            f"The message is cut short, or is not what this operation takes ({str(error)[:200]}).\n"
            "Use the same release of steadyrank on the client and the service."
        ) from None


def _plain(value: Any) -> Any:
    """What msgspec cannot encode by itself."""
    if isinstance(value, pd.DataFrame):
        table, sink = pa.Table.from_pandas(value, preserve_index=False), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as out:
            out.write_table(table, max_chunksize=1 << 20)
        return memoryview(sink.getvalue())
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return _Array(value.dtype.str, list(value.shape), memoryview(value.tobytes()))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str):
        return str(value)
    return dict(value) if isinstance(value, Mapping) else list(value)


def _made(hint: Any, value: Any) -> Any:
    """What msgspec cannot decode by itself."""
    if hint is object:
        return value
    if hint is pd.DataFrame:
        text = {pa.string(): TEXT, pa.large_string(): TEXT}
        return pa.ipc.open_stream(value).read_all().to_pandas(types_mapper=text.get)
    if get_origin(hint) is np.ndarray:
        return _array(msgspec.convert(value, _Array), get_args(get_args(hint)[1])[0])
    for kind in hint.__subclasses__():
        if dataclasses.is_dataclass(kind) and {each.name for each in dataclasses.fields(kind)} == set(value):
            return msgspec.convert(value, kind, dec_hook=_made)
    raise ValueError(f"no kind of {hint.__name__} has these fields")


def _array(sent: _Array, wanted: Any) -> Any:
    if len(sent.dtype) != 3 or sent.dtype[1] not in ("b" if wanted is np.bool_ else "biuf"):
        raise ValueError("an array is of another type")
    values = np.frombuffer(sent.content, sent.dtype).reshape(sent.shape)
    if values.dtype == np.bool_:
        values = values.view(np.uint8) != 0
    is_exact = isinstance(wanted, type) and wanted in np.sctypeDict.values()
    return values.astype(wanted if is_exact else values.dtype, casting="safe")
