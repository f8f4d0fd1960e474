"""The circuit and the tables that the device-time and speed benchmarks use."""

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
