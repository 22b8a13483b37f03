"""What the name of a sample sheet's column says of it."""

import re
from collections import Counter

from steadyrank.model.sheet import MISSING, Sheet

COMBINED = "combined"
"""The column that says how many samples or cells were made one."""
SAMPLE_TYPE, NORMAL = "tcga_sample_type", "normal"
"""The column that says what a TCGA barcode does of its sample, and its level for healthy tissue."""

_SUFFIX = r"s?[\W_]*(id|identifier|no|nr|num|number|code|name|barcode)?([\W_]*ch1)?"
_INDIVIDUAL = "patient|subject|subj|donor|individual|participant|person|volunteer|animal|mouse|pair"
_BATCH = f"{_INDIVIDUAL}|batch|plate|lane|run|site|centre|center|slide|chip|pool|block"

# Scanpy calls the donor "sample", and Seurat "orig.ident". A second column of one name ends in ".1".
AN_INDIVIDUAL = re.compile(rf"({_INDIVIDUAL}|sample|orig\.ident){_SUFFIX}(\.1)?", re.IGNORECASE)
A_BATCH = re.compile(f"({_BATCH}){_SUFFIX}", re.IGNORECASE)
A_CELL_TYPE = re.compile(
    r"cell[\W_]*types?.*|leiden.*|louvain.*|seurat_(clusters|annotations)", re.IGNORECASE
)


def repeating_individuals(sheet: Sheet) -> str | None:
    """The name of a column such as patient in which several samples have one value, if there is one."""
    for name in filter(AN_INDIVIDUAL.fullmatch, sheet):
        sizes = Counter(cell for cell in sheet[name] if cell not in MISSING)
        if len(sizes) > 2 and max(sizes.values()) > 1:
            return name
    return None
