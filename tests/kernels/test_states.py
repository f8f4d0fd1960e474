"""`--method states`: the fidelity kernel from reconstructed states."""

from functools import reduce
from itertools import product

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector, random_statevector

from qkhw import InputError, QuantumKernel
from qkhw.kernels import GramRequest
from qkhw.kernels.fidelity.states import FidelityOfStates
from qkhw.kernels.fidelity.states.reconstruction import reconstructed
from qkhw.kernels.mitigation import Estimate
from qkhw.maps import z_map, zz_map
from qkhw.maps.qiskit_io import to_qiskit
from qkhw.simulate.amplitudes import amplitudes
from tests.circuits import qiskit_gram, random_map
from tests.recording import Recording, executions, measured

STATES = FidelityOfStates()
ROWS = np.random.default_rng(0).uniform(2.7, 3.6, size=(40, 3))
BETWEEN = np.triu_indices(len(ROWS), 1)


def qiskit_frequencies(state):
    """In every Pauli basis, with Qiskit's last qubit as the first."""
    found = []
    for axes in product("XYZ", repeat=state.num_qubits):
        turns = QuantumCircuit(state.num_qubits)
        for qubit, axis in enumerate(reversed(axes)):
            turns.sdg(qubit) if axis == "Y" else None
            turns.h(qubit) if axis != "Z" else None
        found.append(state.evolve(turns).probabilities())
    return np.array(found)


@pytest.mark.parametrize("qubits", [1, 2, 3, 5])
def test_states_come_back_from_their_frequencies_also_when_mixed_with_noise(qubits):
    states = [random_statevector(2**qubits, seed) for seed in range(2)]
    ghz = np.zeros(2**qubits, complex)
    ghz[[0, -1]] = np.array([1, np.exp(0.7j)]) / np.sqrt(2)
    states += [Statevector(ghz), Statevector.from_int(0, 2**qubits)]
    frequencies = 0.6 * np.array(list(map(qiskit_frequencies, states))) + 0.4 / 2**qubits
    found = reconstructed(Estimate(frequencies, frequencies / 100), allows_mixing=True).values
    fidelities = [abs(np.vdot(state.data, own)) ** 2 for state, own in zip(states, found, strict=True)]
    np.testing.assert_allclose(fidelities, 1, atol=1e-5)


def test_amplitudes_are_qiskits():
    rng = np.random.default_rng(1)
    for _ in range(20):
        feature_map, row = random_map(rng, rng.integers(1, 5)), rng.normal(size=3)
        circuit = to_qiskit(feature_map)
        state = Statevector(circuit.assign_parameters({p: row[p.index] for p in circuit.parameters}))
        assert abs(
            np.vdot(state.reverse_qargs().data, amplitudes(feature_map, row[None])[0])
        ) == pytest.approx(1)


@pytest.mark.parametrize("backend", ["depolarizing:0", "fake_sherbrooke"])
def test_random_maps_give_qiskits_kernel(backend):
    rng = np.random.default_rng(2)
    for _ in range(8):
        feature_map, rows = random_map(rng, rng.integers(1, 6), rng.integers(2, 12)), rng.normal(size=(5, 3))
        found = QuantumKernel(feature_map, backend, method="states", shots=20_000, tiles=1).evaluate(rows)
        tolerance = 0.02 if backend == "depolarizing:0" else 0.08
        np.testing.assert_allclose(found, qiskit_gram(to_qiskit(feature_map), rows), atol=tolerance)


@pytest.mark.parametrize("feature_map", [z_map(3, 1), zz_map(3, 1, "linear")], ids=["apart", "entangled"])
@pytest.mark.parametrize("mitigation", ["readout,rescale", "readout,zne"])
def test_standard_errors_and_the_forecast_match_the_real_errors(store, feature_map, mitigation):
    backend, request = Recording(), GramRequest(STATES, feature_map, ROWS)
    gram = measured(store, backend, feature_map, ROWS, 64, mitigation=mitigation, kernel=STATES)
    exact = STATES.exact(request).values
    error = np.sqrt(np.mean((gram.values - exact)[BETWEEN] ** 2))
    assert 0.7 < error / np.sqrt(np.mean(gram.errors[BETWEEN] ** 2)) < 1.3
    assert np.linalg.eigvalsh(STATES.repaired(gram).matrix).min() > -1e-9 and not gram.errors.diagonal().any()
    if "zne" not in mitigation:
        drawn = STATES.forecast(request, backend.device()).drawn(64, 1).values
        assert 0.7 < error / np.sqrt(np.mean((drawn - exact)[BETWEEN] ** 2)) < 1.4


