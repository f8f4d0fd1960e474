import numpy as np
import pytest

from qkhw.kernels.fidelity import Fidelity
from qkhw.maps import Angle, FeatureMap, Gate, zz_map
from tests.circuits import followed_by, qiskit_gram, random_map

key, simplified = Fidelity().canonical, Fidelity().simplified
x0, x1 = Angle.feature(0), Angle.feature(1)
ENCODING = FeatureMap(2, 2, (Gate("h", (0,)), Gate("h", (1,)), Gate("rz", (0,), x0), Gate("rz", (1,), x1)))


def test_a_key_never_joins_two_different_kernels():
    rng = np.random.default_rng(0)
    rows, seen, repeats = rng.normal(size=(4, 2)), {}, 0
    for _ in range(1200):
        feature_map = random_map(rng, 2, rng.integers(1, 8), 2, ("h", "cx", "cz", "rx", "ry", "rz", "rzx"))
        gram = qiskit_gram(feature_map.to_qiskit(), rows)
        repeats += key(feature_map) in seen
        np.testing.assert_allclose(gram, seen.setdefault(key(feature_map), gram), atol=1e-10)
    assert repeats > 500


def test_simplifying_keeps_the_kernel_and_never_costs_more():
    rng = np.random.default_rng(1)
    for _ in range(200):
        feature_map, rows = random_map(rng, rng.integers(1, 4), rng.integers(1, 16)), rng.normal(size=(4, 3))
        simple = simplified(feature_map)
        np.testing.assert_allclose(
            qiskit_gram(simple.to_qiskit(), rows), qiskit_gram(feature_map.to_qiskit(), rows), atol=1e-10
        )
        assert simple.gate_cost <= feature_map.gate_cost


@pytest.mark.parametrize(
    "spelling",
    [
        followed_by(ENCODING, Gate("cx", (0, 1)), Gate("h", (1,)), Gate("ry", (0,), Angle.constant(0.4))),
        FeatureMap(2, 2, (Gate("rz", (0,), x1), Gate("cx", (0, 1)), *ENCODING.gates)),
        followed_by(
            ENCODING, Gate("cx", (0, 1)), Gate("rz", (0,), x1), Gate("cx", (0, 1)), Gate("rz", (0,), -x1)
        ),
    ],
)
def test_gates_that_cannot_change_the_kernel_are_removed(spelling):
    assert simplified(spelling) == ENCODING
    assert key(spelling) == key(ENCODING)


def test_other_axes_and_qubits_share_the_key():
    assert key(FeatureMap(3, 2, (Gate("ry", (0,), -x1), Gate("rx", (2,), x0)))) == key(ENCODING)
    assert key(followed_by(ENCODING, Gate("rz", (0,), 1e-9 * x0))) != key(ENCODING)


def test_the_zz_map_costs_what_the_paper_counts():
    assert zz_map(2).gate_cost == 34


def test_json_keeps_a_map():
    feature_map = followed_by(zz_map(3), Gate("rxy", (0, 2), Angle.call("sin", x0 * x1)))
    assert FeatureMap.from_json(feature_map.to_json()) == feature_map
