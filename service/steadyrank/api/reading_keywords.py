"""The keywords that say how to read rankings, for editors and type checkers."""

from typing import Literal, TypedDict


class ReadingOptions(TypedDict, total=False):
    """What settles an input that has no safe reading by itself."""

    by: str | None
    """The column to rank by: its name, or its number from 1."""
    best: Literal["low", "high", "abs", "ratio"] | None
    """Which scores come first. A ratio is best when furthest from 1."""
    ties: str | None
    """The column whose size settles tied scores, or none to draw them all."""
    id: str | None
    """The column of feature names: its name, or its number from 1."""
    layout: Literal["auto", "list", "table", "long", "runs-in-columns", "runs-in-rows", "lists"]
    """How the runs are laid out."""
    run: str | None
    """The name of the run, if there is only one."""
    name_from: Literal["stem", "folder", "path"]
    """The part of a file's path that names its run."""
    duplicates: Literal["error", "best"]
    """Refuse a feature that a run names twice, or keep its best row."""
    where: str | None
    """Read only the rows with COLUMN=VALUE, or with several: metadata=diet,value=fish."""
    split: str | None
    """Make a run of each value of this column, or of several: repeat,fold."""
    sheet: str | None
    """The workbook's sheet to read, or * for a run from each."""
    header: Literal["auto", "yes", "no"]
    """Whether the table starts with column names."""
    max_bytes: int
    """Refuse a file that is, or unpacks to, more bytes than this."""
