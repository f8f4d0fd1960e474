"""Qiskit's gates exp(−itH), written out exactly. Its own synthesis only approximates most of them."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate, efficient_su2
from qiskit.quantum_info import Operator, SparseObservable, SparsePauliOp
from qiskit.synthesis import QDrift

from qkhw import limits
from qkhw.errors import InputError

_MOST_QUBITS = 4  # a change of basis takes about 4ⁿ gates


def exact_evolution(gate: PauliEvolutionGate | HamiltonianGate) -> QuantumCircuit:
    """A circuit with the gate's matrix, which is how Qiskit's `Statevector` reads it."""
    circuit, time = QuantumCircuit(gate.num_qubits), gate.params[-1]
    if isinstance(gate, HamiltonianGate):
        if not gate.is_parameterized():
            circuit.append(gate, circuit.qubits)
        elif gate.num_qubits > _MOST_QUBITS:
            raise InputError(
                f"a HamiltonianGate whose time is a feature may have {_MOST_QUBITS} qubits at most"
            )
        else:
            _add_diagonalised(circuit, gate.params[0], time, list(range(gate.num_qubits)))
        return circuit
    terms = _terms(gate)
    count, cluster_of = _clusters(terms)
    if count == len(terms) and not isinstance(gate.synthesis, QDrift):
        circuit.append(gate, circuit.qubits)
        return circuit
    for cluster in (terms[cluster_of == each] for each in range(count)):
        if len(cluster) == 1:
            circuit.append(PauliEvolutionGate(cluster, time), circuit.qubits)
            continue
        z, x = cluster.paulis.z, cluster.paulis.x
        qubits = np.flatnonzero((z | x).any(axis=0)).tolist()
        if len(qubits) > _MOST_QUBITS:
            raise InputError(
                f"a PauliEvolutionGate has terms on {len(qubits)} qubits that do not commute, and only "
                f"{_MOST_QUBITS} can be evolved exactly; for its Trotter steps, as a device would run them, "
                "append gate.definition in its place"
            )
        own = SparsePauliOp(cluster.paulis.from_symplectic(z[:, qubits], x[:, qubits]), cluster.coeffs)
        _add_diagonalised(circuit, own.to_matrix(), time, qubits)
    return circuit


def _terms(gate: PauliEvolutionGate) -> SparsePauliOp:
    parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    terms = SparsePauliOp.sum(
        [SparsePauliOp.from_sparse_observable(p) if isinstance(p, SparseObservable) else p for p in parts]
    )
    limits.GATES.check(len(terms), "The circuit")
    return terms


def _clusters(terms: SparsePauliOp) -> tuple[int, np.ndarray]:
    """The smallest sets of terms that commute with all other terms: how many, and each term's."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    x, z = (csr_array(bits, dtype=np.uint8) for bits in (terms.paulis.x, terms.paulis.z))
    clashes = x @ z.T + z @ x.T
    clashes.data %= 2
    clashes.eliminate_zeros()
    return connected_components(clashes, directed=False)


def _add_diagonalised(
    circuit: QuantumCircuit, hamiltonian: np.ndarray, time: object, qubits: list[int]
) -> None:
    energies, basis = np.linalg.eigh(hamiltonian)
    diagonal = SparsePauliOp.from_operator(np.diag(energies), atol=1e-14, rtol=1e-14)
    # Qiskit rounds a unitary that is nearly special, so it gets one that undoes an arbitrary circuit too.
    change = efficient_su2(len(qubits), reps=3)
    change.assign_parameters(np.arange(1, change.num_parameters + 1), inplace=True)
    change.unitary((Operator(change).data @ basis).conj().T, change.qubits)
    circuit.compose(change, qubits, inplace=True)
    circuit.append(PauliEvolutionGate(diagonal, time), qubits)
    circuit.compose(change.inverse(), qubits, inplace=True)
