"""The methods for module sets and for planning a study."""

from steadyrank.api.handles import Handle


class ProjectModules(Handle):
    pass
