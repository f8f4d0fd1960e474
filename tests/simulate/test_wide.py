"""Light cones and matrix product states, against Qiskit's state vectors and Aer."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from qiskit.quantum_info import Pauli
from qiskit_aer import AerSimulator

from qkhw import InputError, QuantumKernel
from qkhw.backends import SimulatedBackend
from qkhw.devices import Summary, choose_tiles, load_device
from qkhw.devices.circuits import parameter_rows, qiskit_circuit
from qkhw.devices.placement import couplers_among, patch
from qkhw.kernels.fidelity import exact_gram, overlap_program
from qkhw.kernels.projected.bases import basis_programs
from qkhw.maps import Angle, FeatureMap, Gate, angle_table, zz_map
from qkhw.maps.layering import layered
from qkhw.simulate import cones, mps, noisy_chains
from qkhw.simulate.fading import Fading
from qkhw.simulate.noisy import outcome_probabilities
from qkhw.simulate.noisy_chains import OperatorChains
from qkhw.simulate.noisy_cones import LightCones
from tests.circuits import qiskit_expectations, qiskit_gram, random_map
from tests.simulate.test_noisy import FAKES, aers_own_noise

FEZ = load_device("fake_fez")


def layers(qubits, depth, couplers=None, name="rzz", strength=1.0):
    x = [Angle.feature(qubit % 5) for qubit in range(qubits)]
    turns = [Gate("ry", (qubit,), x[qubit] + 0.1 * qubit) for qubit in range(qubits)]
    joins = [
        Gate(name, (a, b), strength * x[a] * x[b] if name[0] == "r" else None)
        for a, b in couplers or pairwise(range(qubits))
    ]
    return FeatureMap(qubits, 5, (*turns, *joins) * depth + tuple(turns))


def aers_expectations(feature_map, rows):
    circuit, qubits = feature_map.to_qiskit(), range(feature_map.qubits)
    for qubit in qubits:
        circuit.save_density_matrix([qubit], label=str(qubit))
    simulator = AerSimulator(method="matrix_product_state", matrix_product_state_truncation_threshold=1e-30)
    result = simulator.run([circuit.assign_parameters(row) for row in rows], shots=1).result()
    states = [[result.data(row)[str(qubit)].data for qubit in qubits] for row in range(len(rows))]
    return np.einsum("rqab,pba->rqp", states, [Pauli(axis).to_matrix() for axis in "XYZ"]).real


@pytest.mark.parametrize(
    "feature_map", [layers(100, 2), layers(156, 3), layers(156, 2, name="cx")], ids=["100", "156", "ladders"]
)
def test_wide_projected_features_match_aers_matrix_product_states(feature_map):
    rows = np.random.default_rng(0).normal(size=(2, 5))
    expected = aers_expectations(feature_map, rows)
    found = QuantumKernel(feature_map, "exact", kernel="projected").expectations(rows)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8)
    np.testing.assert_allclose(mps.bloch_vectors(feature_map, rows).values, expected, rtol=0, atol=1e-8)


def test_every_exact_method_matches_qiskit_on_random_maps():
    rng = np.random.default_rng(0)
    for _ in range(60):
        feature_map, rows = random_map(rng, rng.integers(1, 7), rng.integers(1, 25)), rng.normal(size=(3, 3))
        circuit = feature_map.to_qiskit()
        expectations, gram = qiskit_expectations(circuit, rows), qiskit_gram(circuit, rows)
        by_cones = cones.bloch_vectors(feature_map, cones.bloch_tapes(feature_map), rows)
        np.testing.assert_allclose(by_cones, expectations, atol=1e-10)
        np.testing.assert_allclose(mps.bloch_vectors(feature_map, rows).values, expectations, atol=1e-8)
        np.testing.assert_allclose(mps.squared_overlaps(feature_map, rows).values, gram, atol=1e-8)
        same = replace(feature_map, gates=layered(feature_map.gates))
        np.testing.assert_allclose(qiskit_expectations(same.to_qiskit(), rows), expectations, atol=1e-10)


@pytest.mark.parametrize("depth", [2, 4])
def test_overlaps_of_a_chain_join_up_over_blocks_of_rows(depth, monkeypatch):
    feature_map, rows = layers(7, depth), np.random.default_rng(0).normal(scale=0.3, size=(150, 5))
    expected = exact_gram(feature_map, rows)
    monkeypatch.setattr(mps, "_AMPLITUDES_AT_ONCE", 1 << 14)
    np.testing.assert_allclose(mps.squared_overlaps(feature_map, rows).values, expected, atol=1e-7)
    np.testing.assert_allclose(
        mps.squared_overlaps(feature_map, rows[:70], rows).values, expected[:70], atol=1e-7
    )


def test_a_truncated_state_says_so_and_keeps_to_its_estimate(monkeypatch):
    feature_map, rows = layers(24, 9, strength=0.6), np.random.default_rng(0).normal(scale=0.3, size=(3, 5))
    expected = aers_expectations(feature_map, rows)
    monkeypatch.setattr(mps, "_MOST_BOND", 3)
    with pytest.warns(UserWarning, match="truncated, with an estimated error"):
        gram = QuantumKernel(feature_map, "exact", kernel="projected").estimate(rows)
    assert 0 < abs(gram.expectations - expected).max() < gram.simulation_error < 0.02


def test_more_overlaps_than_could_be_finished_are_refused():
    with pytest.raises(InputError, match="would take hours; use fewer rows"):
        exact_gram(layers(100, 5), np.random.default_rng(0).uniform(1, 1.3, (20_000, 5)))


def aers_noisy_ones(name, native, angles, rows):
    width, fake = len(native.tile), FAKES[name]()
    circuit = qiskit_circuit([native._replace(tile=tuple(range(width)))], width)
    circuit.remove_final_measurements()
    for position in range(width):
        circuit.save_probabilities([position], label=str(position))
    simulator = AerSimulator(method="density_matrix", noise_model=aers_own_noise(fake, native.tile))
    result = simulator.run(
        [circuit.assign_parameters(row) for row in parameter_rows([native], angles, rows[:, None])]
    ).result()
    ones = np.array([[result.data(row)[str(at)][1] for at in range(width)] for row in range(len(rows))])
    up, down = np.array([native.device.qubits[qubit][5:7] for qubit in native.tile]).T
    return ones * (1 - down) + (1 - ones) * up


@pytest.mark.parametrize("name", ["fake_fez", "fake_sherbrooke"])
@pytest.mark.slow(but="sherbrooke")
def test_noisy_readings_of_single_qubits_match_aers_density_matrices(name):
    device, rng = load_device(name), np.random.default_rng(0)
    for feature_map in (layers(6, 2), random_map(rng, 4, 14, 5)):
        local = replace(overlap_program(feature_map, device), summary=Summary.MARGINALS)
        for program in (*basis_programs(feature_map, device).values(), local):
            native = program.on(device, choose_tiles(device, program.shape)[-1])
            angles = angle_table(program.angles, rng.normal(size=(3, 5)))
            rows = rng.integers(3, size=(3, len(program.sections)))
            expected = aers_noisy_ones(name, native, angles, rows)
            np.testing.assert_allclose(outcome_probabilities(native, angles, rows), expected, atol=1e-8)
            for shots in (100, 100_000):
                error = abs(LightCones().probabilities(native, angles, rows, shots) - expected).max()
                assert error <= 5 * LightCones().error(native, shots) + 1e-9 < 0.5 / shots**0.5
            np.testing.assert_allclose(
                OperatorChains().probabilities(native, angles, rows), expected, atol=5e-3
            )
            faded = Fading().probabilities(native, angles, rows)
            assert abs(faded - expected).max() < 4 * Fading().error(native, 1)


@pytest.mark.parametrize(
    "feature_map",
    [
        zz_map(10, 2, "linear"),
        layers(7, 3, name="cx"),
        layers(9, 1, couplers_among(FEZ, patch(FEZ, 9))),
        zz_map(4),
    ],
    ids=["zz", "ladders", "branching", "routed"],
)
def test_noisy_overlaps_of_chains_match_the_density_matrices(feature_map, monkeypatch):
    program, rng = overlap_program(feature_map, FEZ), np.random.default_rng(0)
    native = program.on(FEZ, choose_tiles(FEZ, program.shape)[-1])
    angles = angle_table(program.angles, rng.normal(1, 0.1, (3, feature_map.features)))
    rows = np.array([[0, 0], [0, 1], [2, 1], [1, 1]])
    expected = outcome_probabilities(native, angles, rows)
    for held in (1 << 26, 1):
        monkeypatch.setattr(noisy_chains, "_NUMBERS_HELD", held)
        np.testing.assert_allclose(OperatorChains().probabilities(native, angles, rows), expected, atol=2e-3)
    faded = Fading().probabilities(native, angles, rows)[:, 0]
    assert abs(faded - expected[:, 0]).max() < 2 * Fading().error(native, 1)


@pytest.mark.parametrize("kernel", ["fidelity", "local", "projected"])
@pytest.mark.slow(but="projected")
def test_a_shallow_map_on_all_the_chips_couplers_has_a_dry_run(kernel):
    feature_map = layers(156, 1, couplers_among(FEZ, tuple(range(156))), strength=0.2)
    feature_map = replace(feature_map, gates=feature_map.gates[:-156])
    rows = np.random.default_rng(0).normal(scale=0.02, size=(2, 5))
    exact = QuantumKernel(feature_map, "exact", kernel=kernel).evaluate(rows)
    clean = QuantumKernel(feature_map, "depolarizing:0", kernel=kernel, shots=100_000).estimate(rows)
    np.testing.assert_allclose(clean.values, exact, atol=0.02)
    assert (
        0
        <= QuantumKernel(feature_map, "fake_fez", kernel=kernel, mitigation="none").estimate(rows).raw[0, 1]
        < exact[0, 1]
    )


def test_chains_beyond_the_density_matrices_are_simulated_closely():
    for qubits in (10, 12, 24):
        program = overlap_program(zz_map(qubits, 2, "linear"), FEZ)
        native = program.on(FEZ, choose_tiles(FEZ, program.shape, 1)[0])
        assert isinstance(SimulatedBackend(FEZ).simulator_for(native), OperatorChains)


@pytest.mark.parametrize(
    ("depth", "options", "advice"), [(16, {}, "shallower"), (1, {"engine": "aer"}, "--engine fast")]
)
def test_what_cannot_be_simulated_is_refused_with_advice(depth, options, advice):
    with pytest.raises(InputError, match=f"{advice}.*qkhw plan"):
        QuantumKernel(layers(30, depth), kernel="projected", **options).evaluate(np.ones((1, 5)))
