"""Gram matrices beside the peers', each tool in its own process, with a fresh map and store each call."""

import compileall
import importlib
import multiprocessing
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

import qkhw
from benchmarks.harness import print_rows, timed
from benchmarks.workloads import layered_circuit

SHOTS, NOISY_ROWS, CALLS = 1024, 100, 6
EXACT_SIZES = ((4, 100), (4, 1000), (10, 200), (16, 100))


class Timing(NamedTuple):
    first: float  # after imports
    later: float | None  # the median of the other calls
    process: float  # start-up, imports and the first call
    gram: np.ndarray


def with_qkhw(backend, **options):
    from qkhw import QuantumKernel

    def gram(circuit, rows):
        with tempfile.TemporaryDirectory() as store:
            return QuantumKernel(circuit, backend, store=store, **options).evaluate(rows)

    return gram


def with_peer(module, name, **options):
    function = getattr(importlib.import_module(f"benchmarks.peers.{module}"), name)
    return lambda circuit, rows: function(circuit, rows, **options)


def _calls(qubits, rows, calls, tool, arguments, options):
    gram, results = tool(*arguments, **options), []
    for seed in range(calls):
        rng = np.random.default_rng(seed)
        # Rows close enough that the entries stand out of the noise, so that agreement means something.
        results.append(
            timed(gram, layered_circuit(qubits, rng.uniform(0.3, 1, (3, qubits))), rng.random((rows, qubits)))
        )
    return [seconds for seconds, _ in results], results[0][1]


def timing(qubits, rows, calls, tool, *arguments, **options):
    def in_new_process():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(_calls, qubits, rows, calls, tool, arguments, options).result()

    total, ((first, *later), gram) = timed(in_new_process)
    return Timing(first, statistics.median(later) if later else None, total - sum(later), gram)


def noisy_rows(widths):
    off_diagonal = np.triu_indices(NOISY_ROWS, 1)
    for qubits in widths:
        peer = timing(qubits, NOISY_ROWS, 1, with_peer, "qiskit_ml", "noisy_gram", shots=SHOTS)
        # Tiles differ in noise, so without their default rescaling they would not give one matrix.
        for tiles, mitigation in ((1, "none"), (None, "rescale")):
            options = {"shots": SHOTS, "tiles": tiles, "mitigation": mitigation}
            own = timing(qubits, NOISY_ROWS, CALLS, with_qkhw, "fake_fez", **options)
            # The tools choose different qubits, so their noise differs in size but not in kind.
            correlation = np.corrcoef(own.gram[off_diagonal], peer.gram[off_diagonal])[0, 1]
            assert correlation > 0.95, f"the noisy matrices disagree: correlation {correlation}"
            yield {
                "Qubits": qubits,
                "Tiles": tiles or "all",
                "Peer, s": peer.first,
                "qkhw, first call, s": own.first,
                "Ratio": peer.first / own.first,
                "Later calls, s": own.later,
                "Whole process, ratio": peer.process / own.process,
                "Correlation": correlation,
            }


def exact_rows():
    for qubits, rows in EXACT_SIZES:
        own = timing(qubits, rows, CALLS, with_qkhw, "exact")
        peers = [
            timing(qubits, rows, 3, with_peer, module, "exact_gram")
            for module in ("qiskit_ml_exact", "squlearn")
        ]
        for peer in peers:
            np.testing.assert_allclose(own.gram, peer.gram, atol=1e-9)
        yield {
            "Qubits × rows": f"{qubits} × {rows:,}",
            "qiskit-machine-learning, s": peers[0].later,
            "sQUlearn, s": peers[1].later,
            "qkhw, s": own.later,
            "Ratio": min(peer.later for peer in peers) / own.later,
            "First call, ratio": min(peer.first for peer in peers) / own.first,
            "Whole process, ratio": min(peer.process for peer in peers) / own.process,
        }


@click.command(help=__doc__)
@click.argument("kinds", nargs=-1, type=click.Choice(["exact", "noisy"]))
@click.option("--qubits", multiple=True, default=(4, 6, 8), help="Of a noisy matrix.")
def main(kinds, qubits):
    compileall.compile_dir(Path(qkhw.__file__).parent, quiet=1)  # as installing did for the peers
    for kind in kinds or ("exact", "noisy"):
        print_rows(exact_rows() if kind == "exact" else noisy_rows(qubits))


if __name__ == "__main__":
    main()
