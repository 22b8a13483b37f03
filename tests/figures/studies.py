"""Small studies, and ways to read what is said of them."""

import base64
import re
from html import unescape

import numpy as np
import pandas as pd

from steadyrank import spelling
from steadyrank.figures.findings import findings
from steadyrank.figures.results import Choices, Results
from steadyrank.store.moment import Moment
from tests.support import VALUES, numbered

FEATURES = [f"g{number}" for number in range(120)]
TRUE = FEATURES[:12]
LABELS = {"g0": "ABL1", "g1": "ABL1", "g2": "CD4", "g3": "CD40"}


def cohort(seed=0, shift=3.0, cases=12, controls=12):
    """The matrix and the sheet. The first features are higher in the cases, who are older and die sooner."""
    rng, samples = np.random.default_rng(seed), [f"s{seed}-{each}" for each in range(cases + controls)]
    is_case = np.arange(len(samples)) < cases
    matrix = pd.DataFrame(rng.normal(size=(len(FEATURES), len(samples))), FEATURES, samples)
    matrix.iloc[: len(TRUE)] += shift * is_case
    sheet = {"class": np.where(is_case, "case", "well"), "sex": np.resize(["f", "m"], len(samples))}
    return matrix, pd.DataFrame(sheet, samples)


def studied(project, name, data=None, ranker="t", runs=6, shuffles=9, added=None, **design):
    added = added or {"class_column": "class", "reference": "well"}
    project.add_dataset(name, *(data or cohort()), labels=LABELS, **added)
    experiment = project.experiment(name, create=True)
    experiment.resample(name, ranker, runs, jobs=1, **design)
    if shuffles:
        experiment.shuffle(shuffles, jobs=1)
    return experiment


def filled(project, name, lists, universe=None):
    experiment = project.experiment(name, create=True)
    if len(lists):
        experiment.add_runs(
            numbered([each if isinstance(each, str) else f"g{each}" for each in one] for one in lists)
        )
    if universe:
        experiment.configure(universe=universe)
    return experiment


def alike(runs, features=300, noise=20, seed=0):
    """Lists that agree but for noise."""
    return list(
        np.argsort(np.arange(features) + np.random.default_rng(seed).normal(0, noise, (runs, features)))
    )


def signatures(project, name="lasso"):
    return filled(project, name, VALUES["signatures"]["lists"], 30)


def results_of(project, *names, **choices):
    return Results.of(Moment(project.client.store), names, Choices(**choices))


def found(project, name, **choices):
    """The findings by the names of their classes, in order."""
    return {type(each).__name__: each for each in findings(results_of(project, name, **choices)[0])}


def in_the_shell(finding):
    with spelling.spoken_to("shell"):
        return finding.answer


def text_of(html):
    body = (html if isinstance(html, str) else html.content.decode()).partition("<body")[2].partition(">")[2]
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


def embedded(report, media_type):
    """But for the plots' narrow forms."""
    every = re.findall(f'(?:src|href)="data:{re.escape(media_type)};base64,([^"]*)"', report.content.decode())
    return [base64.b64decode(each).decode() for each in every]
