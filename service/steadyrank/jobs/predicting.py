"""`predict`: scoring new samples with a locked model, from the store or from its file."""

import os
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.analysis.signature.measuring import predicted
from steadyrank.analysis.signature.scoring import Scored, scored
from steadyrank.errors import UsageError
from steadyrank.inputs import DatasetReading, Upload
from steadyrank.inputs.datasets.new_samples import read_new_samples
from steadyrank.inputs.sources import content_of, fixed_limit, label
from steadyrank.manage.dataset_options import OF_A_MATRIX
from steadyrank.manage.datasets import Matrix
from steadyrank.model.locked import LockedModel
from steadyrank.model.names import checked_title
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import AS_OF, operation
from steadyrank.operations.clients import Client
from steadyrank.operations.columns import NUMBER, TEXT, TEXT_OR_NUMBER, Column
from steadyrank.operations.parameters import Option
from steadyrank.queries.signature import meaning_of_the_score, model_file
from steadyrank.spelling import option
from steadyrank.wording import percent


class _Experiment(str):
    """A name that came in a request, which is never taken for a path."""


_SOURCE = options.file(
    "An experiment, or a locked model's .json file, which needs no store.",
    instead=Option(
        "An experiment with a locked model.", lambda given: _Experiment(checked_title("experiment", given))
    ),
)


@operation(
    [
        Column("sample", TEXT, "A sample. One that is refused has nothing else."),
        Column(
            "score",
            NUMBER,
            "The intercept plus the model's terms. Of more than two classes, the predicted one's.",
        ),
        Column(
            "probability",
            NUMBER,
            "That of the class which is not the reference. Of more than two, that of the predicted one, "
            "and each also gets a column probability_CLASS.",
        ),
        Column(
            "prediction", TEXT_OR_NUMBER, "The class; the number; or for survival, high risk or low risk."
        ),
    ],
    more=[*OF_A_MATRIX, AS_OF],
    route="/api/predict",
    command="predict",
    example="predict panel.json patient.csv",
)
def predict(
    client: Client,
    source: Annotated[Any, options.positional(replace(_SOURCE, metavar="SOURCE"))],
    matrix: Matrix,
    samples: Annotated[
        Any, options.file("A sample sheet with the model's clinical columns, if it has any.")
    ] = None,
    **more: Any,
) -> pd.DataFrame:
    """Score new samples with a locked model. A sample gets the same answer alone as among others.

    Counts, intensities and relative values are normalised by the sample's whole profile, so give all of it.
    """
    model = _model(client, source, more.pop("as_of"))
    new = read_new_samples(
        matrix, samples, model.needed, model.clinical, DatasetReading(values=model.values, **more)
    )
    result = scored(model, *new)
    table = pd.DataFrame(_columns(model, result), result.samples).reindex(range(len(new.samples)))
    note(f"The score is {meaning_of_the_score(model)}. {_rule(model)}".strip())
    return table.assign(sample=new.samples)


def _model(client: Client, source: Any, as_of: str | None) -> LockedModel:
    is_path = isinstance(source, str) and (source.lower().endswith(".json") or "/" in source)
    if isinstance(source, _Experiment) or (isinstance(source, str) and not is_path):
        file = client.call(model_file, source, as_of=as_of)
        return LockedModel.from_file(file.name, file.content)
    if not isinstance(source, str | os.PathLike | Upload):
        raise UsageError(f"{option('source')} is an experiment's name, or a locked model's file.")
    if as_of is not None:
        raise UsageError(f"{option('as_of')} goes with an experiment. A file is the model as it was written.")
    with fixed_limit("No model's file is that large."):
        return LockedModel.from_file(label(source), content_of(source, limits.MODEL_BYTES))


def _columns(model: LockedModel, result: Scored) -> dict[str, Any]:
    scores, chances = result.scores, result.probabilities
    if model.calibration is None or chances is None:
        risks = np.where(scores[0] > 0, "high risk", "low risk").astype(object)
        return {
            "score": scores[0],
            "probability": np.nan,
            "prediction": risks if model.kind == "survival" else scores[0],
        }
    codes, every = predicted(chances, np.array(model.calibration.shares)), np.arange(scores.shape[1])
    names = np.array(model.classes, object)[codes]
    if len(scores) == 1:
        return {"score": scores[0], "probability": chances[1], "prediction": names}
    each = {f"probability_{name}": own for name, own in zip(model.classes, chances, strict=True)}
    return {"score": scores[codes, every], "probability": chances[codes, every], "prediction": names, **each}


def _rule(model: LockedModel) -> str:
    if (own := model.calibration) is None:
        return "High risk is over 0, the training samples' mean." * (model.kind == "survival")
    if not own.slope:
        return "The scores told nothing of the class in validation, so every sample has the same probability."
    if len(model.classes) > 2:
        return (
            "The prediction is the class whose probability is the greatest multiple of its share in the "
            "training."
        )
    return (
        f"The probability is of {model.classes[1]}, where that is as common as in the training samples: "
        f"{percent(own.shares[1])}. It is predicted above that."
    )
