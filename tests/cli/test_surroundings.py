"""Whole processes among closed pipes, narrow encodings, read-only folders and signals."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import qkhw as package

QKHW = [sys.executable, "-m", "qkhw"]
FIXED = ["--feature-map", "z", "--train", "10", "--validation", "10"]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and permissions")


@pytest.mark.parametrize("lines", [0, 1])
@pytest.mark.slow
def test_a_closed_pipe_pauses_the_run(qkhw, lines):
    process = subprocess.Popen([*QKHW, "run", *FIXED], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    for _ in range(lines):
        process.stdout.readline()
    process.stdout.close()
    status, (run,) = process.wait(120), qkhw("status", "--json")["runs"]
    # On a busy machine the run may outpace this test, and meet the closed pipe only with its result.
    assert (status, run["state"]) == (3, "paused") or (lines and run["state"] == "done")
    assert qkhw("resume", "--json")["state"] == "done"


@pytest.mark.slow
def test_a_narrow_encoding_loses_neither_a_result_nor_a_label(qkhw):
    labels = ["温度", "Ω"]
    rows = [f"{at % 2 + at / 100},{at * 7 % 5}.5,{labels[at % 2]}" for at in range(40)]
    Path("table.csv").write_text("\n".join(["λ,b,y", *rows]), "utf-8")

    def printed(*words):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.run([*QKHW, *words], env=environment, capture_output=True, check=True).stdout

    assert b"q_0: | H |" in printed("run", "table.csv", *FIXED)
    run = qkhw("status", "--json")["runs"][0]["run_id"]
    assert set(printed("predict", run, "table.csv").decode().split()) == {"prediction", *labels}


@pytest.mark.slow
def test_a_read_only_installation_runs_without_a_home(tmp_path):
    installed = tmp_path / "site"
    shutil.copytree(Path(package.__file__).parent, installed / "qkhw", ignore=shutil.ignore_patterns("__py*"))
    folders = [installed, *filter(Path.is_dir, installed.rglob("*"))]
    script = (
        "import ctypes, qkhw.cli\n"
        "ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())\n"
        "assert 'site' in qkhw.__file__\n"
        "qkhw.cli.main()"
    )
    environment = {"PYTHONPATH": str(installed), "HOME": str(installed), "PYTHONDONTWRITEBYTECODE": "1"}
    for folder in folders:
        folder.chmod(0o555)
    try:
        ended = subprocess.run(
            [sys.executable, "-c", script, "run", *FIXED], env=environment, cwd=tmp_path, capture_output=True
        )
    finally:
        for folder in folders:
            folder.chmod(0o755)
    assert ended.returncode == 0, ended.stderr
    assert not list(installed.rglob("*.nbi"))


@pytest.mark.parametrize(
    ("work", "status"),
    [
        ("hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)", 3),
        ("sum(range(10**15))", -signal.SIGKILL),  # like Aer, this lets no other thread run
    ],
)
def test_sigterm_ends_a_command_that_is_deep_in_compiled_code(work, status):
    script = (
        "import hashlib, qkhw.cli\n"
        "@qkhw.cli.cli.command()\n"
        "def endless():\n"
        "    print(flush=True)\n"
        f"    {work}\n"
        "qkhw.cli.main()"
    )
    with subprocess.Popen([sys.executable, "-c", script, "endless"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.3)
        process.send_signal(signal.SIGTERM)
        try:
            assert process.wait(60) == status
        finally:
            process.kill()
