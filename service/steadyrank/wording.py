"""Numbers and lists as they read in a sentence."""

import math
from collections.abc import Iterable


def percent(share: float) -> str:
    """A share in whole percent, where only all is 100% and only none is 0%."""
    return ">99%" if 0.99 < share < 1 else "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def listed(names: Iterable[object], most: int = 5) -> str:
    """``a, b and c``, or ``a, b and 7 more``."""
    every = [str(name) for name in names]
    shown = every[:most] + [f"{len(every) - most:,} more"] * (len(every) > most)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def estimate(value: float, low: float, high: float, style: str = "") -> str:
    """``0.45 (95% interval 0.42 to 0.48)``, with a third decimal where the interval is narrow or nears 0."""
    is_fine = high - low < 0.02 or 0 < min(abs(low), abs(high)) < 0.005
    style = style or (".3f" if is_fine else ".2f")
    value_text, low_text, high_text = (f"{each:z{style}}" for each in (value, low, high))
    text = value_text if math.isnan(low) else f"{value_text} (95% interval {low_text} to {high_text})"
    return text.replace("-", "−")
