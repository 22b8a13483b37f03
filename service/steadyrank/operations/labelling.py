"""The one place where a result's features get their labels, such as gene symbols."""

from collections.abc import Mapping

import pandas as pd

from steadyrank.operations.columns import TEXT, Column
from steadyrank.store.data import datasets
from steadyrank.store.experiment import labels
from steadyrank.store.moment import Moment
from steadyrank.store.snapshot import Snapshot

LABEL = Column("label", TEXT, "The feature's label, such as its gene symbol, where labels are known.", True)


def labelled(table: pd.DataFrame, arguments: Mapping[str, object]) -> pd.DataFrame:
    """Put `label` after `feature`: those of a query's first experiment, over those of its data set."""
    if LABEL.name in table:
        column = table.pop(LABEL.name).array
    elif known := _labels_for(arguments):
        codes, features = table["feature"].factorize(use_na_sentinel=False)
        column = pd.array([known.get(each) for each in features], dtype=TEXT).take(codes)
    else:
        return table
    table.insert(list(table.columns).index("feature") + 1, LABEL.name, column)
    return table


def _labels_for(arguments: Mapping[str, object]) -> dict[str, str]:
    known: dict[str, str] = {}
    moment, dataset = arguments.get("moment"), arguments.get("dataset")
    if isinstance(moment, Moment) and isinstance(dataset, str):
        version = moment.dataset_version(dataset)
        with moment.store.read() as connection:
            known |= datasets.labels_of(connection, version)
    first = next((each for each in arguments.values() if isinstance(each, Snapshot)), None)
    return known if first is None else known | labels.of(first)
