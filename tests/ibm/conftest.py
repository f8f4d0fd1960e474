import multiprocessing

import pytest

from qkhw.backends.ibm import IbmBackend
from tests.ibm.commands import CHILD_NAME, write_table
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


@pytest.fixture(autouse=True)
def workspace(monkeypatch, tmp_path):
    """A working directory with a table and, once a command has run, a store."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QKHW_STORE", "store")
    write_table()
    yield
    for child in multiprocessing.active_children():
        if child.name == CHILD_NAME:
            child.kill()
