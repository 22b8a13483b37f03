"""Creating, changing, listing and deleting experiments."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, func, select, update

from steadyrank.errors import ConflictError, counted, quoted
from steadyrank.notes import warn
from steadyrank.store import named
from steadyrank.store.database import Store, insert_or, now
from steadyrank.store.experiment import universe
from steadyrank.store.integrity.checksums import DamageError, checksum
from steadyrank.store.packing import pack_names
from steadyrank.store.past import history, versions
from steadyrank.store.past.history import State
from steadyrank.store.tables import (
    SETTINGS,
    changes,
    datasets,
    experiments,
    past_settings,
    run_states,
    universes,
)

_EVERY_EXPERIMENT = int.from_bytes(b"stdyexpt")
_LABELS = ("given_labels", "run_labels")


def lock(connection: Connection, name: str, *, create: bool = False) -> Row:
    """The experiment's row, locked. Every change to an experiment starts here."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock_shared(_EVERY_EXPERIMENT)))
    if row := named.look_up(connection, experiments, name, lock=True):
        return row
    if create:
        new = {"name": name, "version": 0, "dictionary_size": 0, "runs_ever": 0, "updated": now()}
        claim = insert_or(connection, experiments).on_conflict_do_nothing().returning(experiments)
        if row := connection.execute(claim, new).first():
            record_change(connection, row, "create")
            return row
    return named.find(connection, experiments, name, lock=True)


