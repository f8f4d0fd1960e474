from dataclasses import replace
from functools import cache, reduce

import numpy as np
import pytest
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeManilaV2, FakeSherbrooke

from qkhw.backends import Job, Pub, SimulatedBackend
from qkhw.devices import choose_tiles, load_device
from qkhw.devices.circuits import parameter_rows, qiskit_circuit
from qkhw.kernels.fidelity import exact_gram, overlap_program
from qkhw.maps import ROTATIONS, Angle, FeatureMap, Gate, angle_table, z_map, zz_map
from qkhw.simulate import evolution, noisy
from qkhw.simulate.noisy import outcome_probabilities
from tests.circuits import random_map

FAKES = {
    "fake_fez": cache(FakeFez),
    "fake_sherbrooke": cache(FakeSherbrooke),
    "fake_manila": cache(FakeManilaV2),
}
PAIRS = np.array([[0, 0], [0, 1], [2, 1], [1, 2]])
ROWS = np.random.default_rng(0).normal(size=(3, 4))


def aers_own_noise(fake, tile):
    """Aer's noise model from IBM's own target, cut down to the tile."""
    full = fake.target
    target = Target(num_qubits=full.num_qubits, qubit_properties=full.qubit_properties)
    for name in {"sx", "x", "cz", "ecr", "cx"} & set(full):
        on_tile = {qubits: values for qubits, values in full[name].items() if set(qubits) <= set(tile)}
        target.add_instruction(full.operation_from_name(name), on_tile)
    model = NoiseModel(basis_gates=["rz", *target])
    for name, qubits, error in basic_device_gate_errors(target=target):
        model.add_quantum_error(error, name, [tile.index(qubit) for qubit in qubits])
    return model


def aer_probabilities(fake, tile, overlap, angles):
    circuit = qiskit_circuit([overlap._replace(tile=tuple(range(len(tile))))], len(tile))
    circuit.remove_final_measurements()
    circuit.save_probabilities()
    simulator = AerSimulator(method="density_matrix", noise_model=aers_own_noise(fake, tile))
    bound = [circuit.assign_parameters(row) for row in parameter_rows([overlap], angles, PAIRS[:, None])]
    result = simulator.run(bound).result()
    confusions = []
    for qubit in reversed(tile):
        up, down = (
            fake.properties().qubit_property(qubit, f"prob_meas{n}")[0] for n in ("1_prep0", "0_prep1")
        )
        confusions.append(np.array([[1 - up, down], [up, 1 - down]]))
    read = np.array(
        [reduce(np.kron, confusions) @ result.data(i)["probabilities"] for i in range(len(PAIRS))]
    )
    return read[:, [0, *(1 << position for position in range(len(tile)))]]


@pytest.mark.parametrize("name", FAKES)
@pytest.mark.parametrize(
    ("feature_map", "fold"),
    [(zz_map(4), 1), (zz_map(3, 1), 3), (z_map(3), 1), (random_map(np.random.default_rng(5), 4, 9), 5)],
    ids=["routed", "routed and folded", "unconnected", "random"],
)
def test_fast_simulator_matches_aers_density_matrix(name, feature_map, fold, monkeypatch):
    device = load_device(name)
    program = replace(overlap_program(feature_map, device), groups=())
    tile, angles = choose_tiles(device, program.shape)[-1], angle_table(program.angles, ROWS)
    overlap = program.on(device, tile, fold)
    expected = aer_probabilities(FAKES[name](), tile, overlap, angles)
    for smallest_stacked in (np.inf, 1):  # side by side, and in stacks as on wide tiles
        monkeypatch.setattr(evolution, "_SMALLEST_STACKED", smallest_stacked)
        found = outcome_probabilities(overlap, angles, PAIRS)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8)
    np.testing.assert_allclose(outcome_probabilities(overlap, angles, PAIRS, np.float32), expected, atol=1e-6)


def test_chunks_join_up(monkeypatch):
    device, rng = load_device("fake_fez"), np.random.default_rng(0)
    program = overlap_program(zz_map(3), device)
    (tile,) = choose_tiles(device, program.shape, 1)
    angles, pairs = angle_table(program.angles, rng.normal(size=(30, 3))), rng.integers(30, size=(200, 2))
    whole = outcome_probabilities(program.on(device, tile), angles, pairs)
    monkeypatch.setattr(noisy, "_NUMBERS_HELD", 1100)
    monkeypatch.setattr(evolution, "_NUMBERS_SIDE_BY_SIDE", 1024)
    monkeypatch.setattr(evolution, "_NUMBERS_IN_A_STACK", 350)
    monkeypatch.setattr(evolution, "_ROWS_FUSED_AT_ONCE", 3)
    for smallest_stacked in (np.inf, 1):
        monkeypatch.setattr(evolution, "_SMALLEST_STACKED", smallest_stacked)
        np.testing.assert_allclose(outcome_probabilities(program.on(device, tile), angles, pairs), whole)


def zero_frequencies(backend_name, engine, feature_map, shots):
    device = load_device(backend_name)
    program = replace(overlap_program(feature_map, device), groups=())
    pub = Pub(
        program,
        choose_tiles(device, program.shape, 1),
        1,
        angle_table(program.angles, ROWS),
        PAIRS[:, None],
    )
    (counts,) = SimulatedBackend(device, engine).fetch("", Job("tag", (pub,), shots, 0, 1))
    return counts.outcomes[:, 0] / shots


@pytest.mark.parametrize("name", ["h", "cx", "cz", *ROTATIONS])
def test_every_gate_of_the_alphabet_gives_the_exact_kernel_in_a_multi_row_aer_job(name):
    layer = [Gate("ry", (0,), Angle.feature(0)), Gate("rx", (1,), Angle.feature(1))]
    qubits = (0,) if name in ("h", "rx", "ry", "rz") else (1, 0)
    feature_map = FeatureMap(
        2, 4, (*layer, Gate(name, qubits, Angle.feature(2) if name[0] == "r" else None), *layer)
    )
    found = zero_frequencies("depolarizing:0", "aer", feature_map, 4000)[:, 0]
    np.testing.assert_allclose(found, exact_gram(feature_map, ROWS)[tuple(PAIRS.T)], atol=0.035)


@pytest.mark.parametrize("name", ["fake_fez", "fake_sherbrooke"])
def test_both_engines_sample_the_same_outcomes(name):
    fast, aer = (zero_frequencies(name, engine, zz_map(3), 40_000) for engine in ("fast", "aer"))
    np.testing.assert_allclose(fast, aer, atol=0.014)


@pytest.mark.parametrize("engine", ["fast", "aer"])
def test_the_diagonal_of_a_cx_map_falls_as_noise_on_cz_rises(engine):
    diagonals = [
        zero_frequencies(f"depolarizing:{p}", engine, zz_map(2), 4000)[0, 0] for p in (0, 0.01, 0.05)
    ]
    assert diagonals[0] == 1 > diagonals[1] + 0.02 > diagonals[2] + 0.1
