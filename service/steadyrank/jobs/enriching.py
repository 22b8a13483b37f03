"""The client's side of `enrich`."""

from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from steadyrank.analysis.gene_sets import Settings, enriched
from steadyrank.analysis.workers import Workers
from steadyrank.errors import ConflictError, InputError, quoted
from steadyrank.jobs import enrichment_plan as plan
from steadyrank.jobs import recipes
from steadyrank.jobs.job import store_as_made
from steadyrank.jobs.testing_sets import make_test
from steadyrank.model.recipe import Enrichment
from steadyrank.notes import collected, note
from steadyrank.operations.clients import Client
from steadyrank.queries import runs


def enriched_into(
    client: Client, experiment: str, sets: str, into: str, workers: Workers, **options: Any
) -> pd.DataFrame:
    missing = client.call(plan.enrich_plan, experiment, sets, into, **options)["run"].tolist()
    if options["replace"]:
        with collected():
            damaged = client.call(recipes.damaged_runs, into)["run"]
        missing += [run for run in damaged if run not in missing]
    if missing:
        with collected():  # Until this job is done, they would say that it has to be done.
            recipe = recipes.from_table(client.call(recipes.recipe, into))
            members = client.call(plan.enrich_sets, into).sets
        if not isinstance(recipe, Enrichment):
            raise ConflictError(f"Another job has given {quoted([into])} another recipe meanwhile.")
        settings = Settings(**{each.name: getattr(recipe, each.name) for each in fields(Settings)})
        sources = (client.call(recipes.whole_run, experiment, run) for run in missing)
        made = workers.each(partial(enriched, sets=members, settings=settings), sources)
        store_as_made(client, into, recipe.id, made, len(missing), replace=True)
    try:
        make_test(client, into, workers)
    except InputError as lack:  # The runs are of use without it.
        note(" ".join(str(lack).splitlines()))
    every = client.call(runs.runs, into)["run"]
    return pd.DataFrame({"run": every, "status": np.where(every.isin(missing), "added", "skipped")})
