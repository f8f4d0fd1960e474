import gc
import json
import os

import pytest
from click.testing import CliRunner

from tests.brief import shorten_baselines

# The tests run side by side and fill the cores. This has to come before NumPy is imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since the tests of the service often only wait."""
    return min(os.cpu_count() + 1, 8)


def pytest_collection_finish():
    """As the command does: the libraries' million objects live to the end, and are not worth collecting."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def own_store(tmp_path, tmp_path_factory, monkeypatch):
    """No test touches the developer's store, or their record of written files."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state" / tmp_path.name))
    monkeypatch.setenv("QKHW_STORE", str(tmp_path / "default-store"))


@pytest.fixture(autouse=True)
def brief_evidence(request, monkeypatch):
    if not request.node.get_closest_marker("in_full"):
        shorten_baselines(monkeypatch.setattr)
        monkeypatch.setattr("qkhw.report.export.paper.drawings", lambda run: {})


@pytest.fixture
def qkhw(tmp_path, monkeypatch):
    """Runs the command line in an empty folder and checks its exit status; `--json` output comes parsed."""
    from qkhw.cli import cli

    monkeypatch.chdir(tmp_path)

    def invoke(*words, status=0):
        result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in words else result

    return invoke


@pytest.fixture
def store():
    from qkhw.store import Store

    with Store() as opened:
        yield opened
