"""The methods for agreement, plots and reports."""

from steadyrank.api.handles import Handle, NamedHandle


class ExperimentFigures(NamedHandle):
    pass


class ProjectFigures(Handle):
    pass
