"""The methods for module sets and for planning a study."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from steadyrank import inputs, limits
from steadyrank.api.handles import Handle, all_or_nothing, project_method
from steadyrank.manage import module_sets
from steadyrank.queries import power


class ProjectModules(Handle):
    modules_correlate = project_method(module_sets.modules_correlate)
    modules_list = project_method(module_sets.modules_list)
    modules_show = project_method(module_sets.modules_show)
    power = project_method(power.power)

    def add_modules(
        self, name: str, modules: Any, *, replace: bool = False, max_bytes: int = limits.FILE_BYTES
    ) -> pd.DataFrame:
        """Store a module set, for use with any experiment. Repeating it is harmless.

        Args:
            modules: A GMT file; a file or DataFrame of feature and module; a Series of each feature's
                module; or a mapping of each module to its features. WGCNA's grey and 0 are no module.
            replace: Replace a set that has the same name and other content, and drop what came of it.
        """
        if isinstance(modules, inputs.Upload):
            source = modules.name
        else:
            source = Path(modules).name if isinstance(modules, str | os.PathLike) else ""
        with all_or_nothing():
            read = inputs.read_modules(modules, max_bytes=max_bytes)
            return self.call(module_sets.modules_add, name, read, source, replace)
