"""Commands at each limit and past it, with memory capped at 4 GB, and how soon SIGTERM ends heavy ones."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.commands import write_table
from benchmarks.harness import print_rows
from qkhw import limits

MEMORY = 4 * 2**30
SMALL = ["--train", 30, "--validation", 30, "--backend", "exact"]
QASM_HEAD = 'OPENQASM 3;\ninclude "stdgates.inc";\ninput float x0;\ninput float x1;\nqubit[4] q;\n'


def table(rows, features=4):
    if not Path(name := f"{rows}x{features}.csv").exists():
        write_table(name, rows, features)
    return name


def job(text, *flags):
    Path("job.toml").write_text(text)
    return ["job.toml", *flags]


def known(rows, *flags):
    return [table(30_000), "--train", rows - rows // 2, "--validation", rows // 2, *flags]


def gates(count):
    rng = np.random.default_rng(0)
    kinds = ("ry(0.01 * x0) q[{}];", "rz(0.02 * x1 + 0.1) q[{}];", "cx q[{}], q[{}];", "h q[{}];")
    block = [kinds[rng.integers(4)].format(*rng.permutation(4)) for _ in range(min(count, 20_000))]
    Path("map.qasm").write_text(QASM_HEAD + "\n".join((block * -(-count // len(block)))[:count]))
    return ["--feature-map", "map.qasm", "--backend", "exact"]


def classes(count):
    rows = np.random.default_rng(0).normal(size=(30 * count, 3))
    pd.DataFrame(rows).add_prefix("x").assign(y=[f"c{n}" for n in range(count)] * 30).to_csv(
        "c.csv", index=False
    )
    return ["c.csv", "--backend", "exact", "--effort", 0.1]


RUNS = {
    "TABLE_ROWS": lambda n: [table(n), *SMALL],
    "TABLE_COLUMNS": lambda n: [table(300, n - 1), *SMALL],
    "TABLE_CELLS": lambda n: [table(-(-n // 100), 99), *SMALL],
    "CLASSES": classes,
    "KNOWN_ROWS": lambda n: known(n, "--backend", "exact"),
    "KNOWN_ROWS_ON_DEVICE": known,
    "ENTRIES": lambda n: job(
        f'data = "{table(2400)}"\nmitigation = "zne"\n'
        f"zne_scales = {list(range(1, 2 * -(-n // 2_000_000), 2))}",
        *("--feature-map", "zz", "--scaling", "unit", "--train", 1000, "--validation", 1000),
    ),
    "QUBIT_READINGS": lambda n: [
        *(table(900, 150), "--kernel", "local", "--feature-map", "z", "--qubits", 150, "--scaling", "unit"),
        *("--train", 531 + (n > 30_000_000), "--validation", 100),  # 631 rows make 199,396 circuits
    ],
    "SHOTS": lambda n: ["--feature-map", "zz", "--shots", n],
    "NOISE_SCALE": lambda n: job(f'mitigation = "zne"\nzne_scales = [1, {n | 1}]', "--feature-map", "zz"),
    "QUBITS": lambda n: [table(300, n), *SMALL, "--feature-map", "z", "--qubits", n],
    "GATES": gates,
    "EFFORT": lambda n: ["--effort", n, "--backend", "exact"],
    "ENSEMBLE": lambda n: ["--ensemble", n],
    "BEAM": lambda n: job(f"[bic]\nK = {n}", "--backend", "exact"),
    "STEPS": lambda n: job(f'[bic]\nL = {n}\nsteps = "layers"', *SMALL),
    "POPULATION": lambda n: job(f"[ga]\npopulation = {n}", *SMALL),
    "GENERATIONS": lambda n: job(f"[ga]\ngenerations = {n}\npatience = {n}", *SMALL),
    "GENES": lambda n: job(f"[ga]\ngenes = {n}", *SMALL),
}


def started(*arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "qkhw", *map(str, arguments)],
        env=os.environ | {"QKHW_STORE": tempfile.mkdtemp(dir=".")},
        stdout=subprocess.DEVNULL,
        stderr=Path("errors.txt").open("w"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY)),
    )


def ended(arguments, expected):
    """Seconds and megabytes."""
    start, process = time.perf_counter(), started("run", *arguments)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != expected:
        return f"failed: {Path('errors.txt').read_text().splitlines()[-1]}", None
    return time.perf_counter() - start, usage.ru_maxrss / 1e3


def limit_rows(names):
    for name in names:
        limit = getattr(limits, name)
        past, _ = ended(RUNS[name](limit.most + 1), expected=2)
        at, megabytes = ended(RUNS[name](limit.most), expected=0)
        yield {
            "Limit": f"{limit.most:,} {limit.of}",
            "Refusal, s": past,
            "At it, s": at,
            "Peak MB": megabytes,
        }


def stop_rows():
    commands = {
        "`run` at the limit of rows on `exact`": [
            "run",
            *known(limits.KNOWN_ROWS.most, "--backend", "exact"),
        ],
        "`run` at the limit on `fake_fez`": ["run", *known(limits.KNOWN_ROWS_ON_DEVICE.most)],
        "`plan` there": ["plan", *known(limits.KNOWN_ROWS_ON_DEVICE.most)],
        "`run` on Aer, 12 qubits": [
            "run",
            table(300, 12),
            "--feature-map",
            "zz",
            "--qubits",
            12,
            "--engine",
            "aer",
            "--shots",
            999,
        ],
        "`study shots`": ["study", "shots", "--repeats", 100],
    }
    for name, arguments in commands.items():
        waits = []
        for delay in (1, 3, 6, 10, 16):
            process = started(*arguments)
            time.sleep(delay)
            start = time.perf_counter()
            process.terminate()
            process.wait()
            waits.append(time.perf_counter() - start)
        yield {"Command": name, "Longest wait after SIGTERM, s": max(waits)}


@click.command(help=__doc__)
@click.argument("only", nargs=-1, type=click.Choice([*RUNS, "SIGTERM"]))
def main(only):
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print_rows(limit_rows(name for name in only or RUNS if name in RUNS))
        if not only or "SIGTERM" in only:
            print_rows(stop_rows())


if __name__ == "__main__":
    main()
