"""A request's options and files, read within the size limits."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import IO, Any, TypeVar
from urllib.parse import parse_qsl

from python_multipart.exceptions import FormParserError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from steadyrank import spelling
from steadyrank.errors import LimitError, UsageError, quoted
from steadyrank.inputs import Upload

T = TypeVar("T")

OPTION_BYTES = 10 * 1000**2
"""The limit of a request that carries no data."""
MOST_FILES = 500
MOST_FIELDS = 2000
_MOST_LEVELS = 20
_HELD_IN_MEMORY = 1 << 20


@dataclass
class Asked:
    options: dict[str, Any] = field(default_factory=dict)
    files: dict[str, list[UploadFile]] = field(default_factory=lambda: defaultdict(list))

    def add(self, pairs: Iterable[tuple[str, Any]]) -> None:
        """Options from one part of the request. One that it repeats is a list."""
        grouped = defaultdict(list)
        for name, value in pairs:
            grouped[name].append(value)
        if twice := grouped.keys() & self.options.keys():
            raise UsageError(f"The option {quoted(sorted(twice))} is given in two places.")
        self.options |= {name: values if values[1:] else values[0] for name, values in grouped.items()}

    def uploads(self, max_bytes: int) -> dict[str, list[Upload]]:
        return {
            slot: [Upload(_file_name(each), each.file.read(), max_bytes) for each in files]
            for slot, files in self.files.items()
        }


@asynccontextmanager
async def asked(request: Request, max_bytes: int) -> AsyncIterator[Asked]:
    """What the query and the body hold. The body is a JSON object or a form, if there is one."""
    found = Asked()
    _pairs(request.scope["raw_path"])  # Only to refuse a name that is not UTF-8.
    found.add(_pairs(request.scope["query_string"]))
    kind = request.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if request.method == "POST" and kind == "multipart/form-data":
        form = await _within(request, max_bytes, _form)
        try:
            fields = []
            for name, value in form.multi_items():
                if isinstance(value, UploadFile):
                    found.files[name].append(value)
                elif name == "options":
                    found.add(_json_object(value).items())
                else:
                    fields.append((name, value))
            found.add(fields)
            yield found
        finally:
            await form.close()
        return
    if request.method == "POST" and (
        body := await _within(request, min(max_bytes, OPTION_BYTES), Request.body)
    ):
        if kind == "application/json":
            found.add(_json_object(body).items())
        elif kind == "application/x-www-form-urlencoded" and re.match(rb"\w+=", body):
            found.add(_pairs(body))
        else:
            raise UsageError(
                "The body must be a form, or JSON with the header Content-Type: application/json.\n"
                "To send a file with curl: -F file=@FILE"
            )
    yield found


@asynccontextmanager
async def spooled(request: Request, max_bytes: int) -> AsyncIterator[IO[bytes]]:
    """The whole body, which waits on disk if it is large."""
    with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY) as spool:
        writer = UploadFile(spool)  # type: ignore[arg-type]

        async def fill(limited: Request) -> None:
            async for chunk in limited.stream():
                await writer.write(chunk)

        await _within(request, max_bytes, fill)
        yield spool


class _WholeFormParser(MultiPartParser):
    """Starlette's own takes a form that is cut short, and drops its last file without a word."""

    ended = False

    def on_end(self) -> None:
        self.ended = True


async def _form(request: Request) -> FormData:
    parser = _WholeFormParser(
        request.headers,
        request.stream(),
        max_files=MOST_FILES,
        max_fields=MOST_FIELDS,
        max_part_size=OPTION_BYTES,
    )
    try:
        form = await parser.parse()
    except (MultiPartException, FormParserError) as error:
        raise UsageError(
            f"The form cannot be read: {str(getattr(error, 'message', error)).rstrip('.')}.\n"
            "To send a file with curl: -F file=@FILE"
        ) from None
    if not parser.ended:
        await form.close()
        raise UsageError("The form is cut short. Nothing was stored.\nSend it again.")
    return form


def _file_name(file: UploadFile) -> str:
    """Browsers and curl write a quotation mark in a file's name as %22."""
    return (file.filename or "").replace("%22", '"')


def _pairs(encoded: bytes) -> list[tuple[str, str]]:
    """Starlette's own parsers would turn text that is not as they expect into other letters."""
    try:
        return parse_qsl(
            encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=MOST_FIELDS
        )
    except UnicodeDecodeError:
        raise UsageError("The request holds text that is not UTF-8.") from None
    except ValueError:
        raise LimitError(f"The request has more than {MOST_FIELDS:,} fields. Send them as JSON.") from None


def _is_shallow(value: object, levels: int) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels > 0 and all(_is_shallow(each, levels - 1) for each in parts)


def _json_object(text: str | bytes) -> dict[str, Any]:
    try:
        options = json.loads(text)
    except (ValueError, RecursionError):
        options = None
    if not isinstance(options, dict) or not _is_shallow(options, _MOST_LEVELS):
        raise UsageError('The options must be one JSON object, such as {"k": [10, 50]}.')
    return options


async def _within(request: Request, max_bytes: int, read: Callable[[Request], Awaitable[T]]) -> T:
    """What `read` makes of the body. Starlette holds it to the limit, and the refusal is in our own words."""
    made = []

    async def reading(scope: Scope, receive: Receive, _: Send) -> None:
        made.append(await read(Request(scope, receive)))

    async def refuse(_: Message) -> None:
        raise LimitError(
            f"The request is larger than the service's limit of {max_bytes:,} bytes.\n"
            "Send fewer runs at a time, or raise the limit on uploads: "
            + spelling.command("serve", max_bytes=spelling.Blank("N"))
        )

    await RequestBodyLimitMiddleware(reading, max_bytes)(request.scope, request.receive, refuse)
    return made[0]
