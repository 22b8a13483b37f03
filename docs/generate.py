"""Writes commands.md from the commands' and operations' declarations: python docs/generate.py"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from steadyrank.cli.app import COMMANDS, PANELS, Command
from steadyrank.cli.main import assembled
from steadyrank.operations.catalogue import OPERATIONS, REQUIRED

PAGE = Path(__file__).with_name("commands.md")
MARK = "<!-- docs/generate.py writes the rest of this page. -->\n"
TYPES = {"str": "text", "int64": "integer", "float64": "number", "bool": "logical", "boolean": "logical"}


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        lines = (headings, ["---"] * len(headings), *rows)
        yield "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def section(name: str, command: Command) -> Iterator[str]:
    arguments = [
        each.flag + "…" * (each.option.kind == "texts")
        for each in command.parameters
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
        for each in command.parameters
        if not each.option.positional
    ]
    yield from table(("option", "meaning"), options)
    operation = next(
        (each for each in OPERATIONS.values() if name in (each.command, each.name.replace("_", " "))), None
    )
    columns = operation.columns if operation and command.gives_table else ()
    yield from table(
        ("column", "type", "meaning"),
        [(f"`{each.name}`", TYPES.get(each.dtype.lower(), "time"), each.help) for each in columns],
    )


def page() -> str:
    assembled()
    parts = [PAGE.read_text().partition(MARK)[0] + MARK.strip()]
    for panel, words in PANELS.items():
        parts.append(f"## {panel}")
        for word in words.split():
            for name in sorted(name for name in COMMANDS if name.split()[0] == word):
                parts += section(name, COMMANDS[name])
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
