import json
from itertools import combinations

import numpy as np
import pytest
from mitiq.zne.scaling import fold_all
from qiskit.quantum_info import Statevector
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeSherbrooke, FakeTorino

from qkhw.devices import (
    Device,
    bundled_snapshots,
    choose_tiles,
    line,
    load_device,
    native_cost,
    readout_program,
    row_seconds,
    save_device,
)
from qkhw.devices.circuits import parameter_rows, qiskit_circuit
from qkhw.errors import InputError
from qkhw.kernels.fidelity import exact_gram, overlap_program
from qkhw.maps import Angle, FeatureMap, Gate, angle_table, zz_map
from tests.circuits import random_map


def on_tiles(program, device, tiles, fold=1):
    return qiskit_circuit([program.on(device, tile, fold) for tile in tiles], len(device.qubits))


@pytest.mark.parametrize("name", ["fake_fez", "fake_sherbrooke", "fake_cairo"])
def test_the_native_overlap_is_the_kernel(name):
    device, rng = load_device(name), np.random.default_rng(0)
    for _ in range(40):
        feature_map, rows = random_map(rng, rng.integers(2, 6), rng.integers(6, 16)), rng.normal(size=(2, 3))
        program = overlap_program(feature_map, device)
        overlap = program.on(device, choose_tiles(device, program.shape)[-1], fold=3)
        circuit = qiskit_circuit([overlap._replace(tile=tuple(range(program.width)))], program.width)
        (values,) = parameter_rows([overlap], angle_table(program.angles, rows), np.array([[[0, 1]]]))
        state = Statevector(circuit.remove_final_measurements(inplace=False).assign_parameters(values))
        assert state.probabilities()[0] == pytest.approx(exact_gram(feature_map, rows)[0, 1], abs=1e-10)


@pytest.mark.parametrize(
    ("name", "fake"),
    [("fake_fez", FakeFez), ("fake_sherbrooke", FakeSherbrooke), ("fake_torino", FakeTorino)],
)
def test_folded_and_calibration_circuits_fit_the_target_and_keep_their_layout(name, fake):
    device, target = load_device(name), fake().target
    program = overlap_program(zz_map(4), device)
    tiles = choose_tiles(device, program.shape)
    plain, *scaled = (on_tiles(program, device, tiles, fold) for fold in (1, 3, 5))

    def steps(circuit, width=None):
        every = [(step.name, tuple(circuit.find_bit(q).index for q in step.qubits)) for step in circuit.data]
        return [step for step in every if width is None or (len(step[1]) == 2) == (width == 2)]

    for circuit in (plain, *scaled, on_tiles(readout_program(4), device, tiles)):
        assert circuit.num_qubits == target.num_qubits
        assert all(
            target.instruction_supported(*step) for step in set(steps(circuit)) if step[0] != "barrier"
        )
    for fold, circuit in zip((3, 5), scaled, strict=True):
        assert steps(circuit, 2) == [step for step in steps(plain, 2) for _ in range(fold)]
        assert steps(circuit, 1) == steps(plain, 1)
        assert circuit.num_parameters == plain.num_parameters


def test_folding_matches_mitiq():
    device = load_device("fake_fez")
    program = overlap_program(zz_map(2), device)
    (tile,) = choose_tiles(device, program.shape, 1)
    plain, ours = (
        qiskit_circuit([program.on(device, tile, fold)._replace(tile=(0, 1))], 2) for fold in (1, 3)
    )
    theirs = fold_all(plain.assign_parameters(np.ones(plain.num_parameters)), 3, exclude={"single"})
    assert ours.count_ops()["cz"] == theirs.count_ops()["cz"]


@pytest.mark.parametrize(
    ("name", "width", "at_least"), [("fake_fez", 2, 34), ("fake_fez", 4, 20), ("fake_fez", 40, 1)]
)
def test_tiles_are_buffered_and_avoid_dead_parts(name, width, at_least):
    device = load_device(name)
    tiles = choose_tiles(device, line(width))
    coupled = {frozenset(coupler.qubits): coupler.error for coupler in device.couplers}
    assert len(tiles) >= at_least
    assert all(coupled[frozenset(tile[i : i + 2])] < 1 for tile in tiles for i in range(width - 1))
    for first, second in combinations(tiles, 2):
        assert not any(a == b or frozenset((a, b)) in coupled for a in first for b in second)


def test_a_tree_that_the_chip_holds_needs_no_swaps():
    layer = [Gate("ry", (qubit,), Angle.feature(qubit)) for qubit in range(4)]
    star = FeatureMap(4, 4, (*layer, *(Gate("cz", (0, leaf)) for leaf in (1, 2, 3)), *layer))
    device = load_device("fake_fez")
    program = overlap_program(star, device)
    assert native_cost(program, device, choose_tiles(device, program.shape, 1)[0]).two_qubit_gates == 3


def test_native_cost_agrees_with_qiskits_count():
    device = load_device("fake_sherbrooke")
    program = overlap_program(zz_map(3), device)
    tiles = choose_tiles(device, program.shape, 1)
    cost, circuit = native_cost(program, device, tiles[0]), on_tiles(program, device, tiles)
    counts = circuit.count_ops()
    assert (2 * cost.two_qubit_gates, 2 * cost.one_qubit_gates) == (
        counts["ecr"],
        counts["sx"] + counts.get("x", 0),
    )
    assert 2 * cost.depth == circuit.depth(lambda step: step.name in ("sx", "x", "ecr"))


def test_device_time_uses_the_devices_own_repetition_delay():
    seconds = {}
    for name in ("fake_fez", "fake_miami"):
        device = load_device(name)
        program = overlap_program(zz_map(2), device)
        seconds[name] = row_seconds(program, device, choose_tiles(device, program.shape), 1, 1, False)
    assert 259e-6 < seconds["fake_fez"] < 269e-6
    assert 4e-3 < seconds["fake_miami"] < 4.1e-3


def test_every_snapshot_loads_and_compiles():
    for name in bundled_snapshots():
        device = load_device(name)
        assert overlap_program(zz_map(2 if any(device.links) else 1), device).width >= 1


def test_snapshots_round_trip_and_newer_ones_are_refused(tmp_path):
    device, path = load_device("fake_manila"), tmp_path / "manila.json"
    save_device(device, path)
    assert load_device(str(path)).fingerprint == device.fingerprint
    assert Device.from_json(device.to_json()).rep_delay == device.rep_delay
    path.write_text(json.dumps({**device.to_json(), "format": 2}))
    with pytest.raises(InputError, match="upgrade qkhw"):
        load_device(str(path))


def test_a_map_wider_than_the_device_is_refused():
    with pytest.raises(InputError, match="uses 6 qubits, and fake_manila has 5"):
        overlap_program(zz_map(6, 1, "linear"), load_device("fake_manila"))
