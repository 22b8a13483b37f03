"""The pages' routes: signing in, and answering in HTML."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib import resources
from typing import Any
from urllib.parse import parse_qs, quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse

from steadyrank import notes
from steadyrank.errors import AccessError, SteadyrankError
from steadyrank.figures.markup import environment, worth_showing
from steadyrank.store.changes import stamp
from steadyrank.web import answers, bodies, refusals
from steadyrank.web.pages import views
from steadyrank.web.pages.downloads import download
from steadyrank.web.pages.links import Links
from steadyrank.web.pages.sessions import Sessions
from steadyrank.web.service import service_of

Endpoint = Callable[[Request], Awaitable[Response]]

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'self'; script-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}
_FORM_BYTES = 4096
_templates = environment("steadyrank.web.pages")


def router() -> APIRouter:
    routes, sessions = APIRouter(), Sessions()
    for path, queue, work in (
        ("/", "home page", partial(_page, views.home)),
        ("/experiments/{name}", "experiment page", partial(_page, views.experiment)),
        ("/datasets/{name}", "data set page", partial(_page, views.dataset)),
        ("/compare", "comparison page", partial(_page, views.comparison)),
        ("/download/{name}", "download", _download),
        ("/changes", "changes", _changes),
    ):
        routes.add_route(path, _signed_in(sessions, queue, work), ["GET", "POST"])

    async def sign_out(request: Request) -> Response:
        response = RedirectResponse("./", 303)
        if _is_own_form(request):
            sessions.end(request, response)
        return response

    routes.add_route("/sign-out", sign_out, ["POST"])
    style = _templates.get_template("pages.css").render()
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
            return await service.queues.run(queue, partial(work, request), str(request.url))
        except AccessError:
            refused = request.method == "POST"
            return _html(request, "sign-in.html", {"refused": refused}, 401, {"WWW-Authenticate": "Bearer"})
        except SteadyrankError as error:
            values = {"lines": refusals.without_tokens(str(error)).splitlines()}
            return _html(request, "error.html", values, refusals.status_of(error))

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


def _page(view: views.View, request: Request) -> Response:
    name, links = request.path_params.get("name", ""), Links.at(request.scope["path"])
    with notes.collected() as said:
        template, values = view(views.Visit(service_of(request).store, name, request.query_params, links))
    return _html(request, template, values | {"notes": worth_showing(said)})


def _download(request: Request) -> Response:
    with notes.collected() as said:
        file = download(service_of(request).store, request.path_params["name"], request.query_params)
        return answers.answer(file, "", said)


def _changes(request: Request) -> Response:
    return PlainTextResponse(stamp(service_of(request).store, request.query_params.getlist("experiments")))


def _html(
    request: Request,
    template: str,
    values: dict[str, Any],
    status: int = 200,
    headers: dict[str, str] | None = None,
) -> Response:
    every = {"links": Links.at(request.scope["path"]), "holder": getattr(request.state, "holder", None)}
    page = _templates.get_template(template).render({"watch": {}, "notes": []} | every | values)
    return HTMLResponse(page, status, _HEADERS | (headers or {}))


def _fixed(content: bytes, media_type: str) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return endpoint
