"""Answering for a page: the whole of it, some of its parts as HTML, or one part as a file."""

from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from steadyrank import notes
from steadyrank.errors import unknown
from steadyrank.figures.markup import Picture, Rows, environment, sorted_notes, svg_url
from steadyrank.figures.parts import Part, Plot, Table
from steadyrank.store.past.stamps import stamp
from steadyrank.web import answers
from steadyrank.web.pages.downloads import NARROW, PLOT_FORMATS, download
from steadyrank.web.pages.links import Links
from steadyrank.web.pages.listing import rows_of
from steadyrank.web.pages.visit import Page, View, Visit

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src 'self' data:; style-src 'self'; "
    "script-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}
_HEADED = ("experiment.html", "compare.html")
"""The pages on which each table stands under its own title."""

templates = environment("steadyrank.web.pages")


def answer(view: View, request: Request) -> Response:
    path, query = request.scope["path"], request.query_params
    visit = Visit(request.state.client.store, request.path_params.get("name", ""), query, Links.at(path))
    # Taken before the results, so that a change that comes meanwhile still refreshes the page.
    watched = [visit.name] if path.startswith("/experiments/") else visit.experiments
    seen = stamp(visit.store, watched)
    with notes.collected() as said:
        page, wanted = view(visit), query.getlist("part")
        if page.sources:
            seen = stamp(visit.store, watched := [*watched, *page.sources])
        if wanted == ["report"] and page.report:
            return answers.answer(page.report(format=visit.option("format")), "", [])
        if wanted and (form := visit.text("format")):
            if wanted[0] not in page.parts:
                raise unknown("table or plot", wanted[0], page.parts)
            if _is_barred(page.parts[wanted[0]], visit):
                visit.store.holder.require_samples()
            return answers.answer(download(page.parts[wanted[0]], form), "", said)
        shown = {
            id: _shown(part, page, visit, seen) for id, part in page.parts.items() if id in (wanted or [id])
        }
        findings = [] if wanted else page.findings()
        values = {"ids": wanted, "headed": page.template in _HEADED} if wanted else page.values()
    return html(
        request,
        "some-parts.html" if wanted else page.template,
        {
            "visit": visit,
            "shown": shown,
            "filled": [
                id for id, each in shown.items() if isinstance(each, Picture) or (each and len(each.among))
            ],
            "findings": findings,
            "watch": {"data-stamp": seen, "data-changes": visit.links.to("changes", experiments=watched)},
            **sorted_notes(said, " ".join(each.answer for each in findings)),
            **values,
        },
    )


def html(
    request: Request,
    template: str,
    values: dict[str, Any],
    status: int = 200,
    headers: dict[str, str] | None = None,
) -> Response:
    every: dict[str, Any] = {
        "links": Links.at(request.scope["path"]),
        "holder": getattr(request.state, "holder", None),
        "service": str(request.base_url).removesuffix("/"),
        "watch": {},
        "warnings": [],
        "notes": [],
    }
    page = templates.get_template(template).render(every | values)
    return HTMLResponse(page, status, _HEADERS | (headers or {}))


def _is_barred(part: Part, visit: Visit) -> bool:
    return isinstance(part, Plot) and part.of_samples and not visit.store.holder.sees_samples


def _shown(part: Part, page: Page, visit: Visit, seen: str) -> Picture | Rows | None:
    if isinstance(part, Table):
        return rows_of(part, page, visit)
    if _is_barred(part, visit):
        notes.note("Plots of single samples' values are left out, as this token may not get those.")
        return None
    if (source := svg_url(part)) is None:
        return None
    # Only a phone asks for the narrow one. The stamp keeps it from showing the one that it has already.
    narrow = visit.address(part=part.id, format=NARROW, stamp=seen)
    downloads = {label: visit.address(part=part.id, format=form) for label, form in PLOT_FORMATS.items()}
    return Picture(part, source, narrow, downloads)
