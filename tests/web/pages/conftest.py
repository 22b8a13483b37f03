import numpy as np
import pandas as pd
import pytest

from steadyrank import notes
from tests.support.service import serving

FEATURES = ["<script>", "=SUM(A1)", *(f"gene{number}" for number in range(148))]


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """The service with two experiments, a module set and a data set. Tests may add, but not change."""
    rng = np.random.default_rng(0)

    def runs(noise):
        orders = np.argsort(np.r_[-999, 1:150] + rng.normal(0, noise, (6, 150)))
        return {f"run-{run}": [FEATURES[each] for each in order] for run, order in enumerate(orders)}

    samples = [f"s{number}" for number in range(20)]
    matrix = pd.DataFrame(rng.normal(size=(150, 20)), FEATURES, samples)
    matrix.iloc[0, :10] += 10
    with serving(tmp_path_factory.mktemp("site") / "site.db") as served:
        with served.open() as project, notes.collected():
            project.add_dataset(
                "blood", matrix, dict(zip(samples, ["<i>ill"] * 10 + ["well"] * 10, strict=True))
            )
            project.add_modules("pathway", {"first": FEATURES[:30]})
            for name, noise in (("steady", 5), ('shaky "<b>" #1?%20', 100)):
                project.experiment(name, create=True).add_runs(runs(noise))
            project.experiment("steady").configure(
                dataset="blood", description="<img src=x onerror=alert(1)>"
            )
        yield served
