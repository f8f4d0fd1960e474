"""Has a release write its folder of fixtures. Parts that the folder already has are left alone.

python -m tests.formats.write_fixtures CHECKOUT tests/formats/3
"""

import gzip
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, closing
from pathlib import Path

from tests.ibm.commands import write_table
from tests.ibm.guard import loopback_only
from tests.ibm.standin import TOKEN, StandIn, Trouble
from tests.ibm.standin.server import GUARD_FOLDER

FIRST = Path(__file__).absolute().parent / "1"
PYTHON = [sys.executable, "-P"]
PAID = "run table.csv --train 8 --validation 6 --backend ibm_smallcz --tiles 2"
# Each has a seed of its own, and so other rows and no counts in common.
RUNS = {
    "search": f"{PAID} --effort 0.1 --budget 60s",
    "fixed": f"{PAID} --feature-map zz --scaling unit --shots 64 --seed 1 --budget 60s",
    "paused": f"{PAID} --feature-map zz --scaling unit --shots 64 --seed 2 --budget 10s",
    "killed": f"{PAID} --feature-map zz --scaling unit --shots 64 --seed 3 --budget 60s",
}


class Recording(StandIn):
    def on_submit(self, request):
        status, reply = super().on_submit(request)
        self.last_job = {"id": reply["id"], "instance": request.instance, "body": request.json}
        return status, reply


def qkhw(command, status=0):
    ended = subprocess.run([*PYTHON, "-m", "qkhw", *command.split()], capture_output=True, text=True)
    assert ended.returncode == status, command + ended.stderr
    return json.loads(ended.stdout) if "--json" in command else None


def without_this_folder(text):
    return text.replace(f"{Path.cwd()}/", "")


def keep_store(kept):
    with closing(sqlite3.connect(".qkhw/store.sqlite", isolation_level=None)) as store:
        for row, files in store.execute("SELECT rowid, value FROM artifacts WHERE name = 'files'").fetchall():
            files = without_this_folder(files.decode()).encode()
            store.execute("UPDATE artifacts SET value = ? WHERE rowid = ?", [files, row])
        store.execute("VACUUM")
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copy(".qkhw/store.sqlite", kept)


def write_simulated(kept, standin):
    shutil.copy(FIRST / "table.csv", ".")
    qkhw("calibration save fake_manila --output snapshot.json")
    data = "table.csv --backend snapshot.json --train 8 --validation 8"
    search = qkhw(f"run {data} --effort 0.1 --budget 60s --json")["run_id"]
    qkhw(f"export {search} --output exported")
    # In a store of its own, so that the kept one holds three runs and nothing else.
    qkhw("predict exported/model.json table.csv --backend exact --probabilities -o predictions.csv --store x")
    for command in ("run", "submit"):
        qkhw(f"{command} {data} --feature-map zz --scaling unit --shots 64")
    for name in ("table.csv", "snapshot.json", "predictions.csv", "exported/model.json"):
        shutil.copy(name, kept)
    keep_store(kept)


def write_paid(kept, standin):
    write_table()
    write_table("new.csv", rows=6, seed=1)
    for name in ("table.csv", "new.csv"):
        shutil.copy(name, kept)
    ids = {name: finish(name, kept / name) for name in ("search", "fixed")}

    # The first job costs more than forecast, so the run stops with counts and decisions in the store.
    standin.ledger.slowdown = 3.0
    paused = qkhw(f"{RUNS['paused']} --json", status=3)
    assert "budget" in paused["message"] and paused["usage"]["executions"], paused
    ids["paused"], standin.ledger.slowdown = paused["run_id"], 1.0

    standin.troubles.cue("results", Trouble(hang=True))
    with subprocess.Popen([*PYTHON, "-m", "qkhw", *RUNS["killed"].split()]) as child:
        while not standin.troubles.caused:
            assert child.poll() is None
            time.sleep(0.05)
        child.kill()
    assert [job.id for job in standin.ledger.lost] == [standin.last_job["id"]]
    (kept / "job-in-flight.json.gz").write_bytes(
        gzip.compress(json.dumps(standin.last_job).encode(), mtime=0)
    )

    status = qkhw("status --json")
    ids["killed"] = status["runs"][-1]["run_id"]
    write_json(kept / "status.json", status)
    write_json(kept / "runs.json", {name: {"id": ids[name], "command": RUNS[name]} for name in RUNS})
    keep_store(kept)


def finish(name, kept):
    kept.mkdir()
    result = qkhw(f"{RUNS[name]} --json")
    write_json(kept / "result.json", result)
    run = result["run_id"]
    qkhw(f"export {run} --output {name}")
    for file in ("model.json", "job.toml"):
        (kept / file).write_text(without_this_folder(Path(name, file).read_text()))
    qkhw(f"predict {run} new.csv --probabilities --budget 60s -o {kept}/on-device.csv")
    qkhw(f"predict {run} table.csv --probabilities --backend exact -o {kept}/on-exact.csv")
    return run


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1) + "\n")


def write_manual(kept, checkout):
    for page in [checkout / "README.md", *checkout.glob("docs/*.md")]:
        if blocks := re.findall(
            r"^```(?:sh|python|console)\n.*?^```\n", page.read_text("utf-8"), re.M | re.S
        ):
            path = kept / page.relative_to(checkout)
            path.parent.mkdir(exist_ok=True)
            path.write_text("\n".join(blocks), "utf-8")


def check_anonymous(kept, checkout):
    private = [TOKEN, "127.0.0.1", f"{Path.cwd()}/", f"{checkout}/", sys.prefix]
    if len(host := socket.gethostname()) > 4:  # a shorter one turns up in binary data by chance
        private.append(host)
    for path in filter(Path.is_file, kept.rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert not (found := [word for word in private if word.encode() in content]), (path, found)


def main(checkout, folder):
    loopback_only.install()
    parts = {
        "store.sqlite": (write_simulated, folder),
        "ibm": (write_paid, folder / "ibm"),
        "manual": (lambda kept, _: write_manual(kept, checkout), folder / "manual"),
    }
    for part, (write, target) in parts.items():
        if (folder / part).exists():
            continue
        with tempfile.TemporaryDirectory() as work, chdir(work), Recording() as standin:
            os.environ.update(standin.environment, QKHW_STORE=".qkhw", XDG_STATE_HOME=f"{work}/state")
            os.environ["PYTHONPATH"] = os.pathsep.join([str(GUARD_FOLDER), str(checkout)])
            where = subprocess.check_output([*PYTHON, "-c", "import qkhw; print(qkhw.__file__)"], text=True)
            assert Path(where).is_relative_to(checkout), where
            (kept := Path("kept")).mkdir()
            write(kept, standin)
            check_anonymous(kept, checkout)
            shutil.copytree(kept, target, dirs_exist_ok=True)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
