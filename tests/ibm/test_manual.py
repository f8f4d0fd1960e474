"""The documented commands that need an account, run in their order against the stand-in."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.ibm.commands import qkhw, qkhw_json

ROOT = Path(__file__).parents[2]


def follow(page):
    """Runs the `$ qkhw` lines of the page's console blocks, and returns the runs."""
    shutil.copytree(ROOT / "jobs", "jobs")
    for block in re.findall(r"^```console\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S):
        for command in re.findall(r"^\$ qkhw (.*)$", block, re.M):
            qkhw(*shlex.split(command, comments=True))
    return qkhw_json("status")["runs"]


@pytest.mark.slow
def test_the_first_hardware_run_works_as_written(standin):
    runs = follow("docs/hardware.md")
    assert [run["state"] for run in runs] == ["done"] * 5
    _, _, check, first, queued = (run["usage"]["qpu_seconds"] for run in runs)
    assert round(check, -1) == 10 and 0 < first <= 60 and queued == 0
    assert not standin.ledger.lost and not standin.ledger.bought_twice


def test_the_readmes_hardware_commands_work_as_written(standin):
    (run,) = follow("README.md")
    assert run["state"] == "done" and 0 < standin.ledger.billed <= 60
