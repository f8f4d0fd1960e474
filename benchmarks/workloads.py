"""The circuits and the tables that the device-time and speed benchmarks use."""

from itertools import pairwise

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

# Shot counts and mitigation were chosen on the first two only.
TABLES = {
    "perovskites": ("perovskites.csv", {}),
    "hidden manifold": ("hidden-manifold-4d.csv", {}),
    "banknote": ("real/banknote_authentication.csv", {}),
    "penguins": ("real/penguins.csv", {"label": "species", "features": "3,4,5,6"}),
}


def layered_circuit(qubits, weights):
    """H and RZ(x) on each qubit, then per row of weights a CNOT chain, H and RZ(weight · x)."""
    x, circuit = ParameterVector("x", qubits), QuantumCircuit(qubits)
    for qubit in range(qubits):
        circuit.h(qubit)
        circuit.rz(x[qubit], qubit)
    for layer in weights:
        for qubit in range(qubits - 1):
            circuit.cx(qubit, qubit + 1)
        for qubit in range(qubits):
            circuit.h(qubit)
            circuit.rz(float(layer[qubit]) * x[qubit], qubit)
    return circuit


def two_layers(qubits, couplers=None, strength=1.0):
    """Twice: RY(x) on each qubit, and RZZ of two features' product on each coupler; by default a chain's."""
    x, circuit = ParameterVector("x", qubits), QuantumCircuit(qubits)
    for _ in range(2):
        for qubit in range(qubits):
            circuit.ry(x[qubit], qubit)
        for a, b in couplers or pairwise(range(qubits)):
            circuit.rzz(strength * x[a] * x[b], a, b)
    return circuit


def weak_chain(qubits):
    """After Metcalf et al.: H, and then twice RZ(x) on each qubit and a weak RXX between neighbours."""
    x, circuit = ParameterVector("x", qubits), QuantumCircuit(qubits)
    circuit.h(range(qubits))
    for _ in range(2):
        for qubit in range(qubits):
            circuit.rz(0.2 * x[qubit], qubit)
        for a, b in pairwise(range(qubits)):
            circuit.rxx(0.03 * (1 - x[a]) * (1 - x[b]), a, b)
    return circuit
