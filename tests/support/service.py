"""The real service, on a thread of the test's own process and a free port of 127.0.0.1."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

import steadyrank
from steadyrank.manage.tokens import token_create
from steadyrank.store.database import Store
from steadyrank.web import server


@dataclass(frozen=True)
class Served:
    url: str
    target: str
    token: str
    """It may write, and is named "writer"."""
    read_token: str
    data_token: str
    """It may only read, but also what tells of single samples."""
    """It is named "reader"."""

    def open(self):
        return steadyrank.open(self.url, token=self.token)

    def http(self, token=None):
        """A plain HTTP client, by default with the token that may write."""
        headers = {"Authorization": f"Bearer {token or self.token}"}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=120)


@contextmanager
def serving(target, max_bytes=100_000_000):
    """Serves the store, which is created if need be, and gets three tokens."""
    store, listener = Store(target), server.listening("127.0.0.1", 0)
    tokens = (
        token_create(store, "writer", "write"),
        token_create(store, "reader", "read"),
        token_create(store, "analyst", "read", with_data=True),
    )
    running = server.server_for(store, max_bytes)
    served = Served(server.address_of(listener), str(target), *tokens)
    threading.Thread(target=running.run, args=([listener],)).start()
    try:
        yield served
    finally:
        running.should_exit = True  # It takes a moment, for which no test needs to wait.
        store.close()
