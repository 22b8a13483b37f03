"""Searching, sorting and paging a table. The address holds the state of each, under the table's id."""

from typing import Any

import numpy as np
import pandas as pd

from steadyrank.figures.markup import Rows
from steadyrank.figures.parts import Table
from steadyrank.figures.wording import cell
from steadyrank.model.labels import names_in_label
from steadyrank.model.name_order import in_name_order
from steadyrank.web.pages.downloads import TABLE_FORMATS
from steadyrank.web.pages.visit import Page, Visit

ROWS = 25
_OTHER_ROWS = {"history": 10, "experiments": 50}


def rows_of(table: Table, page: Page, visit: Visit) -> Rows:
    frame, remark = table.frame, ""
    if visit.search and table.searched and len(among := table.searched()):
        exact, others = matching(among, visit.search)
        frame, remark = pd.concat([exact, others]), _found(visit.search, exact, len(others))
    sorted_by = visit.text(f"{table.id}.sort") or ""
    if (column := sorted_by.removeprefix("-")) in frame:
        frame = frame.sort_values(column, ascending=sorted_by == column, kind="stable", key=_sort_key)
    wanted, most = visit.text(f"{table.id}.page") or "", _OTHER_ROWS.get(table.id, ROWS)
    number = min(int(wanted[:9]) if wanted.isdecimal() else 1, -(-len(frame) // most))

    def address(sort: str = sorted_by, page: int | None = None) -> str:
        state: dict[str, Any] = {f"{table.id}.sort": sort or None, f"{table.id}.page": page}
        return f"{visit.address(**state)}#{table.id}"

    downloads = {label: visit.address(part=table.id, format=form) for label, form in TABLE_FORMATS.items()}
    start = max(number - 1, 0) * most
    return Rows(table, frame, start, most, downloads, page.cell_links, remark, sorted_by, address)


def matching(table: pd.DataFrame, search: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows whose feature or label is the text, in any case, and the others that hold it."""
    columns = [name for name in ("feature", "label") if name in table]
    holds = [
        table[name].str.contains(search, case=False, regex=False, na=False).to_numpy(bool) for name in columns
    ]
    found, wanted = table[np.any(holds, axis=0)], search.casefold()
    exact = np.array(
        [
            wanted == feature.casefold() or wanted in names_in_label(label.casefold())
            for feature, label in zip(found["feature"], found[columns[-1]].fillna(""), strict=True)
        ],
        bool,
    )
    return found[exact], found[~exact]


def _found(search: str, exact: pd.DataFrame, others: int) -> str:
    if len(exact):
        rest = f"“{search}” comes first, and then the names that hold it." if others else ""
        return f"{_verdict(search, exact)} {rest}".strip() or f"The rows of “{search}”."
    return f"No feature in this table is named “{search}”" + (
        ". These have it in their names." if others else ", or has that in its name."
    )


def _verdict(search: str, rows: pd.DataFrame) -> str:
    """Whether it is selected, where the table knows."""
    if "selected" not in rows:
        return ""
    number, best = int(rows["selected"].sum()), cell(float(rows["q_value"].min()))
    if len(rows) == 1:
        return f"“{search}” is {'' if number else 'not '}selected: its q-value is {best}."
    return (
        f"Of the {len(rows):,} features called “{search}”, {number or 'none'} "
        f"{'are' if number > 1 else 'is'} selected. The lowest q-value is {best}."
    )


def _sort_key(column: pd.Series) -> pd.Series:
    """Text goes as people sort it: run-2 before run-10, whatever the case."""
    if not isinstance(column.dtype, pd.StringDtype):
        return column
    ordered = sorted(column.dropna().unique(), key=lambda text: in_name_order(text.casefold()))
    return column.map({text: place for place, text in enumerate(ordered)}).astype(float)
