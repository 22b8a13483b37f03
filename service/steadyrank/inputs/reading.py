"""How to read rankings. The CLI, HTTP and R interfaces build their options from these fields."""

from dataclasses import dataclass, field, fields
from typing import Any

from steadyrank import limits
from steadyrank.errors import UsageError, quoted
from steadyrank.spelling import option

LAYOUTS = ("auto", "list", "table", "long", "runs-in-columns", "runs-in-rows", "lists")
ENDS = ("low", "high", "abs", "ratio")
EVERY_SHEET = "*"
_EXCLUDED = (
    (("list", "lists"), "ranks by row order", ("by", "best", "ties")),
    (("runs-in-columns", "runs-in-rows"), "reads every run of a matrix", ("by", "ties", "split")),
    (("table", "lists"), "is not a long table", ("split",)),
)


def _option(default: object, help: str, *choices: str) -> Any:
    return field(default=default, metadata={"help": help} | ({"choices": choices} if choices else {}))


@dataclass(frozen=True)
class Reading:
    """What settles an input that has no safe reading by itself."""

    by: str | None = _option(None, "The column to rank by: its name, or its number from 1.")
    best: str | None = _option(None, "Which scores come first. A ratio is best when furthest from 1.", *ENDS)
    ties: str | None = _option(None, "The column whose size settles tied scores, or none to draw them all.")
    id: str | None = _option(None, "The column of feature names: its name, or its number from 1.")
    layout: str = _option("auto", "How the runs are laid out.", *LAYOUTS)
    run: str | None = _option(None, "The name of the run, if there is only one.")
    name_from: str = _option(
        "stem", "The part of a file's path that names its run.", "stem", "folder", "path"
    )
    duplicates: str = _option(
        "error", "Refuse a feature that a run names twice, or keep its best row.", "error", "best"
    )
    where: str | None = _option(
        None, "Read only the rows with COLUMN=VALUE, or with several: metadata=diet,value=fish."
    )
    split: str | None = _option(None, "Make a run of each value of this column, or of several: repeat,fold.")
    sheet: str | None = _option(None, f"The workbook's sheet to read, or {EVERY_SHEET} for a run from each.")
    header: str = _option("auto", "Whether the table starts with column names.", "auto", "yes", "no")
    max_bytes: int = _option(limits.FILE_BYTES, "Refuse a file that is, or unpacks to, more bytes than this.")

    def __post_init__(self) -> None:
        for each in fields(self):
            value, flag = getattr(self, each.name), option(each.name)
            if each.name == "max_bytes":
                if not isinstance(value, int) or value < 1:
                    raise UsageError(f"{flag} takes a whole number of 1 or more, not {quoted([value])}.")
            elif value is None and each.default is None:
                continue
            elif not isinstance(value, str) or not value.strip():
                raise UsageError(f"{flag} takes text that is not empty, not {value!r}.")
            elif value not in (choices := each.metadata.get("choices", [value])):
                raise UsageError(f"{flag} takes one of {', '.join(choices)}, not {quoted([value])}.")
        if self.where is not None and "=" not in self.where:
            raise UsageError(
                f"{option('where')} takes COLUMN=VALUE, such as cluster=3, not {quoted([self.where])}."
            )
        for layouts, reason, names in _EXCLUDED:
            for name in names if self.layout in layouts else ():
                if getattr(self, name):
                    raise UsageError(
                        f"{option('layout', self.layout)} {reason}, so it takes no {option(name)}."
                    )
