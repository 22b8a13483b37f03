"""Columns of SNPs, probes and their like, which a column of genes only annotates."""

import re

from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import Role, has_role
from steadyrank.inputs.tables.table import Table

_MARKERS = re.compile(
    r"(snp|^rs|variant|marker|probe|probe.?set|cpg|ilmn|peak|sgrna|guide|peptide|site|transcript|isoform|exon)"
    r"s?.?(ids?|names?)?$|protein.?(ids|groups?)$",
    re.IGNORECASE,
)
_MARKER = (
    r"^(rs\d+|cg\d{6,}|\S+_[as]t|ILMN_\d+|A_\d+_P\d+|ENS[A-Z]*T\d+\S*"
    r"|(chr)?[0-9XY]{1,2}[:_]\d{3,}([:_][ACGT]\S*)?)$"
)
_OF_A_GENE = re.compile(r"lead|top|best|sentinel|index|canonical|main", re.IGNORECASE)


def marker_columns(table: Table, taken: set[int], genes: int) -> list[int]:
    """Those with as many names as the column `genes` has, or more. A gene's best SNP is none of them."""
    if not has_role(table.header[genes], Role.GENE):
        return []
    return [
        at
        for at in table.textual
        if at != genes
        and at not in taken
        and not (at > genes and _OF_A_GENE.search(table.header[at]))
        and (_MARKERS.search(table.header[at]) or cells.matching(table.text(at)[:50], _MARKER).mean() > 0.5)
        and table.variety(at) >= table.variety(genes)
    ]
