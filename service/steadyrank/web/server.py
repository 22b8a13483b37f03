"""Running the application on a socket."""

import ipaddress
import logging
import os
import socket

import uvicorn

from steadyrank.errors import SteadyrankError, quoted
from steadyrank.notes import note
from steadyrank.spelling import command, option
from steadyrank.store import tokens
from steadyrank.store.database import Store
from steadyrank.web.app import create_app
from steadyrank.web.refusals import log

FIRST_TOKEN = "first"
_SECONDS_TO_FINISH = 30


def serve(store: Store, host: str, port: int, max_bytes: int, first_token: bool) -> None:
    """Answer requests until a signal says to stop."""
    with listening(host, port) as listener:
        server = server_for(store, max_bytes)
        with store.write(create=True) as connection:
            first = tokens.create_first(connection, FIRST_TOKEN) if first_token else None
            any_works = any(row.revoked is None for row in tokens.listing(connection))
        if first:
            note(f"The store had no token, so here is one that may write, named {quoted([FIRST_TOKEN])}.")
            note("It is shown only this once:")
            print(first, flush=True)
        elif not any_works:
            note(f"No token works, so nobody gets in. Make one with {command('token create')}.")
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            note("Other machines can connect, and tokens travel unencrypted unless a proxy adds TLS.")
        note(f"Serving {store.target.label} at {address_of(listener)}")
        log.setLevel(logging.INFO)
        server.run([listener])


def listening(host: str, port: int) -> socket.socket:
    try:
        bound = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # TypeError is for a host name that cannot be encoded.
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else "no such host"
        raise SteadyrankError(
            f"Cannot listen on {host}, port {port}: {reason}.\n"
            f"Choose another {option('port')} or {option('host')}."
        ) from None
    # Connections inherit it. Without it, an answer's body waits some 40 ms behind its headers.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(store: Store, max_bytes: int) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(store, max_bytes),
        # Its access log would hold each query, where a user may have put a token.
        access_log=False,
        log_config=None,
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config)
