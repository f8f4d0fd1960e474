"""The error of a 4-qubit Gram matrix on `fake_fez` at high shots, by mitigation. Simulated."""

import tempfile

import click
import numpy as np

from benchmarks.harness import print_rows, seeds_option
from benchmarks.workloads import layered_circuit
from qkhw import QuantumKernel

SHOTS, ROWS = 100_000, 30
METHODS = ("none", "readout", "rescale", "readout,zne", None)


def errors(seed, tiles):
    """The root mean square error under each method; None is the default."""
    rng = np.random.default_rng(seed)
    circuit, rows = layered_circuit(4, rng.uniform(0.3, 1, (3, 4))), rng.uniform(0, 2, (ROWS, 4))
    exact = QuantumKernel(circuit, "exact").evaluate(rows)
    with tempfile.TemporaryDirectory() as store:
        kernels = [
            QuantumKernel(circuit, store=store, shots=SHOTS, tiles=tiles, mitigation=method, seed=seed)
            for method in METHODS
        ]
        return [np.sqrt(np.mean((kernel.evaluate(rows) - exact) ** 2)) for kernel in kernels]


def row(seeds, tiles):
    means = np.mean([errors(seed, tiles) for seed in range(seeds)], axis=0)
    by_method = {method or "default": f"{error:.4f}" for method, error in zip(METHODS, means, strict=True)}
    return {"Tiles": tiles or "all", **by_method, "Cut by the default": f"{means[0] / means[-1]:.0f}×"}


@click.command(help=__doc__)
@seeds_option
def main(seeds):
    print_rows(row(seeds, tiles) for tiles in (1, None))


if __name__ == "__main__":
    main()
