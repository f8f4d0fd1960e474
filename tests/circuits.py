"""Random circuits, and Qiskit's own kernel for them."""

from dataclasses import replace

import numpy as np
from qiskit.quantum_info import Pauli, Statevector

from qkhw.maps import ROTATIONS, Angle, FeatureMap, Gate
from qkhw.maps.gate import GATE_WIDTHS


def random_map(rng, qubits=3, gates=12, features=3, names=("h", "h", "cx", "cx", "cz", *ROTATIONS)):
    chosen = []
    for name in rng.choice([name for name in names if GATE_WIDTHS[name] <= qubits], gates):
        targets = tuple(rng.permutation(qubits)[: GATE_WIDTHS[name]].tolist())
        x, y = (Angle.feature(index) for index in rng.integers(features, size=2))
        angle = [x, -x, 0.5 * x, x * y + 0.3, Angle.constant(0.7)][rng.integers(5)]
        chosen.append(Gate(str(name), targets, angle if name in ROTATIONS else None))
    return FeatureMap(qubits, features, tuple(chosen))


def qiskit_gram(circuit, rows, parameters=None):
    """|⟨ψ(x)|ψ(x′)⟩|² by Statevector. A parameter's feature is its index, or its place in `parameters`."""
    place = (
        {p: p.index for p in circuit.parameters}
        if parameters is None
        else {p: i for i, p in enumerate(parameters)}
    )
    bound = [circuit.assign_parameters({p: row[i] for p, i in place.items()}) for row in rows]
    states = np.array([Statevector(each).data for each in bound])
    return np.abs(states.conj() @ states.T) ** 2


def qiskit_expectations(circuit, rows):
    states = [
        Statevector(circuit.assign_parameters({p: row[p.index] for p in circuit.parameters})) for row in rows
    ]
    qubits = range(circuit.num_qubits)
    return np.array(
        [[[each.expectation_value(Pauli(p), [q]).real for p in "XYZ"] for q in qubits] for each in states]
    )


def followed_by(feature_map, *gates):
    return replace(feature_map, gates=feature_map.gates + gates)
