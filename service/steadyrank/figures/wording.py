"""Numbers and lists as they read in a sentence or a table."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

import pandas as pd

from steadyrank.errors import counted
from steadyrank.store.snapshot import Snapshot


def percent(share: float) -> str:
    """A share in whole percent, where only all is 100% and only none is 0%."""
    return ">99%" if 0.99 < share < 1 else "<1%" if 0 < share < 0.01 else f"{share:.0%}"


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


def listed(names: Iterable[object], most: int = 5) -> str:
    """``a, b and c``, or ``a, b and 7 more``."""
    every = [str(name) for name in names]
    shown = every[:most] + [f"{len(every) - most:,} more"] * (len(every) > most)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def agreeing(things: Collection[object], one: str, several: str) -> str:
    """The form of a verb that goes with so many things."""
    return one if len(things) == 1 else several


def estimate(value: float, low: float, high: float, style: str = "") -> str:
    """``0.45 (95% interval 0.42 to 0.48)``, with a third decimal where the interval is narrow or nears 0."""
    is_fine = high - low < 0.02 or 0 < min(abs(low), abs(high)) < 0.005
    style = style or (".3f" if is_fine else ".2f")
    value_text, low_text, high_text = (f"{each:z{style}}" for each in (value, low, high))
    text = value_text if pd.isna(low) else f"{value_text} (95% interval {low_text} to {high_text})"
    return text.replace("-", "−")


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
