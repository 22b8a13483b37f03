"""Numbers and lists as they read in a sentence or a table."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import pandas as pd

from steadyrank.errors import counted
from steadyrank.store.snapshot import Snapshot
from steadyrank.wording import listed


def level(fdr: float) -> str:
    """An error rate that the user chose, with all its digits: ``10%``, ``2.5%``."""
    return f"{100 * fdr:.10g}%"


def feature_name(feature: str, label: object) -> str:
    """``ABL1 (1636_g_at)``, so that two probes of one gene stay apart."""
    return f"{label} ({feature})" if isinstance(label, str) and label != feature else feature


def feature_names(table: pd.DataFrame) -> list[str]:
    return list(map(feature_name, table["feature"], table.get("label", table["feature"])))


def spanned(numbers: Collection[int], noun: str) -> str:
    """``20 runs``, or ``3 to 20 runs``."""
    return f"{min(numbers):,} to " * (min(numbers) < max(numbers)) + counted(max(numbers), noun)


def agreeing(things: Collection[object], one: str, several: str) -> str:
    """The form of a verb that goes with so many things."""
    return one if len(things) == 1 else several


def cell(value: Any) -> str:
    """A value of a result table, rounded for reading."""
    if pd.isna(value):
        return "–"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_integer(value):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 0.001 else f"{value:,.{3 if abs(value) < 100 else 1}f}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M %Z}".strip()
    return str(value)


def file_name(snapshots: Sequence[Snapshot], what: str, **choices: object) -> str:
    """For a download, without its ending: ``golub-consensus-k50-v12``. Only a past version is named."""
    names = [each.name[:60] for each in snapshots[:3]]
    chosen = [f"{name}{'-' * isinstance(value, str)}{value}"[:60] for name, value in choices.items() if value]
    versions = [f"v{each.version}" for each in snapshots[:3] if any(one.is_past for one in snapshots)]
    return "-".join([*names, what, *chosen, *versions])


def version_of(snapshot: Snapshot) -> str:
    """``version 12, marked “submitted”``."""
    marks = listed(f"“{mark}”" for mark in snapshot.marks)
    return f"version {snapshot.version}" + (marks and f", marked {marks}")
