"""Wide maps on a chip: long lines, unconnected groups, the chip's own graph, and swaps if all else fails."""

from itertools import pairwise

import numpy as np
import pytest

from qkhw import InputError, QuantumKernel
from qkhw.devices import choose_tiles, line, load_device, route
from qkhw.devices.placement import couplers_among, patch
from qkhw.maps import Angle, FeatureMap, Gate, z_map
from tests.recording import with_qubit

FEZ = load_device("fake_fez")


def coupled(qubits, pairs):
    turns = [Gate("ry", (qubit,), Angle.feature(qubit % 3) + 0.1 * qubit) for qubit in range(qubits)]
    return FeatureMap(qubits, 3, (*turns, *(Gate("cz", pair) for pair in pairs)))


def placed(feature_map, device):
    """Its tiles and its two-qubit gates, once the tiles are seen to be disjoint and to have the couplers."""
    circuit, shape, _ = route(feature_map, device)
    tiles, pairs = (
        choose_tiles(device, shape),
        [gate.qubits for gate in circuit.gates if len(gate.qubits) == 2],
    )
    used = [qubit for tile in tiles for qubit in tile]
    assert len(set(used)) == len(tiles) * feature_map.qubits > 0
    assert all(device.qubits[qubit].alive for qubit in used)
    assert all(tile[a] in device.links[tile[b]] for tile in tiles for a, b in pairs)
    return tiles, len(pairs)


@pytest.mark.parametrize(("name", "length"), [("fake_fez", 92), ("fake_fez", 118), ("fake_marrakesh", 100)])
def test_a_chain_finds_the_long_line_that_exists(name, length):
    assert placed(coupled(length, pairwise(range(length))), load_device(name))[1] == length - 1


@pytest.mark.parametrize(
    ("qubits", "pairs", "tiles"),
    [
        (156, [], 1),
        (72, [], 2),
        (140, [(at, at + 1) for at in range(0, 120, 2)], 1),
        (100, [(at, at + 1) for at in range(99) if at != 49], 1),
        (12, [(at, (at + 1) % 12) for at in range(12)], 4),
        (100, couplers_among(FEZ, patch(FEZ, 100)), 1),
        (156, couplers_among(FEZ, tuple(range(156))), 1),
    ],
    ids=["all qubits", "half", "pairs", "two lines", "a ring", "a patch", "the whole chip"],
)
@pytest.mark.slow(but="^(?!two lines)")
def test_what_the_chip_holds_needs_no_swaps(qubits, pairs, tiles):
    found, gates = placed(coupled(qubits, pairs), FEZ)
    assert len(found) >= tiles and gates == len(pairs)


def test_unconnected_qubits_need_no_line_on_a_small_device():
    device = load_device("fake_belem")
    assert not choose_tiles(device, line(5)) and len(placed(z_map(5), device)[0]) == 1


def test_unconnected_qubits_leave_out_the_dead_and_the_shunned():
    device = with_qubit(FEZ, 7, sx_error=1.0)
    (tile,) = choose_tiles(device, route(z_map(150), device).shape, avoid=frozenset({(3,), (4, 5)}))
    assert len(set(tile) - {3, 4, 5, 7}) == 150
    with pytest.raises(InputError, match="uses 156 qubits, and fake_fez has 155 that work"):
        route(z_map(156), device)


@pytest.mark.slow
def test_a_chain_longer_than_any_line_is_routed_with_swaps_and_keeps_its_qubits():
    chain, rows = coupled(140, pairwise(range(140))), np.random.default_rng(0).normal(size=(2, 3))
    assert placed(chain, FEZ)[1] > 139
    exact, measured = (
        QuantumKernel(chain, backend, kernel="projected", shots=100_000).expectations(rows)
        for backend in ("exact", "depolarizing:0")
    )
    np.testing.assert_allclose(measured, exact, atol=0.02)
