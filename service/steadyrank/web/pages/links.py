"""The addresses within a page. All are relative, so the pages work under any prefix that a proxy adds."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode


@dataclass(frozen=True)
class Links:
    root: str
    path: str
    """Of this page, from the root."""

    @classmethod
    def at(cls, path: str) -> "Links":
        return cls("../" * (path.count("/") - 1) or "./", quote(path.removeprefix("/")))

    def to(self, path: str, /, **query: Any) -> str:
        given = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
        return self.root + path + (given and f"?{given}")

    def here(self, /, **query: Any) -> str:
        return self.to(self.path, **query)

    def experiment(self, name: str, **query: Any) -> str:
        return self.to(f"experiments/{quote(name, safe='')}", **query)

    def dataset(self, name: str, **query: Any) -> str:
        return self.to(f"datasets/{quote(name, safe='')}", **query)

    def feature(self, name: str, **query: Any) -> str:
        return self.to("feature", name=name, **query)
