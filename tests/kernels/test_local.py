import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Statevector

from qkhw import InputError, QuantumKernel
from qkhw.maps import z_map, zz_map
from qkhw.simulate import cones
from tests.circuits import random_map


def qiskit_local(circuit, rows):
    """One order of each pair, as qiskit-machine-learning's ComputeUncompute(local=True) defines it."""
    bound = [circuit.assign_parameters({p: row[p.index] for p in circuit.parameters}) for row in rows]
    states = [[Statevector(there.compose(back.inverse())) for back in bound] for there in bound]
    qubits = range(circuit.num_qubits)
    return np.array(
        [[np.mean([each.probabilities([q])[0] for q in qubits]) for each in row] for row in states]
    )


def local(circuit, backend="exact", **options):
    return QuantumKernel(circuit, backend, kernel="local", **options)


@pytest.mark.parametrize("by_cones", [True, False])
@pytest.mark.slow(but="False")
def test_it_is_the_mean_of_qiskits_two_orders(by_cones, monkeypatch):
    if not by_cones:
        monkeypatch.setattr(cones, "return_tapes", lambda feature_map: None)
    rng, lopsided = np.random.default_rng(0), 0
    for _ in range(80):
        feature_map, rows = random_map(rng, rng.integers(1, 6), rng.integers(1, 18)), rng.normal(size=(3, 3))
        one_way = qiskit_local(feature_map.to_qiskit(), rows)
        np.testing.assert_allclose(local(feature_map).evaluate(rows), (one_way + one_way.T) / 2, atol=1e-10)
        lopsided += not np.allclose(one_way, one_way.T)
    assert lopsided > 10


@pytest.mark.parametrize("backend", ["exact", "depolarizing:0"])
def test_a_first_cx_counts_though_it_leaves_the_state_as_it_is(backend):
    x, circuit = ParameterVector("x", 1), QuantumCircuit(3)
    circuit.cx(0, 1)
    circuit.ry(x[0], 0)
    found = local(circuit, backend, shots=100_000).evaluate([[0.0]], [[np.pi]])
    assert found[0, 0] == pytest.approx(1 / 3, abs=0.01)


def test_only_an_entangled_map_is_measured_in_both_orders_and_they_share_the_shots():
    rows = np.random.default_rng(0).random((30, 2))
    for feature_map, circuits, shots in ((z_map(2), 30 * 31 // 2, 1024), (zz_map(2), 30 * 30, 512)):
        kernel = local(feature_map, "fake_fez", tiles=1)
        assert kernel.estimate(rows).shots == 1024
        assert kernel.usage.executions == (circuits + 2) * shots  # the last two prepare known bits


def test_a_matrix_of_too_many_readings_is_refused_before_anything_is_bought():
    kernel = local(z_map(150), "fake_fez")
    with pytest.raises(InputError, match="circuits times qubits"):
        kernel.evaluate(np.random.default_rng(0).random((700, 150)))
    assert not kernel.usage.executions
