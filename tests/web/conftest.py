import pytest

from tests.support import service
from tests.web.lab import stock


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A served store that holds `stock`. Tests may query it, but not change it."""
    with service.serving(tmp_path_factory.mktemp("lab") / "lab.db") as served:
        stock(served.open())
        yield served


@pytest.fixture
def http(served):
    with served.http() as client:
        yield client
