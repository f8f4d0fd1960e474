"""Wide simulation beside its peers, each checked to agree. Every call gets a new map and an empty store."""

import resource
import statistics
import tempfile

import click
import numpy as np

from benchmarks.harness import print_rows, timed
from benchmarks.peers import aer, qiskit_ml, quimb, squlearn
from benchmarks.workloads import layered_circuit, two_layers, weak_chain
from qkhw import QuantumKernel
from qkhw.devices import load_device
from qkhw.devices.placement import couplers_among
from qkhw.simulate import cones

ROWS, CALLS = 200, 5
rng = np.random.default_rng(7)


def own(method, circuit, rows, backend="exact", **options):
    cones._small_tapes.cache_clear()
    cones._large_tapes.cache_clear()  # maps that differ only in their angles would share them
    with tempfile.TemporaryDirectory() as store:
        return timed(lambda: getattr(QuantumKernel(circuit, backend, store=store, **options), method)(rows))


def usual(method, circuits, rows, *arguments, **options):
    """The median seconds after a first call, which loads compiled code; and the last result."""
    _, *calls = (own(method, circuit, rows, *arguments, **options) for circuit in circuits)
    return statistics.median(seconds for seconds, _ in calls), calls[-1][1]


def row(work, peer, peer_seconds, seconds, difference):
    figures = {"Peer, s": peer_seconds, "qkhw, s": seconds, "Ratio": peer_seconds / seconds}
    return {"Work": work, "Peer": peer, **figures, "Largest difference": f"{difference:.0e}"}


def features():
    fez = couplers_among(load_device("fake_fez"), tuple(range(156)))
    for qubits, graph, couplers in (
        (100, "a chain", None),
        (156, "a chain", None),
        (156, "`fake_fez`'s couplers", fez),
    ):
        circuits = [two_layers(qubits, couplers, strength) for strength in rng.uniform(0.5, 1, 1 + CALLS)]
        rows, work = rng.uniform(-2, 2, (ROWS, qubits)), f"Features, {qubits} qubits on {graph}"
        seconds, values = usual("expectations", circuits, rows, kernel="projected")
        if couplers is None:  # on the chip's graph, Aer's states would not fit in memory
            peer_seconds, expected = timed(aer.expectations, circuits[-1], rows)
            yield row(work, "Aer", peer_seconds, seconds, abs(values - expected).max())
        if couplers or qubits == 100:
            noisy, found = usual("expectations", circuits, rows, "fake_fez", kernel="projected")
            yield row(f"{work}, with noise", "qkhw on `exact`", seconds, noisy, abs(found - values).max())


def grams():
    circuits = [layered_circuit(10, rng.uniform(0.3, 1, (3, 10))) for _ in range(1 + CALLS)]
    rows = rng.random((ROWS, 10))
    seconds, gram = usual("evaluate", circuits, rows, kernel="projected", gamma=1.0)
    peers = [timed(squlearn.projected_gram, circuit, rows) for circuit in circuits[-3:]]
    yield row(
        "Projected matrix, 10 qubits",
        "sQUlearn",
        min(each[0] for each in peers),
        seconds,
        abs(gram - peers[-1][1]).max(),
    )

    circuit, rows = layered_circuit(4, rng.uniform(0.3, 1, (3, 4))), rng.uniform(0, 3, (6, 4))
    peer_seconds, there = timed(qiskit_ml.local_gram, circuit, rows, 100_000)
    back = qiskit_ml.local_gram(circuit, np.roll(rows, 3, axis=0), 100_000)
    seconds, gram = usual("evaluate", [circuit] * 2, rows, kernel="local")
    difference = abs(gram[:3, 3:] - (there + back.T) / 2).max()
    yield row(
        "Local matrix, 4 qubits, 3 × 3 entries",
        "qiskit-machine-learning at 100,000 shots",
        2 * peer_seconds,
        seconds,
        difference,
    )


def fidelities():
    circuit, rows, few = weak_chain(165), rng.uniform(0, 2, (6400, 165)), 12
    chains = quimb.states(circuit, rows[:few])
    quimb.overlaps(chains)  # it plans a contraction for each new shape, which is not counted
    peer_seconds, expected = timed(quimb.overlaps, chains)
    own("evaluate", weak_chain(20), rows[:2, :20])
    for count in (ROWS, len(rows)):
        seconds, gram = own("evaluate", circuit, rows[:count])
        scaled = peer_seconds / len(expected) * count * (count - 1) / 2
        difference = abs(gram[np.triu_indices(few, 1)] - expected).max()
        yield row(
            f"Fidelities, 165 qubits, {count:,} rows",
            f"quimb, scaled from {len(expected)} overlaps",
            scaled,
            seconds,
            difference,
        )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


def noisy_overlaps():
    own("evaluate", layered_circuit(10, np.ones((1, 10))), rng.random((2, 10)), "fake_fez")
    for qubits in (9, 10, 12, 16, 30):
        circuit = layered_circuit(qubits, rng.uniform(0.3, 1, (3, qubits)))
        seconds, _ = own("evaluate", circuit, rng.random((8, qubits)), "fake_fez", tiles=1)
        yield {"Qubits": qubits, "Noisy fidelities of 8 rows, s": seconds}


PARTS = {part.__name__: part for part in (features, grams, fidelities, noisy_overlaps)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    for name in parts or PARTS:
        print_rows(PARTS[name]())


if __name__ == "__main__":
    main()
