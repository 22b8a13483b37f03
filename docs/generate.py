"""Writes commands.md from the commands' and operations' declarations: python docs/generate.py"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from steadyrank.cli.app import PANELS, shown_options, shows_table
from steadyrank.cli.main import assembled
from steadyrank.operations.catalogue import OPERATIONS, Operation
from steadyrank.operations.parameters import REQUIRED

PAGE = Path(__file__).with_name("commands.md")
MARK = "<!-- docs/generate.py writes the rest of this page. -->\n"
Row = tuple[str, ...]
TYPES = {
    "str": "text",
    "int64": "integer",
    "float64": "number",
    "bool": "logical",
    "boolean": "logical",
    "text or number": "text or number",
}


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        lines = (headings, ["---"] * len(headings), *rows)
        yield "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def told_once(
    headings: Sequence[str], rows: Sequence[Row], command: str, first_in: dict[Row, str]
) -> Iterator[str]:
    """The table, with a link in the place of the rows that an earlier command has, if those are several."""
    earlier: dict[str, list[Row]] = {}
    for row in rows:
        earlier.setdefault(first_in.setdefault(row, command), []).append(row)
    linked = {name: own for name, own in earlier.items() if name != command and len(own) > 1}
    yield from table(headings, [row for row in rows if first_in[row] not in linked])
    for name, own in linked.items():
        names = ", ".join(f"`{row[0].strip('`').split()[0]}`" for row in own)
        yield f"The {headings[0]}s {names} are as for [{name}](#{name.replace(' ', '-')})."


def section(command: Operation[..., Any], first_in: dict[Row, str]) -> Iterator[str]:
    name = str(command.command)
    arguments = [
        each.flag + "…" * (each.option.kind in ("texts", "files"))
        for each in shown_options(command)
        if each.option.positional
    ]
    yield f"### {name}"
    yield f"`{' '.join(['steadyrank', name, *arguments])}`"
    yield command.help
    yield f"Example: `steadyrank {command.example}`"
    options = [
        (
            f"`{' '.join(filter(None, [each.flag, each.option.metavar]))}`",
            each.help + " Required." * (each.default is REQUIRED),
        )
        for each in shown_options(command)
        if not each.option.positional
    ]
    yield from told_once(("option", "meaning"), options, name, first_in)
    columns = command.columns if shows_table(command) else ()
    yield from told_once(
        ("column", "type", "meaning"),
        [(f"`{each.name}`", TYPES.get(str(each.dtype).lower(), "time"), each.help) for each in columns],
        name,
        first_in,
    )


def page() -> str:
    assembled()
    commands = {each.command: each for each in OPERATIONS.values() if each.command}
    first_in: dict[Row, str] = {}
    parts = [PAGE.read_text().partition(MARK)[0] + MARK.strip()]
    for panel, words in PANELS.items():
        parts.append(f"## {panel}")
        for word in words.split():
            for name in sorted(name for name in commands if name.split()[0] == word):
                parts += section(commands[name], first_in)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
