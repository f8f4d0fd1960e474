import numpy as np
import pytest

from qkhw.kernels.fidelity import exact_gram
from qkhw.maps import z_map, zz_map
from qkhw.simulate import statevector
from tests.circuits import qiskit_gram, random_map


@pytest.mark.parametrize("qubits", [1, 2, 3, 5])
def test_exact_kernels_match_statevector(qubits):
    rng = np.random.default_rng(qubits)
    for _ in range(40):
        feature_map = random_map(rng, qubits, gates=rng.integers(1, 25))
        rows = rng.normal(size=(5, 3))
        expected = qiskit_gram(feature_map.to_qiskit(), rows)
        np.testing.assert_allclose(exact_gram(feature_map, rows), expected, rtol=0, atol=1e-10)
        np.testing.assert_allclose(exact_gram(feature_map, rows[:2], rows), expected[:2], rtol=0, atol=1e-10)


def test_blocks_of_rows_join_up(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(37, 3))
    monkeypatch.setattr(statevector, "_AMPLITUDES_AT_ONCE", 8 * 20)
    np.testing.assert_allclose(
        exact_gram(zz_map(3), rows), qiskit_gram(zz_map(3).to_qiskit(), rows), atol=1e-10
    )


def test_a_hundred_points_take_a_hundred_state_preparations(monkeypatch):
    prepared, prepare = [], statevector.prepare_states
    monkeypatch.setattr(statevector, "prepare_states", lambda *a: prepared.append(len(a[2])) or prepare(*a))
    exact_gram(zz_map(4), np.random.default_rng(0).normal(size=(100, 4)))
    assert prepared == [100]


def test_unconnected_qubits_are_simulated_apart():
    rows = np.random.default_rng(0).normal(scale=0.1, size=(4, 60))
    expected = np.prod(np.cos(rows[:, None] - rows[None]) ** 2, axis=2)
    np.testing.assert_allclose(exact_gram(z_map(60, reps=1), rows), expected, atol=1e-12)
