"""Features' labels: a file of them, or a column of symbols beside a table's ids."""

import re
from collections.abc import Collection, Iterable

from steadyrank import limits, notes
from steadyrank.errors import counted, quoted
from steadyrank.inputs.formats.containers import contents, table_of
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.header import known_names
from steadyrank.inputs.tables.known_columns import key
from steadyrank.inputs.tables.name_columns import cleaned, feature_column, is_damaged, names_in
from steadyrank.inputs.tables.table import Table

# The most preferred first. Bioconductor's GENENAME is a description, and stands after its SYMBOL.
_SYMBOLS = [
    key(name)
    for name in """symbol symbols gene_symbol gene_symbols hgnc_symbol mgi_symbol external_gene_name
    gene_short_name gene_name gene_names feature_name ILMN_Gene PG.Genes gene genes
    assay taxonomy consensus_lineage lineage taxon""".split()  # noqa: SIM905
]
_NO_LABEL = re.compile(rf"|NA|N/A|n/a|NaN|nan|<NA>|NULL|-+|\.|{cells.SPREADSHEET_ERROR}")
_AND = " /// "


def read_labels(labels: object, *, max_bytes: int = limits.FILE_BYTES) -> dict[str, str]:
    """From a file or table of feature and label, a Series or a mapping. A feature may have several rows."""
    table = table_of(*contents(labels, "The labels", Reading(max_bytes=max_bytes), "several"))
    columns = [
        at for at in range(len(table.header)) if not (table.is_row_names(at) and table.is_counting(at))
    ]
    column = next((at for at in columns if key(table.header[at]) in ("label", "labels")), None)
    if len(columns) == 2:
        column = symbol_column(table, columns[:1]) if column is None else column
        if column is None and not known_names(table.header) and all(table.header):
            table = table.header_as_row()
        if column is None and symbol_column(table, columns[1:]) is not None:
            column = columns[0] if key(table.header[columns[0]]) not in ("gene", "genes") else None
        column = columns[1] if column is None else column
        feature: int | None = next(at for at in columns if at != column)
    else:
        column = symbol_column(table) if column is None else column
        feature = None if column is None else feature_column(table, {column})
    if column is None or feature is None:
        raise table.error(
            f"it is not clear which of {table.listed()} hold the features and their labels",
            "Give two columns, called feature and label.",
        )
    found = labels_beside(table, column, names_in(table, feature, gaps=True).of())
    if not found:
        raise table.error(f"{table.listed([column])} holds no label", "Check that it is the right file.")
    return found


def symbol_column(table: Table, taken: Collection[int] = ()) -> int | None:
    """The column of gene symbols, if the table has one besides those `taken`."""
    named = [at for at, name in enumerate(table.header) if len(name) < 30 and key(name) in _SYMBOLS]
    worded = [at for at in named if at not in taken and at in table.textual]
    return min(worded, key=lambda at: _SYMBOLS.index(key(table.header[at])), default=None)


def labels_beside(table: Table, column: int, features: Iterable[str]) -> dict[str, str]:
    """The label of each row's feature, where it has one."""
    texts = table.text(column).to_pylist()
    clean = {text: cleaned(" ".join(text.split())) for text in set(texts)}
    clean = {text: label for text, label in clean.items() if not _NO_LABEL.fullmatch(label)}
    if damaged := sorted(
        text for text, label in clean.items() if is_damaged(label) or not label.isprintable()
    ):
        notes.warn(
            f"{table.source}: {counted(len(damaged), 'label')} left out as damaged, as when a spreadsheet "
            f"turns a symbol into a date: {quoted(damaged)}."
        )
        for text in damaged:
            del clean[text]
    found: dict[str, dict[str, None]] = {}
    for feature, text in zip(features, texts, strict=True):
        if feature and text in clean:
            found.setdefault(feature, {})[clean[text]] = None
    return {feature: _short(_AND.join(labels)) for feature, labels in found.items()}


def _short(label: str) -> str:
    """A probe may match a hundred genes. Its label keeps the first of them."""
    if len(label) <= limits.NAME_LENGTH:
        return label
    return label[: limits.NAME_LENGTH - len(_AND) - 1].rsplit(_AND, 1)[0].rstrip() + _AND + "…"
