"""Who may use the service. No request can run these."""

from typing import Annotated

import pandas as pd

from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import FLAG, TEXT, TIME, Column
from steadyrank.store import tokens
from steadyrank.store.database import Store
from steadyrank.store.privacy.rights import ROLES

TokenName = Annotated[str, options.positional(options.name("token", "The token's name: a person or a job."))]
Role = Annotated[
    str,
    options.choice("Whether it may only read, also add runs, or also replace, change and delete.", ROLES),
]
WithData = Annotated[
    bool,
    options.flag(
        "It may also get measurements, sample sheets, splits and all else that tells of single samples, as "
        "the role write always may."
    ),
]
_COLUMNS = [
    Column("name", TEXT, "Its name, which the runs that it adds record."),
    Column("role", TEXT, "read, add or write."),
    Column("created", TIME, "When it was made."),
    Column("revoked", TIME, "When it was revoked; missing while it works."),
    Column("with_data", FLAG, "Whether it may get what tells of single samples."),
]


@operation(
    role="write",
    shell_only=True,
    command="token create",
    example="token create cluster --role add",
    prints=lambda token, _: token,
)
def token_create(store: Store, name: TokenName, role: Role = "read", with_data: WithData = False) -> str:
    """Make a token for the service, and print it. Only its hash is stored, so it cannot be shown again."""
    with store.write(create=True) as connection:
        return tokens.create(connection, name, role, with_data)


@operation(_COLUMNS, command="token list", example="token list", shell_only=True)
def token_list(store: Store) -> pd.DataFrame:
    """The service's tokens, revoked ones too."""
    with store.read() as connection:
        return pd.DataFrame(tokens.listing(connection))


@operation(_COLUMNS, command="token revoke", example="token revoke cluster", role="write", shell_only=True)
def token_revoke(store: Store, name: TokenName) -> pd.DataFrame:
    """Stop a token from working, from the next request on. Its runs stay."""
    with store.write() as connection:
        tokens.revoke(connection, name)
        return pd.DataFrame([row for row in tokens.listing(connection) if row.name == name][-1:])
