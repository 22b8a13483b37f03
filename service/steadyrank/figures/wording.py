"""Numbers and lists as they read in a sentence or a table."""

from collections.abc import Iterable
from typing import Any

import pandas as pd


def percent(share: float) -> str:
    """A share in whole percent, where only all is 100% and only none is 0%."""
    return ">99%" if 0.99 < share < 1 else "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def listed(names: Iterable[object], most: int = 5) -> str:
    """``a, b and c``, or ``a, b and 7 more``."""
    every = [str(name) for name in names]
    shown = every[:most] + [f"{len(every) - most:,} more"] * (len(every) > most)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def estimate(value: float, low: float, high: float, style: str = "f") -> str:
    """``0.45 (95% interval 0.42 to 0.48)``, with a third decimal where the interval is narrow."""
    digits = 1 if style == "%" else 3 if high - low < 0.02 else 2
    value_text, low_text, high_text = (f"{each:z.{digits}{style}}" for each in (value, low, high))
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
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M %Z}".strip()
    return str(value)
