"""Which stored runs were read from a file."""

from sqlalchemy import Connection, Row, false, or_, select

from steadyrank.store.tables import experiments, runs

_RUNS = select(experiments.c.name.label("experiment"), runs.c.name.label("run"), runs.c.source).join_from(
    runs, experiments
)


def read_from(connection: Connection, fingerprint: str) -> Row | None:
    """A run, present or past, whose file had the same place or the same bytes."""
    place, _, content = fingerprint.partition(":")
    same = or_(
        runs.c.fingerprint.startswith(f"{place}:", autoescape=True) if place else false(),
        runs.c.fingerprint.endswith(f":{content}", autoescape=True) if content else false(),
    )
    return connection.execute(_RUNS.where(same).order_by(runs.c.id.desc()).limit(1)).first()


def named_like(connection: Connection, name: str) -> list[Row]:
    """The runs from before fingerprints were kept, whose source ends in a file's name."""
    query = _RUNS.where(runs.c.fingerprint == "", runs.c.source.endswith(name, autoescape=True))
    return list(connection.execute(query))
