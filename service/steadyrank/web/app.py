"""The application: its routes, and what is done for every request."""

import time
from typing import get_args
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from steadyrank.errors import NotFoundError, SteadyrankError, UsageError
from steadyrank.spelling import Interface, spoken_to
from steadyrank.store.database import Store, now
from steadyrank.transport.wire import INTERFACE_HEADER
from steadyrank.version import VERSION
from steadyrank.web import openapi, routes
from steadyrank.web.pages import routes as pages
from steadyrank.web.refusals import log, refusal, without_tokens
from steadyrank.web.service import Service, service_of

_POLLED = ("/health", "/changes")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def create_app(store: Store, max_bytes: int) -> Starlette:
    app = Starlette(
        routes=[
            Route("/health", _health),
            Route("/openapi.json", _description),
            Route("/api/whoami", _whoami),
            *routes.routes(),
            *pages.router().routes,
        ],
        middleware=[Middleware(_EveryRequest)],
        exception_handlers={SteadyrankError: _refused, HTTPException: _misdirected},
    )
    app.router.redirect_slashes = False
    app.state.service = Service(store, max_bytes)
    return app


async def _health(request: Request) -> Response:
    """It needs neither a thread nor the store, so it answers however busy they are."""
    return JSONResponse({"status": "ok", "version": VERSION})


async def _description(request: Request) -> Response:
    await service_of(request).admit(request)
    return JSONResponse(openapi.description())


async def _whoami(request: Request) -> Response:
    await service_of(request).admit(request)
    return JSONResponse({**vars(request.state.holder), "version": VERSION})


async def _refused(request: Request, error: Exception) -> Response:
    assert isinstance(error, SteadyrankError)
    return refusal(error)


async def _misdirected(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 404:
        problem: SteadyrankError = NotFoundError("There is no such route. /openapi.json lists them.")
    elif error.status_code == 405:
        problem = UsageError(f"This route takes {(error.headers or {}).get('Allow')}, not {request.method}.")
    else:
        problem = UsageError(error.detail)
    response = refusal(problem, status=error.status_code)
    response.headers.update(error.headers or {})
    return response


class _EveryRequest:
    """Says who reads the messages, adds the safety headers, answers for a fault, and logs a line."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.monotonic(), None

        async def guarded(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            with spoken_to(_reader(scope)):
                await self.app(scope, receive, guarded)
        except ClientDisconnect:
            pass
        except Exception:
            log.exception("A request failed:")
            if status is None:
                fault = SteadyrankError("The service failed on this request. Its log says why.")
                await refusal(fault, status=500)(scope, receive, guarded)
        if scope["type"] == "http" and scope["path"] not in _POLLED:
            log.info("%s", _log_line(scope, status, time.monotonic() - started))


def _reader(scope: Scope) -> Interface:
    told = Headers(raw=scope.get("headers", [])).get(INTERFACE_HEADER)
    return next((each for each in get_args(Interface) if each == told), "http")


def _log_line(scope: Scope, status: int | None, seconds: float) -> str:
    """It holds no query and no header, where a user may have put a token."""
    client = scope.get("state", {}).get("client")
    subjects = client.subjects.items() if client else ()
    words = [
        f"{now():%Y-%m-%dT%H:%M:%SZ}",
        quote(client.holder.name) if client else "-",
        scope["method"],
        quote(scope["path"]),
        str(status or "-"),
        f"{seconds:.3f}s",
        *(f"{kind}={quote(name, safe=',')}" for kind, name in subjects if kind not in scope["path_params"]),
    ]
    return without_tokens(" ".join(words))
