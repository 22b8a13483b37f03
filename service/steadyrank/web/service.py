"""What every route has: the store, its threads, and the check of a token."""

import re
from dataclasses import dataclass, field

from starlette.requests import Request

from steadyrank import spelling
from steadyrank.errors import AccessError, SteadyrankError
from steadyrank.store import tokens
from steadyrank.store.connections.failures import Unavailable
from steadyrank.store.database import Store
from steadyrank.store.privacy.rights import Holder
from steadyrank.web.queues import Queues
from steadyrank.web.refusals import log
from steadyrank.web.roles import Admitted


@dataclass(frozen=True)
class Service:
    store: Store
    max_bytes: int
    queues: Queues = field(default_factory=Queues)

    async def admit(self, request: Request, *, role: str = "read", token: str | None = None) -> Admitted:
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
                f"Ask for a new one: {spelling.command('token create')} on the service's machine."
            )
        request.state.holder = holder
        request.state.client = client = Admitted(self.store, holder)
        holder.require(role)
        return client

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


def came_by_tls(request: Request) -> bool:
    """Whether the browser speaks https, to this service or to a proxy on any host.

    The headers are believed from anyone: a false one only makes its sender's own cookie stricter.
    """
    told = " ".join(request.headers.get(name, "") for name in ("X-Forwarded-Proto", "Forwarded", "Origin"))
    return request.url.scheme == "https" or re.search(r"\bhttps\b(?![.-])", told.lower()) is not None
