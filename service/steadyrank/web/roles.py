"""The store as the holder of a token may use it."""

from typing import TypeVar

from steadyrank.operations.catalogue import Arguments, Operation
from steadyrank.operations.clients import Local
from steadyrank.store.database import Store
from steadyrank.store.privacy.rights import Holder

R = TypeVar("R")


class Admitted(Local):
    """Every step that reaches the store is checked, with its arguments, whichever operation takes it."""

    def __init__(self, store: Store, holder: Holder) -> None:
        super().__init__(store.held_by(holder))
        self.holder = holder
        self.subjects: dict[str, str] = {}
        """The experiments, data sets or module sets that it was asked about, for the log."""

    def run(self, operation: Operation[..., R], arguments: Arguments) -> R:
        first = next(iter(operation.parameters.values()), None)
        if first and first.option.positional and first.option.kind in ("text", "texts"):
            names = arguments[first.name] or []
            self.subjects.setdefault(first.name, names if isinstance(names, str) else ",".join(names[:5]))
        self.holder.require(operation.role_for(arguments))
        if operation.tells_of_samples(arguments):
            self.holder.require_samples()
        return super().run(operation, arguments)
