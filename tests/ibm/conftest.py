import pytest

from qkhw.backends.ibm import IbmBackend
from tests.ibm.guard import loopback_only
from tests.ibm.standin import StandIn


@pytest.fixture(autouse=True)
def standin(monkeypatch):
    """A fresh service for each test, and no way to reach any other."""
    loopback_only.install(monkeypatch.setattr)
    with StandIn() as service:
        for name, value in service.environment.items():
            monkeypatch.setenv(name, value)
        yield service


@pytest.fixture
def backend(standin):
    return IbmBackend("ibm_smallcz")
