"""Commands that run the service and make its tokens."""

from typing import Annotated

from steadyrank import Project
from steadyrank.api.backend import local_store
from steadyrank.cli.app import command
from steadyrank.manage import tokens
from steadyrank.manage.tokens import Role, TokenName
from steadyrank.operations import options

_Host = Annotated[str, options.name("host", "The address to listen on; 0.0.0.0 lets other machines in.")]
_Port = Annotated[int, options.integer("The port to listen on; 0 takes a free one.", 0, 65535)]
_MaxBytes = Annotated[
    int, options.integer("Refuse a request that is, or a file that unpacks to, more bytes.", 1, 10**15)
]
_NoFirst = Annotated[bool, options.flag("Make no token on a first start, as where output goes to a log.")]


@command("serve", "serve --port 8000")
def serve(
    project: Project,
    host: _Host = "127.0.0.1",
    port: _Port = 8000,
    max_bytes: _MaxBytes = 2 * 1000**3,
    no_first_token: _NoFirst = False,
) -> None:
    """Share the store over HTTP, with those who have a token. A first start makes one, and prints it."""
    from steadyrank.web import server

    server.serve(local_store(project.backend, "serve"), host, port, max_bytes, not no_first_token)


@command("token create", "token create cluster --role write")
def create(project: Project, name: TokenName, role: Role = "read") -> None:
    """Make a token for the service, and print it. Only its hash is stored, so it cannot be shown again."""
    print(project.call(tokens.token_create, name, role))
