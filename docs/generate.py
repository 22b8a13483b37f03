"""Writes commands.md from the commands' and operations' declarations: python docs/generate.py"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from steadyrank.cli.app import PANELS, shown_options, shows_table
from steadyrank.cli.main import assembled
from steadyrank.operations.catalogue import OPERATIONS, Operation
from steadyrank.operations.parameters import REQUIRED

PAGE = Path(__file__).with_name("commands.md")
MARK = "<!-- docs/generate.py writes the rest of this page. -->\n"
TYPES = {
    "str": " (text)",
    "int64": " (integer)",
    "float64": "",
    "bool": " (logical)",
    "boolean": " (logical)",
    "text or number": " (text or number)",
}


class Entry(NamedTuple):
    """An option with the value that it takes, or a column with its type."""

    name: str
    meaning: str
    value: str = ""
    type: str = ""


def told_once(kind: str, entries: Sequence[Entry], command: str, first_in: dict[Entry, str]) -> Iterator[str]:
    """A list of options or columns. A link stands for those that an earlier command has, if it is shorter."""
    lines = []
    for earlier, run in groupby(entries, lambda entry: first_in.setdefault(entry, command)):
        own = list(run)
        told = "\n".join(f"- `{each.name}{each.value}`{each.type}: {each.meaning}" for each in own)
        names = ", ".join(f"`{each.name}`" for each in own)
        link = f"- {names}: see [{earlier}](#{earlier.replace(' ', '-')})."
        lines.append(told if earlier == command else min(told, link, key=len))
    if lines:
        yield from (f"{kind}:", "\n".join(lines))


def section(command: Operation[..., Any], first_in: dict[Entry, str]) -> Iterator[str]:
    name = str(command.command)
    arguments = [
        each.flag + "…" * (each.option.kind in ("texts", "files"))
        for each in shown_options(command)
        if each.option.positional
    ]
    yield f"### {name}"
    if arguments:
        yield f"`{' '.join([name, *arguments])}`"
    yield command.help
    options = [
        Entry(
            each.flag,
            each.help + " Required." * (each.default is REQUIRED),
            value=f" {each.option.metavar or ''}".rstrip(),
        )
        for each in shown_options(command)
        if not each.option.positional
    ]
    yield from told_once("Options", options, name, first_in)
    columns = [
        Entry(each.name, each.help, type=TYPES.get(str(each.dtype).lower(), " (time)"))
        for each in (command.columns if shows_table(command) else ())
    ]
    yield from told_once("Columns", columns, name, first_in)


def page() -> str:
    assembled()
    commands = {each.command: each for each in OPERATIONS.values() if each.command}
    first_in: dict[Entry, str] = {}
    parts = [PAGE.read_text().partition(MARK)[0] + MARK.strip()]
    for panel, words in PANELS.items():
        parts.append(f"## {panel}")
        for word in words.split():
            for name in sorted(name for name in commands if name.split()[0] == word):
                parts += section(commands[name], first_in)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
