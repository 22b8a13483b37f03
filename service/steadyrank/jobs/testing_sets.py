"""Testing the gene sets of an experiment from `enrich`, on the data of the one that was enriched."""

from dataclasses import dataclass
from typing import Annotated

import pandas as pd

from steadyrank import limits
from steadyrank.analysis.all_samples.gene_sets import GeneSets, of_gene_sets
from steadyrank.analysis.rankers.built_in import built_in
from steadyrank.analysis.study import check_finite
from steadyrank.analysis.training import Measurements
from steadyrank.analysis.workers import Workers
from steadyrank.errors import InputError, quoted
from steadyrank.jobs.enrichment_plan import enrich_sets
from steadyrank.jobs.planned_cohort import planned_cohort
from steadyrank.jobs.storing_shuffles import store_test
from steadyrank.manage.datasets import stored_matrix
from steadyrank.model.question import Question
from steadyrank.model.recipe import Enrichment, Resampling
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client
from steadyrank.operations.options import OfExperiment
from steadyrank.operations.renewing import refuse_out_of_date
from steadyrank.queries.effects import measured_cohort
from steadyrank.spelling import Blank, command
from steadyrank.store.experiment import labels, stored_test
from steadyrank.store.freshness import basis_of, samples_of
from steadyrank.store.integrity.checksums import DamageError


@dataclass(frozen=True)
class SetsPlan:
    sets: GeneSets
    dataset: str
    question: Question
    samples: tuple[str, ...]
    content: str
    """The digest of those samples."""
    ranker: str | None
    """The built-in ranker whose test gives the genes' z, if it has one."""
    basis: str


@operation(role="write", served=True)
def sets_plan(
    snapshot: OfExperiment,
    at_least: Annotated[int, options.integer("The fewest shuffles.", 0, limits.SHUFFLES)],
) -> SetsPlan | None:
    """What the test of the gene sets needs. None if the stored one holds."""
    recipe = snapshot.recipe
    if not isinstance(recipe, Enrichment):
        raise InputError(f"{quoted([snapshot.name])} was not made by {command('enrich')}.")
    source = snapshot.sibling(recipe.enrich)
    basis = None if source is None else basis_of(source)
    try:
        test = stored_test.load(snapshot)
    except DamageError:
        test = None
    if test and basis in (None, test.data) and test.shuffling.asked >= at_least:
        return None
    if source is not None:
        refuse_out_of_date(source)
    if source is None or not basis or (cohort := measured_cohort(source)) is None:
        link = command("configure", recipe.enrich, dataset=Blank("NAME"))
        raise InputError(
            f"The gene sets get no error rate without the data of {quoted([recipe.enrich])}, with their "
            f"outcome.\nLink them with {link}, and then: {command('shuffle', snapshot.name)}"
        )
    members, known, linked = (
        enrich_sets(snapshot.store, snapshot.name).sets,
        labels.of(source),
        samples_of(source),
    )
    assert linked is not None
    named = {gene: known[gene] for each in members.values() for gene in each if gene in known}
    ranker = source.recipe.ranker if isinstance(source.recipe, Resampling) else None
    return SetsPlan(
        GeneSets(recipe, members, named),
        str(source.dataset),
        cohort.question,
        tuple(cohort.samples),
        cohort.question.put_to(linked).digest(cohort.samples, cohort.question.columns),
        ranker.name if ranker and ranker.statistic else None,
        basis,
    )


def make_test(client: Client, experiment: str, workers: Workers, at_least: int = 0) -> pd.DataFrame:
    """Test the sets, unless that has been done. It gives a row for each shuffle that it made."""
    plan = client.call(sets_plan, experiment, at_least)
    if plan is None:
        return pd.DataFrame({"status": []})
    matrix, question = client.call(stored_matrix, plan.dataset), plan.question
    cohort = planned_cohort(
        plan.dataset, matrix.without_values(), question, plan.samples, question.columns, plan.content
    )
    check_finite(matrix.features, cohort.samples, (matrix := matrix.take(cohort.samples)).values)
    kind = built_in(plan.ranker).test if plan.ranker else None
    test = of_gene_sets(
        Measurements.for_cohort(matrix, cohort), cohort, kind, plan.sets, at_least, workers, plan.basis
    )
    client.call(store_test, experiment, plan.sets.recipe.id, test)
    return pd.DataFrame({"permutation": range(1, test.shuffling.shuffles + 1), "status": "added"})
