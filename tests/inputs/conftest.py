import pytest

from steadyrank.errors import SteadyrankError
from steadyrank.inputs import Reading, Upload, runs_from_files
from steadyrank.spelling import spoken_to


@pytest.fixture
def read():
    """The runs in a file with this content."""

    def runs(content, name="run.csv", **options):
        upload = Upload(name, content.encode() if isinstance(content, str) else content)
        with spoken_to("shell"):
            return list(runs_from_files([upload], Reading(**options)))

    return runs


@pytest.fixture
def orders(read):
    """Each run's ranked features, as one string."""
    return lambda *args, **options: {
        run.name: " ".join(run.features[: run.depth]) for run in read(*args, **options)
    }


@pytest.fixture
def refusal(read):
    """The message that refuses a file with this content."""

    def message(*args, **options):
        with pytest.raises(SteadyrankError) as refused:
            read(*args, **options)
        return str(refused.value)

    return message
