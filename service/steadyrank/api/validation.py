"""The methods for resampling, baselines and enrichment."""

from steadyrank.api.handles import NamedHandle


class ExperimentValidation(NamedHandle):
    pass
