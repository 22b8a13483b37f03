"""A data set: a matrix of features and samples, with each sample's class."""

from steadyrank.analysis import datasets
from steadyrank.api.handles import NamedHandle, named_method


class Dataset(NamedHandle):
    """Get one from `Project.dataset` or `Project.add_dataset`."""

    summary = named_method(datasets.dataset_summary)
    matrix = named_method(datasets.dataset_matrix)
