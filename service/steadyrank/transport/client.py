"""The client of a service. It reads files here, and sends the model values that they hold."""

import math
import os
import re
import ssl
import tempfile
import threading
import time
from collections.abc import Mapping
from contextvars import copy_context
from functools import partial
from typing import IO, Any, TypeVar

import httpx
import tenacity

from steadyrank import errors, notes, spelling
from steadyrank.errors import AccessError, SteadyrankError, StoreError, UsageError
from steadyrank.operations.catalogue import Operation
from steadyrank.operations.clients import Client
from steadyrank.store.connections.failures import Unavailable
from steadyrank.transport import wire
from steadyrank.version import VERSION

R = TypeVar("R")

RETRY_SECONDS = 120
_TIMEOUT = httpx.Timeout(3600, connect=10)
_HELD_IN_MEMORY = 32 << 20
_CHUNK = 1 << 20
_AWAY = (502, 503, 504)


class _Interrupted(Exception):
    """A failure that may pass. Once the request is `sent`, the service may have acted on it."""

    def __init__(self, message: str, *, sent: bool) -> None:
        super().__init__(message)
        self.sent = sent


class Remote(Client):
    """A store behind a service. Threads and forked processes may share it."""

    def __init__(self, address: str, token: str | None) -> None:
        self.label = _checked_address(address)
        self._patience = _retry_seconds()
        self._token = (token or os.environ.get("STEADYRANK_TOKEN", "")).strip()
        self._client = httpx.Client(
            timeout=_TIMEOUT,
            # A connection for each request: forked processes that shared one would get each other's answers.
            limits=httpx.Limits(max_keepalive_connections=0),
            # A proxy from the environment would see the token of a plain request.
            trust_env=self.label.startswith("https:"),
            headers={"Content-Type": wire.MEDIA_TYPE, "User-Agent": f"steadyrank/{VERSION}"},
        )

    def run(self, operation: Operation[..., R], arguments: Mapping[str, Any]) -> R:
        if not operation.is_served:
            raise self.not_served(operation.command or operation.name)
        if not re.fullmatch(r"[\w-]+", self._token, re.ASCII):
            problem = "what was given is not one" if self._token else "none was given"
            raise AccessError(
                f"{self.label} wants a token, and {problem}.\n"
                f"Set STEADYRANK_TOKEN to what {spelling.command('token create')} printed on the service's "
                "machine."
            )
        with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY) as body:
            wire.write_request(operation, arguments, body)
            content = self._persistently(operation.name, body, operation.may_repeat(arguments))
        result, said = wire.unpack_answer(operation, content)
        for each in said:
            notes.note(each)
        return result

    def close(self) -> None:
        """No connection is kept open."""

    def _persistently(self, name: str, body: IO[bytes], repeatable: bool) -> bytes:
        deadline = math.inf  # It counts from the first failure, since the first try may be a long one.

        def may_retry(error: BaseException) -> bool:
            return isinstance(error, _Interrupted) and (repeatable or not error.sent)

        def is_late(state: tenacity.RetryCallState) -> bool:
            nonlocal deadline
            deadline = min(deadline, time.monotonic() + self._patience)
            return time.monotonic() >= deadline

        attempts = tenacity.Retrying(
            retry=tenacity.retry_if_exception(may_retry),
            wait=tenacity.wait_random_exponential(multiplier=0.25, max=10),
            stop=is_late,
            before_sleep=self._announce,
            reraise=True,
        )
        try:
            return attempts(self._post, name, body)
        except _Interrupted as error:
            unsure = "\nThe change may or may not have been made: look before you repeat it."
            raise Unavailable(f"{error}{'' if may_retry(error) else unsure}") from None

    def _announce(self, state: tenacity.RetryCallState) -> None:
        if state.attempt_number == 1 and state.outcome:
            cause = str(state.outcome.exception()).partition("\n")[0]
            notes.status(f"{cause} Trying again for {self._patience} seconds.")

    def _post(self, name: str, body: IO[bytes]) -> bytes:
        size = body.seek(0, os.SEEK_END)
        body.seek(0)
        waiting = threading.Timer(
            notes.QUIET_SECONDS, copy_context().run, [notes.status, f"Waiting for {self.label}: {name}"]
        )
        waiting.start()
        try:
            response = self._client.post(
                f"{self.label}/api/operations/{name}",
                content=iter(partial(body.read, _CHUNK), b""),
                headers={
                    "Authorization": f"Bearer {self._token}",
                    "Content-Length": str(size),
                    wire.INTERFACE_HEADER: spelling.reader(),
                },
            )
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            message = f"Cannot reach {self.label}: {error}.\nIs {spelling.command('serve')} running there?"
            if _is_about_tls(error):
                raise StoreError(
                    f"Cannot reach {self.label} safely: {error}.\n"
                    "Check that it speaks https. For a lab's own certificate authority, set SSL_CERT_FILE."
                ) from None
            raise _Interrupted(message, sent=False) from None
        except httpx.RequestError as error:
            reason = str(error).rstrip(".") or type(error).__name__
            raise _Interrupted(f"Lost the connection to {self.label}: {reason}.", sent=True) from None
        finally:
            waiting.cancel()
        if response.status_code == 200 and response.headers.get("Content-Type") == wire.MEDIA_TYPE:
            return response.content
        failure = self._failure(response)
        raise _Interrupted(str(failure), sent=True) if response.status_code in _AWAY else failure

    def _failure(self, response: httpx.Response) -> SteadyrankError:
        status = f"{response.status_code} {response.reason_phrase}"
        if response.is_redirect:
            return StoreError(
                f"{self.label} answered with a redirect ({status}), which a token does not follow.\n"
                "Give the service's own address. It may start with https."
            )
        try:
            told = response.json()
            kind, message, said = getattr(errors, told["error"]), str(told["message"]), list(told["notes"])
            cautions = list(told["warnings"])
            is_ours = issubclass(kind, SteadyrankError)
        except (ValueError, LookupError, TypeError, AttributeError):
            is_ours = False
        if not is_ours:
            return StoreError(
                f"{self.label} answered {status}, and not as a steadyrank service does.\n"
                "Check the address, and any proxy in front of the service."
            )
        for each in said:
            notes.note(notes.Caution(each) if each in cautions else str(each))
        return kind(message)


def _is_about_tls(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error is not None and not isinstance(error, ssl.SSLEOFError)


def _checked_address(address: str) -> str:
    """The address is not repeated in the message, since what is wrong with it may be a token."""
    try:
        url = httpx.URL(address.strip())
        if url.host and not (url.userinfo or url.query or url.fragment) and (url.port or 0) < 1 << 16:
            return str(url).rstrip("/?#")
    except httpx.InvalidURL:
        pass
    raise UsageError(
        "A service's address is like http://HOST:PORT, with no user, password or query.\n"
        "The token goes in STEADYRANK_TOKEN."
    )


def _retry_seconds() -> int:
    given = os.environ.get("STEADYRANK_RETRY_SECONDS") or str(RETRY_SECONDS)
    if not given.isdecimal():
        raise UsageError(f"STEADYRANK_RETRY_SECONDS takes a whole number, not {errors.quoted([given])}.")
    return int(given)
