"""Plots, tables and sentences as HTML shows them, for the report and the service's pages alike."""

import base64
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from steadyrank import notes
from steadyrank.errors import counted
from steadyrank.figures import wording
from steadyrank.figures.drawing import style
from steadyrank.figures.parts import Plot, Table
from steadyrank.figures.plots import NothingToPlot
from steadyrank.operations.labelling import LABEL
from steadyrank.version import VERSION

_COMMAND = re.compile(r"`([^`\n]+)`|(?:(?<=: )|(?<=with ))(steadyrank [a-z][^\n]+)")
_PRINTED_ROWS = 15
_HEADINGS = {
    "ci_low": "95% from",
    "ci_high": "95% to",
    "p_value": "p-value",
    "q_value": "q-value",
    "nes": "NES",
    "canberra_norm": "normalised distance",
    "null_median": "shuffled median",
    "null_low": "shuffled least",
    "null_high": "shuffled greatest",
}
_NAMES_A_ROW = ("experiment", "feature", "run", "measure", "dataset", "version", "k")


@dataclass(frozen=True)
class Picture:
    plot: Plot
    source: str
    """A data URL."""
    narrow_source: str
    """The address of the same plot, laid out for a phone."""
    downloads: Mapping[str, str] = field(default_factory=dict)
    """Addresses by label."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a table."""

    table: Table
    among: pd.DataFrame
    """The rows that they are taken from, in order."""
    start: int
    most: int
    downloads: Mapping[str, str]
    links: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)
    """For some columns, a cell's address from its value."""
    remark: str = ""
    """In the place of the table's lead, such as what a search found."""
    sorted_by: str = ""
    """A column, after a minus if it falls."""
    address: Callable[..., str] | None = None
    """Where to ask for another `sort` or `page`, if there is anywhere."""

    @property
    def shown(self) -> pd.DataFrame:
        """Without the columns that are empty throughout."""
        hidden = set(self.table.hidden) - ({"selected"} if self.remark else set())
        names = dict.fromkeys([*(name for name in self.table.first if name in self.among), *self.among])
        filled = [name for name in names if name not in hidden and self.among[name].dropna().ne("").any()]
        return self.among.iloc[self.start : self.start + self.most][filled]

    @property
    def title(self) -> str:
        return (self.remark and self.table.searched_title) or self.table.title

    def heading(self, column: str) -> str:
        return self.table.headings.get(column) or _HEADINGS.get(column) or column.replace("_", " ")

    @property
    def name_column(self) -> str | None:
        """The column that stays in view. It is the first that can name a row, and tells the rows apart."""
        able = [name for name in _NAMES_A_ROW if name in self.among]
        return next((name for name in able if self.among[name].nunique() > 1), next(iter(able), None))

    @property
    def page(self) -> int:
        return self.start // self.most + 1

    @property
    def pages(self) -> int:
        return max(1, -(-len(self.among) // self.most))

    @property
    def extent(self) -> str:
        total = len(self.among)
        if total <= self.most:
            return counted(total, "row")
        return f"Rows {self.start + 1:,} to {min(self.start + self.most, total):,} of {total:,}"

    @property
    def help(self) -> dict[str, str]:
        return {column.name: column.help for column in (LABEL, *self.table.columns)}


def svg_url(plot: Plot) -> str | None:
    """None where the results do not allow the plot."""
    try:
        return data_url("image/svg+xml", style.saved(plot.draw(), "svg"))
    except NothingToPlot:
        return None


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def sorted_notes(said: list[str], answers: str) -> dict[str, list[str]]:
    """The `warnings` and other `notes`, but for those that give only the k, or that the findings repeat."""
    told = " ".join(answers.split())
    kept = [
        each
        for each in said
        if not re.fullmatch(r"(.*: )?k = [\d,]+\.", each)
        and " ".join(re.sub(r"^[\w ]+: ", "", each).split()) not in told
    ]
    warnings: list[str] = [each for each in kept if isinstance(each, notes.Caution)]
    return {"warnings": warnings, "notes": [each for each in kept if each not in warnings]}


def prose(text: str) -> Markup:
    """Escaped, with its commands set as code, and no line break around an equals sign."""
    pieces, start = [], 0
    for found in _COMMAND.finditer(text):
        pieces += [
            _words(text[start : found.start()]),
            Markup("<code>{}</code>").format(found[found.lastindex or 0]),
        ]
        start = found.end()
    return Markup().join([*pieces, _words(text[start:])])


@cache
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
    filters: dict[str, Any] = {
        "cell": wording.cell,
        "counted": counted,
        "prose": prose,
        "version_of": wording.version_of,
    }
    templates.filters.update(filters)
    templates.tests["picture"] = lambda shown: isinstance(shown, Picture)
    templates.globals.update(version=VERSION, printed_rows=_PRINTED_ROWS)
    return templates


def _words(text: str) -> Markup:
    return escape(re.sub(" ([=<]) ", "\u00a0\\1\u00a0", text))
