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


def section(command: Operation[..., Any]) -> Iterator[str]:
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
    yield from table(("option", "meaning"), options)
    columns = command.columns if shows_table(command) else ()
    yield from table(
        ("column", "type", "meaning"),
        [(f"`{each.name}`", TYPES.get(str(each.dtype).lower(), "time"), each.help) for each in columns],
    )


def page() -> str:
    assembled()
    commands = {each.command: each for each in OPERATIONS.values() if each.command}
    parts = [PAGE.read_text().partition(MARK)[0] + MARK.strip()]
    for panel, words in PANELS.items():
        parts.append(f"## {panel}")
        for word in words.split():
            for name in sorted(name for name in commands if name.split()[0] == word):
                parts += section(commands[name])
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
