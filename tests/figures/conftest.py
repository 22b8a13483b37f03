import pytest

import steadyrank
from steadyrank import notes
from tests.figures.studies import TRUE, cohort, studied


@pytest.fixture(scope="package")
def lab():
    """Two cohorts with the same 12 true features, and noise with 8 cases in 60. Tests may not change them."""
    with steadyrank.open(":memory:") as project:
        with notes.collected():
            studied(project, "first", shuffles=19)
            studied(project, "second", cohort(1))
            studied(project, "noise", cohort(2, 0, 8, 52), shuffles=19)
            project.add_modules("pathway", {"first": TRUE})
        yield project
