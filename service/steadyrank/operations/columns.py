"""The columns of a result table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

TEXT: Any = pd.StringDtype("pyarrow", na_value=np.nan)
"""What pandas 3 calls "str". In pandas 2 that name would turn a missing value into the text "nan"."""
COUNT = "int64"
COUNT_OR_MISSING = "Int64"
NUMBER = "float64"
FLAG = "bool"
FLAG_OR_MISSING = "boolean"
TIME = "datetime64[us, UTC]"
TEXT_OR_NUMBER = "text or number"
"""Which of the two depends on the outcome."""


@dataclass(frozen=True)
class Column:
    name: str
    dtype: Any
    help: str
    optional: bool = False
    """Whether only some options, or some experiments, give this column."""


def conformed(frame: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """The declared columns and dtypes, even with no rows. Any other columns follow; their objects as text."""
    dtypes = {each.name: each.dtype for each in columns if not each.optional or each.name in frame}
    for name, found in zip(frame.columns, frame.dtypes, strict=True):
        if dtypes.get(name, TEXT_OR_NUMBER) is TEXT_OR_NUMBER:
            dtypes[name] = TEXT if found.kind == "O" else found
    if list(frame.columns) != list(dtypes):
        frame = frame[list(dtypes)] if len(frame) else frame.reindex(columns=list(dtypes))
    frame = frame.reset_index(drop=True)
    for name, found in zip(dtypes, frame.dtypes, strict=True):
        if dtypes[name] is TIME:
            frame[name] = pd.to_datetime(frame[name], utc=True).astype(TIME)
        elif found != dtypes[name]:
            frame[name] = frame[name].astype(dtypes[name])
    return frame
