"""Expectation values from Aer's matrix product states, all rows in one job."""

import numpy as np
from qiskit.quantum_info import Pauli
from qiskit_aer import AerSimulator


def expectations(circuit, rows):
    """One density matrix for each qubit, which is quicker in Aer than three expectation values."""
    saving, qubits = circuit.copy(), range(circuit.num_qubits)
    for qubit in qubits:
        saving.save_density_matrix([qubit], label=str(qubit))
    simulator = AerSimulator(method="matrix_product_state", matrix_product_state_truncation_threshold=1e-30)
    binds = {parameter: rows[:, parameter.index].tolist() for parameter in circuit.parameters}
    result = simulator.run(saving, parameter_binds=[binds], shots=1).result()
    states = [[result.data(row)[str(qubit)].data for qubit in qubits] for row in range(len(rows))]
    return np.einsum("rqab,pba->rqp", states, [Pauli(axis).to_matrix() for axis in "XYZ"]).real
