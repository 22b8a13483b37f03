"""What a Project, an Experiment and a Dataset hold: a client, and at most a name."""

from steadyrank.operations.clients import Client


class Handle:
    def __init__(self, client: Client) -> None:
        self.client = client


class NamedHandle(Handle):
    def __init__(self, client: Client, name: str) -> None:
        super().__init__(client)
        self.name = name

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} in {self.client.label}>"
