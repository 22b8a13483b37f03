"""Errors as answers: a status, and JSON that names the error's class."""

import json
import logging
from collections.abc import Sequence

from starlette.responses import Response

from steadyrank import errors
from steadyrank.errors import SteadyrankError
from steadyrank.notes import Caution
from steadyrank.store import tokens
from steadyrank.store.connections.failures import Unavailable
from steadyrank.store.privacy.rights import Forbidden

log = logging.getLogger("steadyrank.web")


STATUSES: dict[type[SteadyrankError], int] = {
    errors.UsageError: 400,
    errors.AccessError: 401,
    Forbidden: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.LimitError: 413,
    errors.InputError: 422,
    errors.SteadyrankError: 422,
    errors.SetupError: 501,
    errors.StoreError: 500,
    Unavailable: 503,
}


def status_of(error: SteadyrankError) -> int:
    return next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)


def refusal(error: SteadyrankError, said: Sequence[str] = (), status: int | None = None) -> Response:
    status = status or status_of(error)
    if status >= 500:
        log.error("%s", error)
    body = {"error": errors.public_name(error), "message": without_tokens(str(error)), **notes_of(said)}
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(json.dumps(body) + "\n", status, headers, "application/json")


def notes_of(said: Sequence[str]) -> dict[str, list[str]]:
    """The notes as an answer's JSON has them: all in order, and again those that are warnings."""
    return {"notes": list(said), "warnings": [each for each in said if isinstance(each, Caution)]}


def without_tokens(text: str) -> str:
    """For a token that was put where a name goes."""
    return tokens.FORM.sub("sr_…", text)
