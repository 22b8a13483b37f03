"""The symbols beside the ids in runs' tables."""

import numpy as np
import pyarrow as pa

from steadyrank.inputs.labels import labels_beside, symbol_column
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.name_columns import Names, Vocabulary
from steadyrank.inputs.tables.table import Table

_NO_SYMBOL = r"^ENS[A-Z]*G\d|^[^ ]*[^ ,;/] [^ /]"
"""An Ensembl id, or the several words of a description."""


class LabelledVocabulary(Vocabulary):
    """The features of the last table read, with their labels. The next table mostly has the same."""

    def __init__(self) -> None:
        super().__init__()
        self._labelled: tuple[Names, pa.Array, dict[str, str]] | None = None

    def labels_in(self, table: Table, column: int, features: Names) -> dict[str, str]:
        """`column` holds the `features`."""
        symbols = symbol_column(table)
        if symbols is None or symbols == column or len(features.codes) != len(table):
            return {}
        texts = table.text(symbols).take(np.argsort(features.codes, kind="stable"))
        last = self._labelled
        if last is None or last[0].distinct is not features.distinct or not last[1].equals(texts):
            fits = cells.matching(texts, _NO_SYMBOL).mean() < 0.3
            found = labels_beside(table, symbols, features.of()) if fits else {}
            labels = {feature: label for feature, label in found.items() if label != feature}
            last = self._labelled = features, texts, labels
        return last[2]
