"""A result as the body of an answer."""

import base64
import json
import math
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO
from urllib.parse import quote

import pandas as pd
from starlette.responses import Response, StreamingResponse

from steadyrank import stopping
from steadyrank.operations.catalogue import File
from steadyrank.output import table_files
from steadyrank.web.refusals import notes_of

COLUMNS = "columns"
MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "table": "text/plain",
    COLUMNS: "application/json",
}
TYPES = {"i": "integer", "f": "number", "b": "flag", "M": "time", "O": "text"}
NOTES_HEADER = "Steadyrank-Notes"
_HEADER_CHARACTERS = 3000  # A proxy may allow 4 kB for all the headers.
_CHUNK = 1 << 20
_ROWS_A_CHUNK = 100_000


def answer(result: pd.DataFrame | File, form: str, said: list[str]) -> Response:
    """`said` is still collecting, since writing a table can add a note."""
    if form == COLUMNS:
        response = _whole(_envelope(result, said), MEDIA_TYPES[form])
    elif isinstance(result, File):
        disposition = f"attachment; filename*=UTF-8''{quote(result.name, safe='')}"
        response = Response(result.content, 200, {"Content-Disposition": disposition}, result.media_type)
    else:
        response = _whole(table_files.text_chunks(result, form), MEDIA_TYPES[form])
    if said and form != COLUMNS:
        response.headers[NOTES_HEADER] = _in_a_header(said)
    return response


def _envelope(result: pd.DataFrame | File, said: list[str]) -> Iterator[str]:
    yield json.dumps(notes_of(said)).removesuffix("}") + ", "
    if isinstance(result, File):
        content = base64.b64encode(result.content).decode()
        file = {"name": result.name, "media_type": result.media_type, "content": content}
        yield f'"file": {json.dumps(file)}}}\n'
        return
    yield '"columns": ['
    for place, (name, column) in enumerate(result.items()):
        yield f'{"," * bool(place)}\n{{"name": {json.dumps(name)}, "type": "{TYPES[column.dtype.kind]}", '
        yield '"values": ['
        for start in range(0, len(column), _ROWS_A_CHUNK):
            yield ", " * bool(start) + json.dumps(_values(column.iloc[start : start + _ROWS_A_CHUNK]))[1:-1]
        yield "]}"
    yield "]}\n"


def _values(column: pd.Series) -> list[object]:
    """Cells as `table_files.records` spells them."""
    if column.dtype.kind == "M":
        return [record[str(column.name)] for record in table_files.records(column.to_frame())]
    cells = column.astype(object).where(column.notna(), None)
    if column.dtype.kind == "f":
        cells = cells.mask(column == math.inf, "Inf").mask(column == -math.inf, "-Inf")
    return cells.tolist()


def _whole(chunks: Iterable[str], media_type: str) -> Response:
    """The body is finished before it is sent: it has a length, and a failure cannot cut it short."""
    spool = tempfile.SpooledTemporaryFile(_CHUNK)  # noqa: SIM115 (`_drained` closes it)
    for chunk in chunks:
        stopping.check()
        spool.write(chunk.encode())
    size, body = spool.tell(), _drained(spool)
    if size <= _CHUNK:
        return Response(b"".join(body), media_type=media_type)
    return StreamingResponse(body, headers={"Content-Length": str(size)}, media_type=media_type)


def _drained(spool: IO[bytes]) -> Iterator[bytes]:
    with spool:
        spool.seek(0)
        while chunk := spool.read(_CHUNK):
            yield chunk


def _in_a_header(said: list[str]) -> str:
    kept = list(said)
    while len(json.dumps(kept)) > _HEADER_CHARACTERS:
        kept.pop()
    return json.dumps(kept + [f"There are more notes: ask for format={COLUMNS}."] * (kept != said))