def test_it_measures_the_device_and_not_the_circuit(store, monkeypatch):
    """A device that turns by other angles than it is told gives the kernel of those angles."""
    feature_map, backend = z_map(3, 1), Recording("depolarizing:0")
    simulator = backend.simulator_for

    class Halving:
        def __init__(self, program):
            self.own = simulator(program)

        def sample(self, program, angles, rows, shots, rng):
            if len(program.sections) == 2:
                angles, rows = np.vstack([angles, angles / 2]), rows + np.array([len(angles), 0])
            return self.own.sample(program, angles, rows, shots, rng)

    monkeypatch.setattr(backend, "simulator_for", Halving)
    gram = measured(store, backend, feature_map, ROWS, 20_000, kernel=STATES)
    np.testing.assert_allclose(gram.values, qiskit_gram(to_qiskit(feature_map), ROWS / 2), atol=0.03)


def test_the_cost_grows_with_the_rows_and_more_shots_buy_only_the_shortfall(store):
    feature_map, backend = zz_map(3, 1, "linear"), Recording()
    calibration = 2 * 512
    for rows, shots, bought in ((ROWS[:4], 32, 4 * 32), (ROWS, 32, 36 * 32), (ROWS, 96, 40 * 64)):
        measured(store, backend, feature_map, rows, shots, tiles=1, kernel=STATES)
        assert executions(backend.jobs.pop()) == 27 * bought + calibration
    measured(store, backend, feature_map, ROWS[:9], 96, ROWS[9:], 1, "readout", STATES)
    assert not backend.jobs


def test_rows_that_give_a_group_the_same_state_share_its_shots():
    grid = np.array(list(product(np.linspace(0, 1, 4), repeat=3)))
    jittered = grid + np.random.default_rng(0).normal(size=grid.shape) * 1e-6
    kernel = QuantumKernel(z_map(3, 1), method="states", shots=64)
    shared, apart = (np.sqrt(np.mean(kernel.estimate(rows).errors ** 2)) for rows in (grid, jittered))
    assert shared == pytest.approx(apart / 4, rel=0.25)


def test_aer_gives_the_same_states():
    fast, aer = (
        QuantumKernel(zz_map(2, 1), method="states", shots=4000, tiles=1, engine=engine).estimate(
            ROWS[:4, :2]
        )
        for engine in ("fast", "aer")
    )
    assert (np.abs(fast.values - aer.values) <= 4 * np.hypot(fast.errors, aer.errors) + 1e-9).all()


def test_any_number_of_groups_is_measured_but_a_wide_one_is_refused():
    rows = np.random.default_rng(0).normal(size=(4, 60)) * 0.05
    found = QuantumKernel(z_map(60, 1), method="states", shots=20_000).evaluate(rows)
    exact = reduce(np.multiply, [np.cos(np.subtract.outer(column, column)) ** 2 for column in rows.T])
    np.testing.assert_allclose(found, exact, atol=0.04)
    with pytest.raises(InputError, match=r"entangles 6 qubits.*--method overlap"):
        QuantumKernel(zz_map(6, 1, "linear"), method="states").evaluate(rows[:, :6])
    with pytest.raises(InputError, match="measures the fidelity kernel"):
        QuantumKernel(z_map(2), kernel="projected", method="states")


def test_noise_does_not_lower_the_entries_of_a_wide_map():
    rows = np.random.default_rng(0).random((10, 80)) * 0.1
    gram = QuantumKernel(z_map(80, 1), method="states", shots=512).estimate(rows)
    errors = (gram.values - QuantumKernel(z_map(80, 1), "exact").evaluate(rows))[np.triu_indices(10, 1)]
    assert abs(errors.mean()) < gram.errors.max() / 2
