"""The service's tokens. A token is 256 random bits, so a plain hash of it is safe to keep."""

import hashlib
import re
import secrets

from sqlalchemy import Connection, Row, bindparam, insert, or_, select, update

from steadyrank.errors import ConflictError, quoted, unknown
from steadyrank.store import schema
from steadyrank.store.database import now
from steadyrank.store.privacy.rights import Holder
from steadyrank.store.tables import tokens

FORM = re.compile("sr_[0-9a-f]{64}")

_LIVE = tokens.c.revoked.is_(None)
_HOLDER = select(tokens).where(_LIVE, tokens.c.digest == bindparam("digest"))


def create(connection: Connection, name: str, role: str, with_data: bool = False) -> str:
    """A new token, which cannot be had again."""
    schema.lock(connection)
    if connection.scalar(select(tokens.c.id).where(_LIVE, tokens.c.name == name)):
        raise ConflictError(f"There is a token {quoted([name])} already.\nRevoke it, or choose another name.")
    token = f"sr_{secrets.token_hex(32)}"
    row = {"name": name, "role": role, "with_data": with_data, "digest": _digest(token), "created": now()}
    connection.execute(insert(tokens), row)
    return token


def create_first(connection: Connection, name: str) -> str | None:
    """A token that may write, if the store has never had one."""
    schema.lock(connection)
    return None if listing(connection) else create(connection, name, "write")


def revoke(connection: Connection, name: str) -> None:
    names = set(connection.scalars(select(tokens.c.name)))
    if name not in names:
        raise unknown("token", FORM.sub("sr_…", name), names)
    connection.execute(update(tokens).where(_LIVE, tokens.c.name == name).values(revoked=now()))


def listing(connection: Connection) -> list[Row]:
    sees = or_(tokens.c.role == "write", tokens.c.with_data.is_(True)).label("with_data")
    query = select(tokens.c.name, tokens.c.role, tokens.c.created, tokens.c.revoked, sees)
    return list(connection.execute(query.order_by(tokens.c.id)))


def holder(connection: Connection, token: str) -> Holder | None:
    """None for a token that is unknown or revoked."""
    row = connection.execute(_HOLDER, {"digest": _digest(token)}).first()
    return None if row is None else Holder(row.name, row.role, bool(row.with_data))


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
