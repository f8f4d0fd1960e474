"""`--noise harsh`."""

from itertools import product

import numpy as np
import pytest
from qiskit.circuit.library import CPhaseGate
from qiskit.quantum_info import PTM, Operator, Pauli

from qkhw import QuantumKernel
from qkhw.devices import choose_tiles, load_device
from qkhw.kernels.fidelity import exact_gram, overlap_program
from qkhw.maps import z_map, zz_map
from qkhw.simulate import harsh
from qkhw.simulate.aer import AerSampler
from qkhw.simulate.disturbances import CROSSTALK, PHASE, TWIRLED, WAIT, disturbance_matrix
from qkhw.simulate.noisy import outcome_probabilities

ZZ = zz_map(4, 2, "linear")
ROWS = np.random.default_rng(0).uniform(0.5, 3.1, size=(16, 4))
BETWEEN = np.triu_indices(len(ROWS), 1)


def error(**options):
    found = QuantumKernel(ZZ, **{"tiles": 1, "shots": 20_000, "mitigation": "none"} | options).estimate(ROWS)
    return np.sqrt(np.mean((found.values - exact_gram(ZZ, ROWS))[BETWEEN] ** 2))


def test_a_twirled_phase_is_the_mean_over_all_pauli_frames():
    phase, device = Operator(CPhaseGate(0.3)), load_device("fake_fez")
    frames = [Operator(Pauli(a + b)) for a, b in product("IXYZ", repeat=2)]
    mean = np.mean([PTM(frame @ phase @ frame).data for frame in frames], axis=0)
    np.testing.assert_allclose(disturbance_matrix(PHASE, 0.3, device, (0, 1)), PTM(phase).data, atol=1e-12)
    np.testing.assert_allclose(disturbance_matrix(PHASE + TWIRLED, 0.3, device, (0, 1)), mean, atol=1e-12)


def test_rescaling_undoes_it_only_after_twirling():
    plain, twirled = (error(noise="harsh", twirling=each) for each in (False, None))
    assert plain > twirled > 2 * error()
    rescaled = [error(noise="harsh", twirling=each, mitigation="readout,rescale") for each in (False, None)]
    assert rescaled[1] < min(0.7 * twirled, 0.4 * rescaled[0])


@pytest.mark.parametrize("twirling", [False, None])
def test_aer_gives_the_same_counts(twirling):
    device = load_device("fake_fez")
    program = overlap_program(zz_map(3, 1), device)
    native = program.on(device, choose_tiles(device, program.shape, 1)[0])
    as_run = harsh.disturbed(native, frozenset(range(len(device.qubits))), twirling, True)
    angles, rows = program.inputs(ROWS[:2, :3])[0], np.array([[0, 0], [0, 1]])
    found = AerSampler().sample(as_run, angles, rows, 100_000, np.random.default_rng(0)) / 100_000
    np.testing.assert_allclose(found, outcome_probabilities(as_run, angles, rows), atol=0.006)


def test_only_busy_neighbours_disturb_a_tile_and_decoupling_echoes_long_waits():
    device = load_device("fake_fez")
    program = overlap_program(ZZ, device)
    native = program.on(device, choose_tiles(device, program.shape, 1)[0])

    def count(name, busy=native.tile, decoupling=False):
        sections = harsh.disturbed(native, frozenset(busy), False, decoupling).sections
        return sum(op.name == name and len(op.qubits) == 1 for ops in sections for op in ops)

    assert count(CROSSTALK) == 0 < count(CROSSTALK, range(len(device.qubits)))
    assert count(WAIT) == count(WAIT, decoupling=True) == count(PHASE) > count(PHASE, decoupling=True)
    assert count("x", decoupling=True) - count("x") == 2 * (count(PHASE) - count(PHASE, decoupling=True))


@pytest.mark.parametrize("name", ["fake_fez", "fake_sherbrooke", "fake_torino"])
def test_drift_keeps_every_working_part_working(name):
    device = load_device(name)
    drifted = harsh.drifted(device, False)
    assert [links.keys() for links in drifted.links] == [links.keys() for links in device.links]
    ratios = [now.sx_error / then.sx_error for now, then in zip(drifted.qubits, device.qubits, strict=True)]
    assert np.median(ratios) == pytest.approx(harsh.DRIFT, rel=0.15)


@pytest.mark.filterwarnings("ignore:the simulation was truncated")
@pytest.mark.parametrize("kernel", ["fidelity", "local", "projected"])
def test_wide_maps_run_under_it(kernel):
    feature_map, rows = zz_map(14, 1, "linear"), np.pi + np.random.default_rng(0).normal(size=(3, 14)) * 0.1
    calibrated, under_it = (
        QuantumKernel(
            feature_map, kernel=kernel, noise=noise, tiles=1, shots=4000, mitigation="none"
        ).estimate(rows)
        for noise in ("calibrated", "harsh")
    )
    assert 0.002 < np.abs(calibrated.values - under_it.values).max() < 0.7


def test_its_counts_are_kept_apart():
    for options in ({}, {"noise": "harsh"}, {"noise": "harsh", "decoupling": True}):
        kernel = QuantumKernel(z_map(4), **options)
        kernel.evaluate(ROWS)
        assert kernel.usage.executions > 0
