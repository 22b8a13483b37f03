"""The rows that hold signatures. A version of an experiment has one at most."""

import json
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, Row, select, update

from steadyrank.model.dataset import Samples
from steadyrank.model.locked import LockedModel
from steadyrank.model.question import Question
from steadyrank.model.recipe import Recipe, Resampling, checked
from steadyrank.model.signature import HeldOut, Signature, Validation
from steadyrank.store.integrity.checksums import checksum, is_whole
from steadyrank.store.past import versions
from steadyrank.store.tables import signatures as table

WITHOUT_SAMPLES: dict[str, Any] = {"held_out": None}


def put(connection: Connection, experiment: Row, signature: Signature) -> None:
    """Let it hold from the locked experiment's next change on, in the place of any other."""
    row = {
        "validation": asdict(signature.validation),
        "model": signature.model and signature.model.to_file(),
        "held_out": json.dumps(vars(signature.held_out)).encode(),
    }
    retire(connection, experiment)
    versions.put(connection, table, experiment, row)


def retire(connection: Connection, experiment: Row) -> None:
    versions.retire(connection, table, experiment)


def of_experiment(connection: Connection, experiment_id: int) -> list[Row]:
    """Those of all versions, without their models. A damaged one tells nothing, and is left out."""
    columns = [column for column in table.c if not column.name.startswith("model")]
    rows = connection.execute(select(*columns).where(table.c.experiment_id == experiment_id))
    return [row for row in rows if is_whole(table, row)]


def erase_samples(connection: Connection, experiment_id: int, retired: int) -> None:
    """Change a signature in every version that has it. Only erasing samples' names may do that."""
    row = update(table).filter_by(experiment_id=experiment_id, retired=retired)
    connection.execute(row.values(**WITHOUT_SAMPLES, checksum=checksum(None)))


def validation_in(row: Row) -> Validation:
    return checked(Validation, row.validation)


def model_in(row: Row) -> LockedModel | None:
    return row.model and LockedModel.from_file("The stored model", row.model)


def held_out_in(row: Row) -> HeldOut | None:
    return row.held_out and checked(HeldOut, json.loads(row.held_out))


def is_made_from(row: Row, linked: Samples, recipe: Recipe | None) -> bool:
    if isinstance(recipe, Resampling):
        return validation_in(row).is_made_from(linked, recipe.question, recipe.samples)
    held_out = held_out_in(row)
    return validation_in(row).is_made_from(linked, Question(), held_out.samples if held_out else ())
