"""The addresses within a page. All are relative, so the pages work under any prefix that a proxy adds."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

import pandas as pd

from steadyrank.figures.markup import Table
from steadyrank.operations.catalogue import Operation


@dataclass(frozen=True)
class Links:
    root: str

    @classmethod
    def at(cls, path: str) -> "Links":
        return cls("../" * (path.count("/") - 1) or "./")

    def to(self, path: str, **query: Any) -> str:
        given = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
        return self.root + path + (given and f"?{given}")

    def experiment(self, name: str) -> str:
        return self.to(f"experiments/{quote(name, safe='')}")

    def dataset(self, name: str) -> str:
        return self.to(f"datasets/{quote(name, safe='')}")

    def download(self, operation: str, **options: Any) -> str:
        return self.to(f"download/{operation}", **options)

    def table(
        self, title: str, frame: pd.DataFrame, operation: Operation[..., pd.DataFrame], **options: Any
    ) -> Table:
        """The frame, with links to all that the operation gives for these options."""
        forms = {"CSV": "csv", "Excel": "xlsx"}
        downloads = {
            label: self.download(operation.name, **options, format=form) for label, form in forms.items()
        }
        return Table(title, frame, operation, downloads)

    def plot(self, kind: str, experiments: list[str], **options: Any) -> dict[str, str]:
        """Links to the plot in each format."""
        return {
            form.upper(): self.download("plot", experiments=experiments, kind=kind, **options, format=form)
            for form in ("pdf", "svg", "png")
        }
