"""The docs show the table of known columns that the code uses."""

from pathlib import Path

from steadyrank.inputs.tables.known_columns import BEST, KNOWN

FIRST = {"low": "lowest", "high": "highest", "abs": "largest size", "ratio": "furthest from 1"}


def documented():
    rows = ["| role | best | columns | written by |", "|---|---|---|---|"]
    for role, best in BEST.items():
        for line in (line for line in KNOWN if line.role is role):
            names = ", ".join(f"`{name}`" for name in line.names.replace("|", r"\|").split())
            names += (", beside " + " or ".join(f"`{name}`" for name in line.beside.split())) * bool(
                line.beside
            )
            rows.append(f"| {role.value} | {FIRST[best]} | {names} | {line.tools} |")
    return "\n".join(rows)


def test_the_docs_list_every_known_score():
    page = (Path(__file__).parents[2] / "docs" / "inputs.md").read_text(encoding="utf-8")
    assert documented() in page, f"Put this table in docs/inputs.md:\n{documented()}"
