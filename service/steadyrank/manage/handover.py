"""Handing experiments to a collaborator or a journal, and taking them in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import pandas as pd

from steadyrank import limits
from steadyrank.errors import InputError, quoted
from steadyrank.inputs import Reading, Source
from steadyrank.inputs.formats.containers import unpacked
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import File, operation
from steadyrank.operations.clients import Client, all_or_nothing
from steadyrank.operations.columns import TEXT, Column
from steadyrank.spelling import option
from steadyrank.store import named, tables
from steadyrank.store.database import Store

_Prefix = Annotated[
    str, options.text("prefix", "Text to put before every name in the export, such as smith-.")
]
_MaxBytes = Annotated[int, options.integer("Refuse a file that is, or unpacks to, more bytes.", 1, 10**15)]
_IMPORTED = [
    Column("kind", TEXT, "experiment, data set or module set."),
    Column("name", TEXT, "Its name in this store."),
    Column("status", TEXT, "added, or skipped as the store has the same already."),
]


@operation(route="/api/export", command="export", example="export golub -o golub-export.db")
def export(
    store: Store,
    experiments: Annotated[
        str | Sequence[str],
        options.positional(options.several(options.title("experiment", "The experiments."))),
    ],
    with_data: Annotated[
        bool,
        replace(
            options.flag(
                "Take patients' data along: the data sets that results rest on, and the runs' samples."
            ),
            of_samples=True,
        ),
    ] = False,
    modules: Annotated[
        str | Sequence[str] | None,
        options.several(options.title("module set", "A module set to take along. It can be repeated.")),
    ] = None,
) -> File:
    """Write experiments, with their history, recipes, test errors and shuffles, as a small store.

    It holds no token, no other experiment, no file path and no author's name. Descriptions, reasons,
    metadata and the text of your own ranker go as you wrote them.
    """
    from steadyrank.store.handover import exporting

    with TemporaryDirectory(prefix="steadyrank-") as folder:
        path = Path(folder, "export.db")
        cargo = exporting.export(store, path, experiments, modules or (), with_data=with_data)
        content = path.read_bytes()
    parts = (
        f"the {named.KINDS[table]}{'s' * (len(names) > 1)} {quoted(names, 10)}"
        for table, names in cargo.names.items()
        if names
    )
    note(f"The export holds {'; '.join(parts)}.")
    if not with_data:
        note(
            "It holds no data set, and no sample's name, training sets or errors. To take the measurements, "
            f"the sample sheet and each run's samples along, give {option('with_data', True)}."
        )
    elif cargo.names[tables.datasets]:
        note("It holds every sample's measurements and row of the sample sheet.")
    return File(f"{experiments[0][:100]}-export.db", "application/vnd.sqlite3", content)


@operation(
    _IMPORTED,
    role="write",
    route="/api/import",
    repeatable=False,
    command="import",
    example="import golub-export.db --prefix smith-",
)
def import_(
    client: Client,
    file: Annotated[Source, options.positional(options.file("What `export` wrote, in any release."))],
    prefix: _Prefix = "",
    max_bytes: _MaxBytes = limits.FILE_BYTES,
) -> pd.DataFrame:
    """Take in all that an export holds, or none of it. Nothing in the store is replaced.

    The file is not trusted: every value in it is checked first, and nothing in it is ever run.
    """
    with all_or_nothing():
        upload = unpacked(file, Reading(max_bytes=max_bytes))
        return client.call(store_export, upload.name, upload.content, prefix)


@operation(_IMPORTED, role="write", served=True, repeatable=False)
def store_export(
    store: Store,
    file: Annotated[str, options.positional(options.text("file name", "What messages call the export."))],
    content: Annotated[bytes, options.value("Its bytes.")],
    prefix: _Prefix = "",
) -> pd.DataFrame:
    """Vet an export, and take in all that it holds."""
    from steadyrank.store.handover import importing, staging

    with staging.staged(content, file) as exported:
        with exported.read() as connection:
            if not named.names(connection, tables.experiments):
                raise InputError(f"{file} holds no experiment.\nCheck that it is the right file.")
        done = importing.take_in(store, exported, prefix)
    return pd.DataFrame(done, columns=[column.name for column in _IMPORTED])
