"""`study` in a terminal: the findings, the first rows, and how to get the rest."""

import logging
import shutil
import textwrap
from collections.abc import Mapping
from typing import Any

import pandas as pd

from steadyrank import notes
from steadyrank.errors import counted
from steadyrank.operations.catalogue import Operation
from steadyrank.operations.clients import Client
from steadyrank.output import table_files
from steadyrank.spelling import command

_COLUMNS = ("feature", "label", "higher_in", "effect", "q_value", "ci_low", "ci_high", "frequency")
_FEWEST_ROWS, _MOST_ROWS = 3, 10
_WIDEST_PROSE = 110
_OTHER_LINES = 5
"""Two prompts, two empty lines and the table's header."""


class _Screen(logging.Filter):
    """It drops the notes that the findings say again, and counts the lines that are left."""

    def __init__(self) -> None:
        super().__init__()
        self.width, self.lines = shutil.get_terminal_size()

    def filter(self, record: logging.LogRecord) -> bool:
        if isinstance(record.args, tuple) and isinstance(record.args[0], notes.Headline):
            return False
        self.lines -= self.height(record.getMessage())
        return True

    def height(self, text: str) -> int:
        return sum(max(1, -(-len(line) // self.width)) for line in text.split("\n"))


def show_study(client: Client, study: Operation[..., pd.DataFrame], arguments: Mapping[str, Any]) -> None:
    from steadyrank.figures.documents import main_findings

    logger, screen = logging.getLogger("steadyrank"), _Screen()
    logger.addFilter(screen)
    try:
        table = client.call(study, **arguments)
    finally:
        logger.removeFilter(screen)
    name, level = arguments["name"], {each: arguments[each] for each in ("fdr", "by")}
    answers = client.call(main_findings, [name], **level).itertuples(index=False)
    found = "\n".join(_filled(f"{question} {answer}", screen.width) for question, answer in answers)
    level = {each: value for each, value in level.items() if value != study.parameters[each].default}
    rest = []
    if len(table):
        rest.append(
            f"All {counted(len(table), 'row')}: {command('select', name, **level, output='features.csv')}"
        )
    if not arguments["output"]:
        rest.append(f"The report: {command('report', name, **level, output='report.html')}")
    print(f"\n{found}\n")
    room = screen.lines - screen.height("\n".join([found, *rest])) - _OTHER_LINES
    if len(table):
        print(_as_wide_as(screen.width, table.head(min(max(room, _FEWEST_ROWS), _MOST_ROWS))), end="")
    print(*rest, sep="\n")


def _filled(text: str, width: int) -> str:
    """A command stays on one line, to be copied."""
    words, _, order = text.partition("`")
    filled = textwrap.fill(words, min(width, _WIDEST_PROSE), subsequent_indent="  ")
    return f"{filled}\n  {order.rstrip('`')}" if order else filled


def _as_wide_as(width: int, rows: pd.DataFrame) -> str:
    """The last columns give way."""
    names = [name for name in _COLUMNS if name in rows]
    while True:
        text = "".join(table_files.text_chunks(rows[names], "table"))
        if len(names) <= 3 or max(map(len, text.splitlines())) <= width:
            return text
        del names[-2 if names[-1] == "ci_high" else -1 :]
