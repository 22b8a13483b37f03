"""The command that runs the service."""

from typing import Annotated

from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client

_Host = Annotated[str, options.name("host", "The address to listen on; 0.0.0.0 lets other machines in.")]
_Port = Annotated[int, options.integer("The port to listen on; 0 takes a free one.", 0, 65535)]
_MaxBytes = Annotated[
    int, options.integer("Refuse a request that is, or a file that unpacks to, more bytes.", 1, 10**15)
]
_NoFirst = Annotated[bool, options.flag("Make no token on a first start, as where output goes to a log.")]


@operation(shell_only=True, command="serve", example="serve --port 8000")
def serve(
    client: Client,
    host: _Host = "127.0.0.1",
    port: _Port = 8000,
    max_bytes: _MaxBytes = 2 * 1000**3,
    no_first_token: _NoFirst = False,
) -> None:
    """Share the store over HTTP, with those who have a token. A first start makes one, and prints it."""
    from steadyrank.web import server

    server.serve(client.local_store("serve"), host, port, max_bytes, not no_first_token)
