import gc
import json
import os
import re

import pytest
from click.testing import CliRunner

from tests.brief import shorten_baselines

# The tests run side by side and fill the cores. This has to come before NumPy is imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out the tests that are marked slow.")


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        mark = item.get_closest_marker("slow")
        return mark and not ("but" in mark.kwargs and re.search(mark.kwargs["but"], item.callspec.id))

    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=list(filter(is_slow, items)))
        items[:] = [item for item in items if not is_slow(item)]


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
