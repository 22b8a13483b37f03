"""The pages' routes, and signing in to them."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib import resources
from urllib.parse import parse_qs, quote

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Router

from steadyrank.errors import AccessError, SteadyrankError
from steadyrank.spelling import spoken_to
from steadyrank.store.past.stamps import stamp
from steadyrank.web import bodies, refusals
from steadyrank.web.pages.rendering import answer, html, templates
from steadyrank.web.pages.sessions import Sessions
from steadyrank.web.pages.views import across, dataset, experiment, feature, home
from steadyrank.web.pages.visit import Moved
from steadyrank.web.service import service_of

Endpoint = Callable[[Request], Awaitable[Response]]

_FORM_BYTES = 4096


def router() -> Router:
    routes, sessions = Router(), Sessions()
    for path, queue, work in (
        ("/", "home page", partial(answer, home.page)),
        ("/experiments/{name}", "experiment page", partial(answer, experiment.page)),
        ("/datasets/{name}", "data set page", partial(answer, dataset.page)),
        ("/feature", "feature page", partial(answer, feature.page)),
        ("/compare", "comparison page", partial(answer, across.comparison)),
        ("/replicate", "replication page", partial(answer, across.replication)),
        ("/changes", "changes", _changes),
    ):
        routes.add_route(path, _signed_in(sessions, queue, work), ["GET", "POST"])

    async def sign_out(request: Request) -> Response:
        response = RedirectResponse("./", 303)
        if _is_own_form(request):
            sessions.end(request, response)
        return response

    routes.add_route("/sign-out", sign_out, ["POST"])
    style = templates.get_template("pages.css").render()
    script = resources.files("steadyrank.web.pages").joinpath("static/pages.js").read_bytes()
    routes.add_route("/static/pages.css", _fixed(style.encode(), "text/css"), ["GET"])
    routes.add_route("/static/pages.js", _fixed(script, "text/javascript"), ["GET"])
    return routes


def _signed_in(sessions: Sessions, queue: str, work: Callable[[Request], Response]) -> Endpoint:
    """A stranger gets the sign-in form at the address that they asked for, and posts it back there."""

    async def endpoint(request: Request) -> Response:
        service = service_of(request)
        try:
            if request.method == "POST":
                return await _sign_in(request, sessions)
            await service.admit(request, token=sessions.token(request))
            with spoken_to("shell"):
                return await service.queues.run(queue, partial(work, request), unless_gone=request)
        except Moved as moved:
            return RedirectResponse(str(moved), 307)
        except SteadyrankError as error:
            if refusals.status_of(error) == 401:
                refused = {"refused": request.method == "POST"}
                return html(request, "sign-in.html", refused, 401, {"WWW-Authenticate": "Bearer"})
            values = {"lines": refusals.without_tokens(str(error)).splitlines()}
            return html(request, "error.html", values, refusals.status_of(error))

    return endpoint


async def _sign_in(request: Request, sessions: Sessions) -> Response:
    if not _is_own_form(request):
        raise AccessError("The form came from another site.")
    async with bodies.spooled(request, _FORM_BYTES) as body:
        body.seek(0)
        token = parse_qs(body.read().decode(errors="replace")).get("token", [""])[0]
    await service_of(request).admit(request, token=token)
    page, query = request.scope["path"].rpartition("/")[2], request.scope["query_string"].decode("latin-1")
    response = RedirectResponse(f"./{quote(page, safe='')}" + (query and f"?{query}"), 303)
    sessions.start(request, response, token)
    return response


def _is_own_form(request: Request) -> bool:
    return request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"


def _changes(request: Request) -> Response:
    return PlainTextResponse(stamp(service_of(request).store, request.query_params.getlist("experiments")))


def _fixed(content: bytes, media_type: str) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return endpoint
