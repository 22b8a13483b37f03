"""The store as the holder of a token may use it."""

from typing import TypeVar

from steadyrank import spelling
from steadyrank.errors import quoted
from steadyrank.operations.catalogue import Arguments, Operation
from steadyrank.operations.clients import Local
from steadyrank.store.database import Store
from steadyrank.store.tokens import ROLES, Holder
from steadyrank.web.refusals import Forbidden

R = TypeVar("R")

_MAY = {"read": "read", "add": "read and add runs"}


class Admitted(Local):
    """Every step that reaches the store is checked, with its arguments, whichever operation takes it."""

    def __init__(self, store: Store, holder: Holder) -> None:
        super().__init__(store.as_user(holder.name))
        self.holder = holder
        self.subjects: dict[str, str] = {}
        """The experiments, data sets or module sets that it was asked about, for the log."""

    def run(self, operation: Operation[..., R], arguments: Arguments) -> R:
        first = next(iter(operation.parameters.values()), None)
        if first and first.option.positional and first.option.kind in ("text", "texts"):
            names = arguments[first.name] or []
            self.subjects.setdefault(first.name, names if isinstance(names, str) else ",".join(names[:5]))
        self.require(operation.role_for(arguments))
        return super().run(operation, arguments)

    def require(self, role: str) -> None:
        if ROLES.index(self.holder.role) < ROLES.index(role):
            raise Forbidden(
                f"The token {quoted([self.holder.name])} may only {_MAY[self.holder.role]}.\n"
                f"Ask for one from {spelling.command('token create', spelling.Blank('NAME'), role=role)}"
            )
