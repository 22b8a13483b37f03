"""The application: its routes, and what is done for every request."""

import time
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from steadyrank.errors import NotFoundError, SteadyrankError, UsageError
from steadyrank.store.database import Store, now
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


def create_app(store: Store, max_bytes: int) -> FastAPI:
    # FastAPI's own pages load their scripts from other hosts.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.service = Service(store, max_bytes)
    app.add_route("/health", _health, ["GET"])
    app.add_route("/openapi.json", _description, ["GET"])
    app.add_route("/api/whoami", _whoami, ["GET"])
    app.include_router(routes.router())
    app.include_router(pages.router())
    app.add_exception_handler(SteadyrankError, _refused)
    app.add_exception_handler(HTTPException, _misdirected)
    app.add_middleware(_EveryRequest)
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
    """Adds the safety headers, answers for a fault, and logs a line that holds no query and no header."""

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
            await self.app(scope, receive, guarded)
        except ClientDisconnect:
            pass
        except Exception:
            log.exception("A request failed:")
            if status is None:
                fault = SteadyrankError("The service failed on this request. Its log says why.")
                await refusal(fault, status=500)(scope, receive, guarded)
        if scope["type"] == "http" and scope["path"] not in _POLLED:
            holder = scope.get("state", {}).get("holder")
            log.info(
                "%s %s %s %s %s %.3fs",
                f"{now():%Y-%m-%dT%H:%M:%SZ}",
                without_tokens(quote(holder.name)) if holder else "-",
                scope["method"],
                without_tokens(quote(scope["path"])),
                status or "-",
                time.monotonic() - started,
            )
