"""What the PCA, the volcano plot and the heat map are drawn from: always the question's own samples."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from steadyrank.errors import counted, quoted
from steadyrank.figures import plots
from steadyrank.figures.drawing import overview as drawing
from steadyrank.figures.drawing.overview import Trait
from steadyrank.figures.plots import NothingToPlot
from steadyrank.figures.results import Results
from steadyrank.figures.wording import feature_names, level
from steadyrank.measures import components
from steadyrank.model.column_names import AN_INDIVIDUAL
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.outcome import Classes, Number, Survival
from steadyrank.queries.effects import effects_of

HEAT_ROWS = 25
_NAMED, _LONGEST_LABEL = 10, 16
_MOST_COVARIATES = 3


def pca(results: Results) -> Figure:
    matrix = plots.matrix_of(results)
    if not (found := components.first_two(matrix.measured)).features:
        raise NothingToPlot("No feature varies among the samples.")
    subtitle = f"Of the {counted(found.features, 'feature that varies', 'features that vary')} most."
    return drawing.components(found, _traits(results, matrix), f"{plots.about([results])} {subtitle}")


def volcano(results: Results, top: int | None = None) -> Figure:
    if results.out_of_date or (effects := effects_of(results.snapshot)) is None:
        raise NothingToPlot(results.out_of_date or plots.lacks_data(results))
    if not (is_drawn := np.isfinite(effects.effect) & np.isfinite(effects.p_value)).any():
        raise NothingToPlot(f"No feature of {quoted([results.name])} has an effect.")
    selection, meaning = results.selection, effects.meaning
    places = effects.places(selection["feature"].tolist() if len(selection) else [])
    is_selected = np.isin(np.arange(len(is_drawn)), places)
    first, drawn_at = selection.head(top or _NAMED), np.cumsum(is_drawn) - 1
    labels = first["label"].tolist() if "label" in first else [None] * len(first)
    named = [
        (
            label if isinstance(label, str) and len(label) <= _LONGEST_LABEL else effects.features[at],
            drawn_at[at],
        )
        for label, at in zip(labels, places, strict=False)
        if at >= 0 and is_drawn[at]
    ]
    sides = [f"higher in {side}" for side in meaning.sides] or ["lower in one class", "higher in one class"]
    undrawn = len(selection) - np.count_nonzero(is_selected & is_drawn)
    if results.obstacle:
        verdict = "No selection has been made."
    else:
        verdict = (
            f"{f'{len(selection):,}' if len(selection) else 'None'} selected at an FDR of "
            f"{level(results.fdr)}"
        )
        verdict += f", of which {undrawn:,} with no effect to draw." if undrawn else "."
    return drawing.volcano(
        effects.effect[is_drawn],
        effects.p_value[is_drawn],
        np.where(is_selected, np.nan_to_num(effects.signs), 0)[is_drawn],
        sides,
        named,
        meaning.unit.removeprefix("the ")[:1].upper() + meaning.unit.removeprefix("the ")[1:],
        f"{plots.about([results])} {verdict}".strip(),
    )


def heatmap(results: Results, top: int | None = None) -> Figure:
    """The samples stand in the order of their traits. Clustering them on chosen features would flatter."""
    matrix, rows = plots.matrix_of(results), plots.first_features(results, top or HEAT_ROWS)
    traits, values = _traits(results, matrix), plots.values_of(matrix, rows["feature"].tolist())
    scores = components.centred(values)
    spread = np.sqrt((scores**2).sum(axis=1) / np.maximum(np.isfinite(values).sum(axis=1) - 1, 1))
    scores = np.where(np.isfinite(values), scores / np.where(spread > 0, spread, 1)[:, None], np.nan)
    samples = np.lexsort([each.values for each in reversed(traits)])
    by_direction = np.argsort(pd.factorize(np.array(results.directions(rows), object))[0], kind="stable")
    kind = "selected" if len(results.selection) else "consensus"
    return drawing.heat_map(
        scores[by_direction][:, samples],
        [feature_names(rows)[at] for at in by_direction],
        [Trait(each.name, each.values[samples], each.levels, each.is_outcome) for each in traits],
        f"The first {counted(len(rows), f'{kind} feature')}, in each sample",
        f"{plots.about([results])} {plots.standing(results, rows)}",
    )


def _traits(results: Results, matrix: LabelledMatrix) -> list[Trait]:
    """The outcome and the first covariates. A column of patients is left out, since it would name them."""
    question, traits = results.question, []
    match outcome := plots.drawn_against(matrix, question):
        case Classes():
            traits = [Trait(outcome.name, outcome.codes.astype(float), outcome.levels, True)]
        case Number():
            traits = [Trait(outcome.name, outcome.values, (), True)]
        case Survival():
            events = Trait(outcome.event_name, outcome.event.astype(float), ("censored", "event"), True)
            traits = [events, Trait(outcome.name, outcome.time, (), True)]
    shown = [
        name
        for name in question.covariates
        if name in matrix.sheet and name != question.group and not AN_INDIVIDUAL.fullmatch(name)
    ]
    for name in shown[:_MOST_COVARIATES]:
        if name in question.strata:
            codes, levels = pd.factorize(np.array(matrix.sheet.labels(name), object), sort=True)
            traits.append(Trait(name, codes.astype(float), levels.tolist()))
        else:
            traits.append(Trait(name, matrix.sheet.numbers(name)))
    return traits
