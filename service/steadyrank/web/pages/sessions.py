"""Who is signed in.

The cookie is a random key to a token that stays in this process, and only the pages accept it. So it cannot
write, whatever the token's role. Revoking the token, signing out or restarting the service ends it.
"""

import secrets
from collections import OrderedDict
from time import time

from starlette.requests import Request
from starlette.responses import Response

from steadyrank.web.service import came_by_tls

SECONDS = 7 * 24 * 3600
_MOST = 10_000


class Sessions:
    """Use it from the event loop."""

    def __init__(self) -> None:
        self._open: OrderedDict[str, tuple[str, float]] = OrderedDict()

    def start(self, request: Request, response: Response, token: str) -> None:
        self._open.pop(_key(request), None)
        key = secrets.token_urlsafe(32)
        self._open[key] = token, time() + SECONDS
        if len(self._open) > _MOST:
            self._open.popitem(last=False)
        secure = came_by_tls(request)
        response.set_cookie(_cookie(request), key, SECONDS, secure=secure, httponly=True, samesite="lax")

    def token(self, request: Request) -> str | None:
        token, until = self._open.get(_key(request), (None, 0))
        return token if time() < until else None

    def end(self, request: Request, response: Response) -> None:
        self._open.pop(_key(request), None)
        response.delete_cookie(_cookie(request), httponly=True)


def _cookie(request: Request) -> str:
    """A browser sends a host's cookies to all its ports, so each service there has a name of its own."""
    _, port = request.scope.get("server") or (None, 0)
    return f"steadyrank-{port}"


def _key(request: Request) -> str:
    return request.cookies.get(_cookie(request), "")
