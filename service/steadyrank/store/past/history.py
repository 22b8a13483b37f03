"""An experiment's log and marks, and what it was at one of its versions."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select

from steadyrank.errors import ConflictError, NotFoundError, UsageError, quoted, unknown
from steadyrank.spelling import command, option
from steadyrank.store.integrity.checksums import DamageError
from steadyrank.store.past.versions import holding
from steadyrank.store.tables import SETTINGS, changes, datasets, marks, past_settings

When = int | str | datetime
"""A version, a mark, or a date or time."""

UPGRADE = "upgrade"
_VERSION = re.compile("[-+]?[0-9]+")
_DATE = re.compile("[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([T ].*)?")
_CLOCK = re.compile(r"[T ]([0-9]{2})(:?[0-9]{2})?(:?[0-9]{2})?([.,][0-9]+)?")


@dataclass(frozen=True)
class State:
    """An experiment's settings at one version. Its name is the present one."""

    id: int
    name: str
    version: int
    latest: int
    time: datetime
    updated: datetime
    dictionary_size: int
    checksum: int
    dataset: str | None
    description: str | None
    universe: int | None
    recipe: dict[str, Any] | None
    tags: list[str] | None
    given_labels: int | None
    run_labels: int | None
    withheld: dict[str, Any] | None


def state(connection: Connection, experiment: Row, when: When | None = None) -> State:
    """What the experiment was then, or is now."""
    version = experiment.version if when is None else version_at(connection, experiment, when)
    change = connection.execute(
        select(changes).filter_by(experiment_id=experiment.id, version=version)
    ).first()
    if change is None:
        raise DamageError(f"The history of {quoted([experiment.name])} is damaged. Go back to a backup.")
    if change.forgotten:
        kept = [name for names in marks_by_version(connection, experiment.id).values() for name in names]
        raise NotFoundError(
            f"Version {version} of {quoted([experiment.name])} was forgotten by {command('db compact')}."
            + f" Its marks were kept: {quoted(kept)}." * bool(kept)
        )
    past = None
    if version < experiment.version:
        then = select(past_settings).where(holding(past_settings, experiment.id, version))
        past = connection.execute(then).first()
    return State(
        id=experiment.id,
        name=experiment.name,
        version=version,
        latest=experiment.version,
        time=in_utc(change.time),
        updated=in_utc(change.updated),
        dictionary_size=change.dictionary_size,
        checksum=change.checksum,
        dataset=past.dataset if past else dataset_of(connection, experiment),
        **{setting: getattr(past or experiment, setting) for setting in SETTINGS},
    )


def dataset_of(connection: Connection, experiment: Row) -> str | None:
    if experiment.dataset_id is None:
        return None
    return connection.scalar(select(datasets.c.name).filter_by(id=experiment.dataset_id))


def version_at(connection: Connection, experiment: Row, when: When) -> int:
    """The version that a number, a mark or a time stands for. One outside the history is refused."""
    own = select(changes).filter_by(experiment_id=experiment.id)
    if isinstance(when, str) and can_be_a_mark(when):
        known = select(marks.c.name, marks.c.version).filter_by(experiment_id=experiment.id)
        versions = {mark.name: mark.version for mark in connection.execute(known)}
        if when not in versions:
            raise NotFoundError(f"In {quoted([experiment.name])}: {unknown('mark', when, versions)}")
        return versions[when]
    if is_time(when):
        by_then = changes.c.time <= period(when)[1]
        version = connection.scalar(own.with_only_columns(func.max(changes.c.version)).where(by_then)) or 0
    elif (version := int(str(when))) > experiment.version:
        raise NotFoundError(
            f"{quoted([experiment.name])} has no version {version}: its latest is {experiment.version}. "
            f"See {command('history', experiment.name)}"
        )
    first = connection.execute(own.order_by(changes.c.version).limit(1)).one()
    if version < first.version:
        why = ", when the store was upgraded to a format that keeps one" * (first.change == UPGRADE)
        raise NotFoundError(
            f"The history of {quoted([experiment.name])} begins with version {first.version}, on "
            f"{shown(first.time)}{why}. Nothing earlier is known."
        )
    return version


def is_time(when: When) -> bool:
    return isinstance(when, datetime) or bool(_DATE.fullmatch(str(when)))


def can_be_a_mark(text: str) -> bool:
    return not (_VERSION.fullmatch(text) or _DATE.fullmatch(text))


def period(when: When) -> tuple[datetime, datetime]:
    """The first and last instant of a day, a minute or a second, as it is written. Without a zone it is UTC.

    >>> [each.isoformat() for each in period("2026-03-01 14:30+02:00")]
    ['2026-03-01T12:30:00+00:00', '2026-03-01T12:30:59.999999+00:00']
    """
    if isinstance(when, datetime):
        return in_utc(when), in_utc(when)
    text = str(when).removesuffix("UTC").strip()
    clock = _CLOCK.search(text)
    units = ("days", "hours", "minutes", "seconds", "microseconds")
    try:
        start = in_utc(datetime.fromisoformat(text))
        length = timedelta(**{units[clock.lastindex or 0 if clock else 0]: 1})
        return start, start + (length - timedelta(microseconds=1))
    except (ValueError, OverflowError):
        raise UsageError(
            f"{quoted([when])} is no date or time. Write it like 2026-03-01 or 2026-03-01T14:30."
        ) from None


def in_utc(time: datetime) -> datetime:
    """SQLite keeps times in UTC with no zone, and Postgres gives them in the session's zone."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def shown(time: datetime) -> str:
    return f"{in_utc(time):%Y-%m-%d at %H:%M:%S} UTC"


def log(connection: Connection, experiment_id: int, version: int) -> list[Row]:
    """The changes up to a version, oldest first."""
    query = select(changes).filter_by(experiment_id=experiment_id).where(changes.c.version <= version)
    return list(connection.execute(query.order_by(changes.c.version)))


def marks_by_version(connection: Connection, experiment_id: int) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    query = select(marks.c.version, marks.c.name).filter_by(experiment_id=experiment_id)
    for version, name in sorted(map(tuple, connection.execute(query))):
        found.setdefault(version, []).append(name)
    return found


def put_mark(connection: Connection, experiment: Row, name: str, version: int, *, move: bool) -> None:
    """Name a version of the locked experiment."""
    key = {"experiment_id": experiment.id, "name": name}
    named = connection.scalar(select(marks.c.version).filter_by(**key))
    if named not in (None, version) and not move:
        raise ConflictError(
            f"The mark {quoted([name])} names version {named} of {quoted([experiment.name])} already.\n"
            f"Choose another name, or give {option('replace', True)} to move it."
        )
    remove_mark(connection, experiment, name)
    connection.execute(insert(marks), {**key, "version": version})


def remove_mark(connection: Connection, experiment: Row, name: str) -> None:
    connection.execute(delete(marks).filter_by(experiment_id=experiment.id, name=name))
