"""Writing and reading a million entries in a store that holds ten million."""

import tempfile
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.harness import print_rows, timed
from benchmarks.workloads import layered_circuit
from qkhw import QuantumKernel
from qkhw.store import Store
from qkhw.store.cache import Cache

ROWS = 1000
MILLIONS_HELD = 10


def copy_blocks(store, blocks):
    """Write the blocks again for other inputs, a transaction to a block."""
    cache = Cache(store)
    for block in blocks:
        with store.transaction():
            layout = replace(block.layout, inputs=~block.layout.inputs)
            cache.fill(cache.reserve(block.job, block.run, "copy", layout), block.result)


@click.command(help=__doc__)
def main():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        kernel = QuantumKernel(layered_circuit(4, rng.random((3, 4))), store=folder, shots=128)
        for _ in range(MILLIONS_HELD):
            kernel.estimate(*rng.random((2, ROWS, 4)))
        size = sum(file.stat().st_size for file in Path(folder).glob("store.sqlite*"))
        rows = rng.random((2, ROWS, 4))
        bought, first = timed(kernel.estimate, *rows)
        served, again = timed(kernel.estimate, *rows)
        np.testing.assert_array_equal(first.values, again.values)
        with Store(folder) as store:
            cache, jobs = Cache(store), store.jobs.of_run(store.runs.all()[MILLIONS_HELD].id)
            blocks = [block for job in jobs for block in cache.of_job(job.tag)]
            written, _ = timed(copy_blocks, store, blocks)
            inputs = np.concatenate([~block.layout.inputs for block in blocks])
            read, found = timed(list, cache.holding("copy", inputs, 0, None))
        assert sum(block.layout.is_entry.sum() for block in found) == ROWS**2
    works = {
        "Write": written,
        "Read": read,
        "`estimate`, all cached: look up, read and mitigate": served,
        "`estimate`, none cached: also plan, simulate and write": bought,
    }
    print_rows(
        {"Work": work, "Million entries a second": ROWS**2 / 1e6 / seconds} for work, seconds in works.items()
    )
    print(f"The store takes {size / MILLIONS_HELD / ROWS**2:.0f} bytes an entry.")


if __name__ == "__main__":
    main()
