"""Amplitude encoding. The oracles are qiskit-machine-learning's bound circuit and the squared cosine."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit_machine_learning.circuit.library import raw_feature_vector

from qkhw import InputError, QuantumKernel
from qkhw.kernels.fidelity import exact_gram
from qkhw.maps import FeatureMap
from qkhw.maps.qasm import read_qasm, write_qasm
from qkhw.maps.qiskit_io import from_qiskit
from tests.circuits import qiskit_gram


def rows_of(features):
    rng = np.random.default_rng(features)
    sparse = rng.integers(-1, 2, (6, features))
    return np.vstack([rng.normal(size=(3, features)), sparse[sparse.any(axis=1)], -np.eye(features)[[0, -1]]])


def squared_cosines(rows):
    units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return (units @ units.T) ** 2


@pytest.mark.parametrize("features", [2, 4, 8, 64])
def test_the_kernel_is_the_squared_cosine(features):
    rows = rows_of(features)
    found = QuantumKernel(raw_feature_vector(features), "exact").evaluate(rows)
    assert found == pytest.approx(squared_cosines(rows), abs=1e-12)


def test_the_state_is_right_inside_a_larger_circuit_and_in_every_export():
    raw, circuit, rows = raw_feature_vector(4), QuantumCircuit(3), rows_of(4)
    circuit.h(1)
    circuit.append(raw.to_instruction(), [2, 0])
    circuit.cry(raw.parameters[1], 0, 1)
    circuit.rx(raw.parameters[2], 2)
    found, expected = from_qiskit(circuit), pytest.approx(qiskit_gram(circuit, rows), abs=1e-9)
    assert exact_gram(FeatureMap.from_json(found.to_json()), rows) == expected
    assert qiskit_gram(found.to_qiskit(), rows) == expected
    assert exact_gram(read_qasm(write_qasm(found.to_qiskit())), rows) == expected


def test_a_device_runs_it():
    kernel = QuantumKernel(raw_feature_vector(4), "fake_fez", shots=20_000, tiles=1)
    assert kernel.evaluate([[1, 0, 0, 0]], [[0.6, 0.8, 0, 0]])[0, 0] == pytest.approx(0.36, abs=0.03)


def test_a_row_of_zeros_and_a_used_qubit_are_refused():
    with pytest.raises(InputError, match="x0 = 0"):
        QuantumKernel(raw_feature_vector(4), "exact").evaluate(np.zeros((1, 4)))
    with pytest.raises(InputError, match="after a gate"):
        from_qiskit(raw_feature_vector(4).repeat(2))
