"""What a view is given, and what it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from starlette.datastructures import QueryParams

from steadyrank.figures import documents
from steadyrank.figures.findings import Finding
from steadyrank.figures.parts import Part
from steadyrank.figures.results import Choices
from steadyrank.operations.catalogue import File
from steadyrank.store.database import Store
from steadyrank.store.moment import Moment
from steadyrank.web.pages.links import Links


@dataclass(frozen=True)
class Visit:
    store: Store
    name: str
    """The experiment or data set in the path."""
    query: QueryParams
    links: Links

    def text(self, name: str) -> str | None:
        """A form sends an empty field for "none"."""
        return self.query.get(name, "").strip() or None

    def option(self, name: str) -> Any:
        """One of the report's options, checked as for every interface."""
        return documents.report.parameters[name].read(self.text(name))

    @cached_property
    def moment(self) -> Moment:
        return Moment(self.store, self.option("as_of"))

    @property
    def choices(self) -> Choices:
        return Choices(*map(self.option, ("k", "modules", "fdr", "by")))

    @property
    def experiments(self) -> list[str]:
        """Those that the page is about, if the address names several."""
        return list(dict.fromkeys(filter(None, self.query.getlist("experiments"))))

    @property
    def search(self) -> str:
        return self.text("search") or ""

    def address(self, **changes: Any) -> str:
        """This page's own, with some of its query changed."""
        kept = {name: self.query.getlist(name) for name in self.query if self.query[name]}
        return self.links.here(**kept | {"part": None, "format": None} | changes)


@dataclass(frozen=True)
class Page:
    """Nothing in it is computed before it is wanted, since a request may be for one part alone."""

    template: str
    parts: Mapping[str, Part]
    values: Callable[[], dict[str, Any]] = dict
    findings: Callable[[], Sequence[Finding]] = list
    cell_links: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)
    """For some columns of its tables, a cell's address from its value."""
    report: Callable[..., File] | None = None
    sources: Sequence[str] = ()
    """Other experiments, whose changes can put it out of date."""


View = Callable[[Visit], Page]


class Moved(Exception):
    """The page has another address now, which is the argument."""
