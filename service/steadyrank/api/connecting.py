"""From a project's target to its client."""

import os

from steadyrank.operations.clients import Client, Local
from steadyrank.store.database import Store

DEFAULT_TARGET = "steadyrank.db"


def connect(target: str | os.PathLike[str] | None, token: str | None = None) -> Client:
    if target is None:
        target = os.environ.get("STEADYRANK_DB") or DEFAULT_TARGET
    if isinstance(target, str) and target.strip().lower().startswith(("http://", "https://")):
        from steadyrank.transport.client import Remote

        return Remote(target, token)
    return Local(Store(target))
