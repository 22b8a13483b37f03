"""Giving a recipe its samples' names back, when the data set that it was made from is linked again."""

from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import Row

from steadyrank.errors import InputError, NotFoundError
from steadyrank.model.dataset import Samples
from steadyrank.model.recipe import Resampling, recipe_from
from steadyrank.model.withheld import withheld_from


def restored(experiment: Row, linked: Samples) -> dict[str, Any] | None:
    """The settings to change along with the link. None if the recipe's samples cannot be found again."""
    recipe = recipe_from(experiment.recipe)
    if not isinstance(recipe, Resampling) or recipe.samples:
        return {}
    try:
        asked = recipe.question.put_to(linked)
    except (InputError, NotFoundError):
        return None
    gaps = [asked.sheet.missing(name) for name in recipe.question.columns if name in asked.sheet]
    if recipe.levels:  # Classes that were too small are not among them.
        gaps.append(~np.isin(np.array(asked.outcome.texts(), object), recipe.levels))
    complete = [name for at, name in enumerate(asked.names) if not any(each[at] for each in gaps)]
    # Samples that were appended since come last.
    size = withheld_from(experiment.withheld).cohort.samples
    recipe = replace(recipe, samples=tuple(sorted(complete[:size])))
    return {"recipe": recipe.to_json()} if recipe.is_made_from(linked) else None
