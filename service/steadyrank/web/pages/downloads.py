"""A page's tables and plots as files."""

import tempfile
from pathlib import Path

from steadyrank.errors import unknown
from steadyrank.figures.documents import MEDIA_TYPES
from steadyrank.figures.drawing import style
from steadyrank.figures.parts import Part, Plot
from steadyrank.operations.catalogue import File
from steadyrank.output import table_files

TABLE_FORMATS = {"CSV": "csv", "Excel": "xlsx"}
PLOT_FORMATS = {"PDF": "pdf", "SVG": "svg", "PNG": "png"}
NARROW = "narrow"
"""The format of a plot that is laid out for a phone."""

_TABLE_TYPES = {"csv": "text/csv", "xlsx": table_files.WORKBOOK}


def download(part: Part, form: str) -> File:
    """A table comes whole, whatever the page's search and order."""
    if isinstance(part, Plot) and form == NARROW:
        with style.on_a_phone():
            return download(part, "svg")
    if form not in (types := MEDIA_TYPES if isinstance(part, Plot) else _TABLE_TYPES):
        raise unknown("format", form, types)
    if isinstance(part, Plot):
        return File(f"{part.file}.{form}", types[form], style.saved(part.draw(), form))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table.{form}")
        table_files.write(part.frame, form, path)
        return File(f"{part.file}.{form}", types[form], path.read_bytes())
