"""The methods for agreement, plots and reports."""

from steadyrank.analysis.agreement import agreement
from steadyrank.api.handles import Handle, NamedHandle, named_method


class ExperimentFigures(NamedHandle):
    agreement = named_method(agreement)


class ProjectFigures(Handle):
    pass
