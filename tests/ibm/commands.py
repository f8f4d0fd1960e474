"""Running qkhw's commands on a small table, in this process or in one that can be signalled."""

import json
import multiprocessing
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from qkhw.backends.ibm import backend
from qkhw.backends.ibm.limits import ibm_limits
from qkhw.cli import cli, main
from tests.brief import shorten_baselines
from tests.ibm.guard import loopback_only

DATA = ["table.csv", "--train", "8", "--validation", "6", "--backend", "ibm_smallcz"]
FIXED_MAP = [*DATA, "--feature-map", "zz", "--scaling", "unit", "--shots", "64"]  # two jobs of about 2.5 s
SEARCH = [*DATA, "--effort", "0.1"]
BUDGET = ["--budget", "60s"]
RUN = ["run", *FIXED_MAP, *BUDGET]
CHILD_NAME = "qkhw under test"

# Forking from a process that has imported everything saves seconds for each command.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [__name__, "qkhw.backends.ibm", "qkhw.runs.worker", "qkhw.report.terminal", "sklearn.ensemble"]
)


def write_table(path="table.csv", *, rows=20, features=2, seed=0):
    labels = np.arange(rows) % 2
    values = np.random.default_rng(seed).normal(size=(rows, features)) + 2.0 * labels[:, None]
    header = ",".join([*(f"x{index}" for index in range(features)), "label"])
    np.savetxt(path, np.column_stack([values, labels]), "%.4g", ",", header=header, comments="")


def qkhw(*arguments, status=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def qkhw_json(*arguments, status=0):
    return json.loads(qkhw(*arguments, "--json", status=status).stdout)


def limit_jobs(monkeypatch, **limits):
    """Lowers IBM's limits for commands in this process, so that a small run needs many jobs."""
    monkeypatch.setattr(backend, "ibm_limits", lambda scale: ibm_limits(scale)._replace(**limits))


def assert_books_agree(result, ledger, cap=60):
    """The run is done, and by the stand-in's ledger it bought what it says, once, within its cap."""
    assert result["state"] == "done"
    assert not ledger.lost and not ledger.bought_twice
    assert ledger.billed <= cap
    assert result["usage"]["executions"] == ledger.executions
    assert result["usage"]["qpu_seconds"] == pytest.approx(ledger.billed, abs=0.01)


class Child:
    """A command in a process of its own, with this one's environment and working directory."""

    def __init__(self, *arguments, name="child", prepare=None):
        self._log = Path(f"{name}.log").absolute()
        details = (list(map(str, arguments)), dict(os.environ), self._log, prepare)
        self.process = _context.Process(target=_run_command, args=details, name=CHILD_NAME, daemon=True)
        self.process.start()

    def wait(self, seconds=120):
        """The exit status, or None if the process is still running."""
        self.process.join(seconds)
        return self.process.exitcode

    @property
    def output(self):
        return self._log.read_text()


def _run_command(arguments, environment, log, prepare):
    os.environ.clear()
    os.environ.update(environment)
    loopback_only.install()
    shorten_baselines()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs inherit it ignored
    with log.open("w") as stream:
        os.dup2(stream.fileno(), 1)
        os.dup2(stream.fileno(), 2)
    if prepare:
        prepare()
    sys.argv = ["qkhw", *arguments]
    main()
