"""The methods that look after a store."""

from steadyrank.analysis import upkeep
from steadyrank.api.handles import Handle, project_method


class ProjectUpkeep(Handle):
    db_upgrade = project_method(upkeep.db_upgrade)
    db_check = project_method(upkeep.db_check)
    db_rebuild = project_method(upkeep.db_rebuild)
