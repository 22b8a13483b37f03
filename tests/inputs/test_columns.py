"""The docs show the table of known columns that the code uses."""

from pathlib import Path

from steadyrank.inputs.tables.known_columns import BEST, KNOWN

FIRST = {"low": "lowest", "high": "highest", "abs": "largest size", "ratio": "furthest from 1"}


def documented():
    rows = ["| role | best | columns, and who writes them |", "|---|---|---|"]
    for role, best in BEST.items():
        lines = []
        for line in (line for line in KNOWN if line.role is role):
            names = ", ".join(f"`{name}`" for name in line.names.replace("|", r"\|").split())
            beside = " or ".join(f"`{name}`" for name in line.beside.split())
            lines.append(names + f" beside {beside}" * bool(beside) + f" ({line.tools})" * bool(line.tools))
        rows.append(f"| {role.value} | {FIRST[best]} | {'; '.join(lines)} |")
    return "\n".join(rows)


def test_the_docs_list_every_known_score():
    page = (Path(__file__).parents[2] / "docs" / "inputs.md").read_text(encoding="utf-8")
    assert documented() in page, f"Put this table in docs/inputs.md:\n{documented()}"