def lock_all(connection: Connection) -> None:
    """Keep others from changing or creating any experiment. It must be the transaction's first lock."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_EVERY_EXPERIMENT)))


def record_change(
    connection: Connection,
    experiment: Row,
    change: str,
    detail: str = "",
    *,
    its_own: bool = True,
    **settings: object,
) -> None:
    """Log the version that follows the locked row's, and set any of its columns.

    `change` is the command's word. Calls with one row make one version, so each comes after its own writes.
    A change that is not `its_own` leaves the time at which the experiment was updated.
    """
    version, time = experiment.version + 1, now()
    own = select(changes).filter_by(experiment_id=experiment.id)
    last = connection.execute(own.order_by(changes.c.version.desc()).limit(1)).first()
    if last is not None:
        if last.version > version:
            raise RuntimeError("The experiment has changed since this row was locked.")
        time = max(time, history.in_utc(last.time))  # Hosts' clocks differ.
        if last.version == version:
            detail = "; ".join(filter(None, [last.detail, detail]))
    if settings.keys() & {*SETTINGS, "dataset_id"}:
        _keep_settings(connection, experiment)
    values = {"version": version, **({"updated": time} if its_own else {}), **settings}
    after = (experiments.c.universe, experiments.c.dictionary_size, experiments.c.updated)
    row = connection.execute(update(experiments).filter_by(id=experiment.id).returning(*after), values).one()
    runs = connection.scalar(select(func.count()).where(universe.counting(experiment.id)))
    logged = {
        "time": time,
        "author": connection.get_execution_options().get("author", ""),
        "change": change,
        "detail": detail,
        "forgotten": False,
        "dictionary_size": row.dictionary_size,
        "updated": row.updated,
        "checksum": checksum(runs, row.universe),
    }
    key = {"experiment_id": experiment.id, "version": version}
    entry = insert_or(connection, changes).values(**key, **logged)
    connection.execute(entry.on_conflict_do_update(index_elements=list(key), set_=logged))


def _keep_settings(connection: Connection, experiment: Row) -> None:
    latest = select(func.max(past_settings.c.retired)).filter_by(experiment_id=experiment.id)
    since = connection.scalar(latest) or 1
    if since <= experiment.version:
        span = {"experiment_id": experiment.id, "since": since, "retired": experiment.version + 1}
        settings = {setting: getattr(experiment, setting) for setting in SETTINGS}
        dataset = history.dataset_of(connection, experiment)
        connection.execute(past_settings.insert(), {**span, **settings, "dataset": dataset})


def configure(
    connection: Connection, experiment: Row, settings: Mapping[str, Any], change: str = "configure"
) -> None:
    """Set "name", "dataset" or any of `SETTINGS`, where None clears one. A "universe" is a size or names."""
    columns, said = dict(settings), {name: _said(name, value) for name, value in settings.items()}
    name = settings.get("name", experiment.name)
    if name != experiment.name and named.look_up(connection, experiments, name):
        raise ConflictError(f"There is already an experiment {quoted([name])}.")
    said["name"] = _renamed_from(experiment.name)
    if "dataset" in settings:
        dataset, said["dataset_id"] = columns.pop("dataset"), said["dataset"]
        columns["dataset_id"] = dataset and named.find(connection, datasets, dataset).id
    renamed_features = False
    if "universe" in settings:
        features = list(given) if isinstance(given := settings["universe"], Sequence) else None
        columns["universe"] = len(features) if features else given
        if renamed_features := not universe.is_declared_as(connection, experiment, features):
            versions.retire(connection, universes, experiment)
            if features:
                versions.put(connection, universes, experiment, {"features": pack_names(features)})
    columns = {
        name: value
        for name, value in columns.items()
        if value != getattr(experiment, name) or (name == "universe" and renamed_features)
    }
    if columns:
        record_change(connection, experiment, change, "; ".join(map(said.__getitem__, columns)), **columns)
        universe.check(connection, experiment.id)


def later_name(store: Store, name: str) -> str | None:
    """What the last experiment that gave this name up is called, unless another has it now."""
    with store.read() as connection:
        if named.look_up(connection, experiments, name):
            return None
        renamings = changes.c.detail.contains(_renamed_from(name), autoescape=True)
        found = select(experiments.c.name, changes.c.detail).join_from(changes, experiments).where(renamings)
        rows = connection.execute(found.order_by(changes.c.time.desc())).all()
    # LIKE may ignore case.
    return next((row.name for row in rows if _renamed_from(name) in row.detail), None)


def _renamed_from(name: str) -> str:
    return f"renamed from {quoted([name])}"


def word_for(setting: str) -> str:
    words = dict.fromkeys(_LABELS, "labels") | {"dataset_id": "data set", "dataset": "data set"}
    return "record of the cohort" if setting == "withheld" else words.get(setting, setting)


def _said(setting: str, value: Any) -> str:
    word = word_for(setting)
    if value is None:
        return f"{word} cleared"
    if setting == "universe":
        size, kind = (len(value), "named feature") if isinstance(value, Sequence) else (value, "feature")
        return f"universe of {counted(size, kind)}"
    if setting in ("recipe", "withheld", *_LABELS):
        return f"{word} set"
    return f"{word} {quoted(value if setting == 'tags' else [value])}"


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(experiments).filter_by(id=lock(connection, name).id))


def names(connection: Connection) -> list[str]:
    return named.names(connection, experiments)


def states(connection: Connection) -> list[State]:
    """Every experiment as it is now, by name."""
    rows = sorted(connection.execute(select(experiments)), key=lambda row: row.name)
    return [history.state(connection, row) for row in rows]


def summary(connection: Connection, name: str) -> dict[str, Any]:
    return summary_of(connection, history.state(connection, named.find(connection, experiments, name)))


def summary_of(connection: Connection, state: State) -> dict[str, Any]:
    counts = select(func.count(), func.count().filter(run_states.c.excluded))
    held = versions.holding(run_states, state.id, state.version)
    stored, excluded = connection.execute(counts.where(held)).one()
    try:
        features = int(universe.named(connection, state).sum())
    except DamageError as error:  # An experiment must still open, or it could not be repaired.
        features = state.dictionary_size
        warn(str(error))
    return {
        "experiment": state.name,
        "runs": stored - excluded,
        "excluded": excluded,
        "features": features,
        "universe": state.universe or universe.inferred(connection, state.id, state.version),
        "dataset": state.dataset,
        "description": state.description,
        "updated": state.updated,
        "tags": ", ".join(state.tags or []) or None,
    }
