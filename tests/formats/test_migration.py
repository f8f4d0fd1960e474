"""Opening a store of another format, and being killed while at it."""

import itertools
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from qkhw.store import Store

HERE = Path(__file__).parent
OPEN_AND_DIE = """
import itertools, os, signal, sqlite3, sys
from qkhw.store import Store

def trace(statement, count=itertools.count()):
    if next(count) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

def connect(*arguments, connect=sqlite3.connect, **options):
    connection = connect(*arguments, **options)
    # So that uncommitted pages reach the disk, as a large store's do.
    connection.execute("PRAGMA cache_size = 1")
    connection.set_trace_callback(trace)
    return connection

sqlite3.connect = connect
Store(sys.argv[1]).close()
"""


def contents(folder):
    with closing(sqlite3.connect(folder / "store.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return connection.execute("PRAGMA user_version").fetchone()[0], *connection.iterdump()


def copied(file, folder):
    folder.mkdir()
    shutil.copy(file, folder)
    return folder


@pytest.mark.parametrize(
    "file", sorted(HERE.glob("[0-9]*/ibm/store.sqlite")), ids=lambda file: file.parents[1].name
)
@pytest.mark.slow(but="1")
def test_a_kill_at_any_statement_leaves_the_old_format_or_the_new(file, tmp_path, qkhw):
    def listed(folder):
        return [run["run_id"] for run in qkhw("status", "--store", folder, "--json")["runs"]]

    old = contents(whole := copied(file, tmp_path / "whole"))
    runs, new, left = listed(whole), contents(whole), set()
    for statement in itertools.count():
        folder = copied(file, tmp_path / str(statement))
        ended = subprocess.run([sys.executable, "-c", OPEN_AND_DIE, folder, str(statement)])
        if ended.returncode == 0:
            break
        assert ended.returncode == -signal.SIGKILL
        # Looking at the file would recover it, and qkhw has to do that by itself.
        left.add(contents(shutil.copytree(folder, tmp_path / f"{statement}-as-left")))
        assert listed(folder) == runs and contents(folder) == new
    assert runs and {old} <= left <= {old, new}
    assert contents(folder) == new


def test_a_store_of_the_next_format_is_refused_in_one_line_and_left_alone(tmp_path, qkhw):
    Store(tmp_path).close()
    newer = contents(tmp_path)[0] + 1
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as connection:
        connection.execute(f"PRAGMA user_version = {newer}")
    before = (tmp_path / "store.sqlite").read_bytes()
    (line,) = qkhw("status", "--store", tmp_path, status=1).stderr.splitlines()
    assert f"format {newer}" in line and "upgrade qkhw" in line
    assert (tmp_path / "store.sqlite").read_bytes() == before
