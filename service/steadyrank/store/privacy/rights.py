"""What the user of a store may do. Whoever opens the database itself may do everything."""

from collections.abc import Iterable
from dataclasses import dataclass

from steadyrank.errors import AccessError, quoted
from steadyrank.spelling import Blank, command

ROLES = ("read", "add", "write")
"""Each includes those before it."""

_MAY = {"read": "read", "add": "read and add runs"}


class Forbidden(AccessError):
    """The token is good, but its rights are not enough."""


@dataclass(frozen=True)
class Holder:
    """Whom a token was made for."""

    name: str = ""
    role: str = "write"
    with_data: bool = False

    @property
    def sees_samples(self) -> bool:
        """Whether they may get measurements, sample sheets and all else that tells of single samples."""
        return self.with_data or self.has("write")

    def has(self, role: str) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: str, why: str = "") -> None:
        if not self.has(role):
            raise Forbidden(
                f"{why}The token {quoted([self.name])} may only {_MAY[self.role]}.\n"
                f"Ask for one from {command('token create', Blank('NAME'), role=role)}"
            )

    def require_samples(self) -> None:
        if not self.sees_samples:
            raise Forbidden(
                f"The token {quoted([self.name])} may not get what tells of single samples.\nAsk for one "
                f"from {command('token create', Blank('NAME'), role=self.role, with_data=True)}"
            )

    def quoted_samples(self, names: Iterable[str], most: int = 5) -> str:
        """Samples' names for a message, if the holder may see them."""
        return quoted(names, most) if self.sees_samples else "samples that this token may not see"
