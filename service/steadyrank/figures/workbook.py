"""A paper's supplementary tables: the report's tables as one workbook, with what their columns mean."""

import io
from collections.abc import Sequence

import pandas as pd

from steadyrank.figures.findings import Finding
from steadyrank.figures.parts import Table
from steadyrank.operations.labelling import LABEL
from steadyrank.output import table_files


def workbook(
    answers: Sequence[tuple[str, Finding]],
    methods: Sequence[str],
    references: Sequence[str],
    tables: Sequence[tuple[Table, pd.DataFrame]],
) -> bytes:
    """`answers` has each finding beside whom it is about."""
    sheets = {
        f"S{number} {table.id.replace('_', ' ')}": (table, frame)
        for number, (table, frame) in enumerate(tables, 1)
    }
    about = [
        *((name, f"{table.title}. {table.lead()}".strip()) for name, (table, _) in sheets.items()),
        *((f"{whose}{each.question}", each.answer) for whose, each in answers),
        *(("Methods", paragraph) for paragraph in methods),
        *(("Reference", each) for each in references),
    ]
    meanings = [
        (name, column.name, column.help)
        for name, (table, frame) in sheets.items()
        for column in {each.name: each for each in (LABEL, *table.columns)}.values()
        if column.name in frame
    ]
    table_files.write_sheets(
        {
            "About": pd.DataFrame(about, columns=["item", "text"]),
            **{name: frame for name, (_, frame) in sheets.items()},
            "Columns": pd.DataFrame(meanings, columns=["sheet", "column", "meaning"]),
        },
        file := io.BytesIO(),
    )
    return file.getvalue()
