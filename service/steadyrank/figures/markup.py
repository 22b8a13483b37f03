"""Plots and tables as parts of an HTML page, for the report and the service's pages alike."""

import base64
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from steadyrank.errors import counted
from steadyrank.figures import style, wording
from steadyrank.figures.plots import NothingToPlot
from steadyrank.operations.catalogue import Operation
from steadyrank.version import VERSION

SHOWN_ROWS = 100


@dataclass(frozen=True)
class Picture:
    source: str
    """A data URL."""
    caption: str
    downloads: Mapping[str, str]
    """Addresses by label."""

    @classmethod
    def of(
        cls, draw: Callable[[], Figure], caption: str, downloads: Mapping[str, str] | None = None
    ) -> Self | None:
        """None where the results do not allow the plot."""
        try:
            return cls(data_url("image/svg+xml", style.saved(draw(), "svg")), caption, downloads or {})
        except NothingToPlot:
            return None


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    frame: pd.DataFrame
    operation: Operation[..., pd.DataFrame]
    """What made it, which explains its columns."""
    downloads: Mapping[str, str] = field(default_factory=dict)
    """Addresses by label."""
    most: int = SHOWN_ROWS

    def whole(self) -> Self:
        return replace(self, most=len(self.frame))

    @property
    def shown(self) -> pd.DataFrame:
        """The first rows, without the columns that are empty throughout."""
        filled = [
            name for name, column in self.frame.items() if (column.notna() & (column.astype(str) != "")).any()
        ]
        return self.frame.head(self.most)[filled]

    @property
    def extent(self) -> str:
        rows = counted(len(self.frame), "row")
        return f"The first {self.most:,} of {rows}" if len(self.frame) > self.most else rows

    @property
    def help(self) -> dict[str, str]:
        return {column.name: column.help for column in self.operation.columns}


def worth_showing(said: list[str]) -> list[str]:
    """The notes, but for those that only give the k, which a page states anyway."""
    return [each for each in said if not re.fullmatch(r"k = [\d,]+\.", each)]


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def environment(*packages: str) -> jinja2.Environment:
    """The templates of these packages and of this one. Every value is escaped."""
    loaders = [jinja2.PackageLoader(package) for package in (*packages, "steadyrank.figures")]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {"cell": wording.cell, "counted": counted}
    templates.filters.update(filters)
    templates.globals["version"] = VERSION
    return templates
