"""What every route has: the store, its threads, and the check of a token."""

from dataclasses import dataclass, field

from fastapi import Request

from steadyrank.errors import AccessError, SteadyrankError, quoted
from steadyrank.operations.clients import Client, Local
from steadyrank.store import tokens
from steadyrank.store.database import Store
from steadyrank.store.failures import Unavailable
from steadyrank.store.tokens import Holder
from steadyrank.web.queues import Queues
from steadyrank.web.refusals import Forbidden, log


@dataclass(frozen=True)
class Service:
    store: Store
    max_bytes: int
    queues: Queues = field(default_factory=Queues)

    async def admit(self, request: Request, *, write: bool = False, token: str | None = None) -> Client:
        """The store as the holder of the token may use it, or an `AccessError`.

        The token is by default the one in the Authorization header. It is looked up on every request, so
        that revoking it takes effect at once.
        """
        if token is None:
            scheme, _, token = request.headers.get("Authorization", "").partition(" ")
            if scheme.lower() != "bearer":
                raise AccessError("The service wants a token.\nSend the header: Authorization: Bearer TOKEN")
        given = token.strip()
        holder = await self.queues.run("tokens", lambda: self._holder(given))
        if holder is None:
            raise AccessError(
                "The service does not know this token, or it was revoked.\n"
                "Ask for a new one: `steadyrank token create` on the service's machine."
            )
        request.state.holder = holder
        if write and holder.role != "write":
            raise Forbidden(
                f"The token {quoted([holder.name])} may only read.\nAsk for one with --role write."
            )
        return Local(self.store.as_user(holder.name))

    def _holder(self, token: str) -> Holder | None:
        if not tokens.FORM.fullmatch(token):
            return None
        try:
            with self.store.read() as connection:
                return tokens.holder(connection, token)
        except SteadyrankError as error:  # Its words are not for a stranger.
            log.error("%s", error)
            raise Unavailable("The service cannot reach its store. Its log says why.") from None


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service
